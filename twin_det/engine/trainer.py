"""The detector's trainer."""

import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import DefaultTrainer, HookBase, SimpleTrainer, TrainerBase, hooks
from detectron2.modeling import RetinaNet, build_model
from detectron2.solver import get_default_optimizer_params
from detectron2.solver.build import maybe_add_gradient_clipping
from detectron2.utils import comm
from torch import nn

from ..data import build_train_loader
from ..files.errors import InputError
from ..files.labels.records import Record
from ..modeling.head import initialise_towers
from ..runtime.checkpoint import SafeCheckpointer
from ..runtime.device import fast_half_precision
from ..runtime.launch import data_parallel
from ..weights import KIND
from .averaging import WeightAverage
from .evaluation import evaluate
from .muon import Muon


class Trainer(DefaultTrainer):
    """Detectron2's trainer, with mixed precision on the CPU too and a resume that changes nothing."""

    def __init__(self, cfg: CfgNode, records: list[Record]) -> None:
        # DefaultTrainer's own constructor needs CUDA for mixed precision and for several processes.
        TrainerBase.__init__(self)
        self.cfg = cfg = self.auto_scale_workers(cfg, comm.get_world_size())
        self.records, self.start_iter, self.max_iter = records, 0, cfg.SOLVER.MAX_ITER
        self.results: dict[str, Any] = {}
        model = self.build_model(cfg)
        optimizer = self.build_optimizer(cfg, model)
        self._trainer = SimpleTrainer(data_parallel(model), self.build_train_loader(cfg), optimizer)
        self.scheduler = self.build_lr_scheduler(cfg, optimizer)
        self.checkpointer = SafeCheckpointer(model, cfg.OUTPUT_DIR, cfg, KIND, trainer=weakref.proxy(self))
        self.average = WeightAverage(model, cfg.SOLVER.AVERAGE_DECAY) if cfg.SOLVER.AVERAGE_DECAY else None
        self.register_hooks(self.build_hooks())
        device = torch.device(cfg.MODEL.DEVICE)
        half = fast_half_precision(device) if cfg.SOLVER.AMP.ENABLED else None
        self.autocast = torch.autocast(device.type, half, enabled=half is not None)
        self.scaler = torch.amp.GradScaler(device.type, enabled=half == torch.float16)

    @classmethod
    def build_model(cls, cfg: CfgNode) -> nn.Module:
        model = build_model(cfg)
        if type(model) is RetinaNet:  # the baseline, which does not know this key
            initialise_towers(model.head, cfg.MODEL.RETINANET.TOWER_INIT)
        return model.to(memory_format=torch.channels_last)

    @classmethod
    def build_optimizer(cls, cfg: CfgNode, model: nn.Module) -> torch.optim.Optimizer:
        solver = cfg.SOLVER
        if solver.OPTIMIZER.lower() == "sgd":
            return super().build_optimizer(cfg, model)
        kind = {"adamw": torch.optim.AdamW, "muon": Muon}.get(solver.OPTIMIZER.lower())
        if not kind:
            raise InputError(f"SOLVER.OPTIMIZER is {solver.OPTIMIZER!r}; expected SGD, AdamW or Muon")
        groups = get_default_optimizer_params(
            model, solver.BASE_LR, weight_decay_norm=solver.WEIGHT_DECAY_NORM
        )
        return maybe_add_gradient_clipping(cfg, kind)(
            groups, solver.BASE_LR, weight_decay=solver.WEIGHT_DECAY, fused=True
        )

    def build_train_loader(self, cfg: CfgNode) -> Iterator[list[Record]]:
        # A generator: it starts at the first step, by when a resumed run knows where it is.
        yield from build_train_loader(cfg, self.records, self.start_iter)

    def build_hooks(self) -> list[HookBase | None]:
        main = comm.is_main_process()
        return [
            hooks.IterationTimer(),
            hooks.LRScheduler(),
            self.average,
            hooks.CallbackHook(after_step=Trainer._save_if_due) if main else None,
            hooks.EvalHook(self.cfg.TEST.EVAL_PERIOD, self._evaluate),
            hooks.PeriodicWriter(self.build_writers()) if main else None,
        ]

    def resume_or_load(self, resume: bool = True) -> None:
        super().resume_or_load(resume)
        if self.start_iter and self.average:
            self.average.swap()  # a checkpoint's model is the average

    def run_step(self) -> None:
        self._trainer.iter = self.iter
        start = time.perf_counter()
        batch = next(self._trainer._data_loader_iter)
        data_time = time.perf_counter() - start
        with self.autocast:
            losses = self.model(batch)
        self.optimizer.zero_grad()
        self.scaler.scale(torch.stack(list(losses.values())).sum()).backward()
        try:
            self._trainer._write_metrics(losses, data_time)
        except FloatingPointError as error:
            raise InputError(
                f"the loss diverged at step {self.iter}: lower SOLVER.BASE_LR, raise SOLVER.WARMUP_ITERS or "
                "turn on SOLVER.CLIP_GRADIENTS.ENABLED"
            ) from error
        self.scaler.unscale_(self.optimizer)
        self.scaler.step(self.optimizer)
        self.scaler.update()

    def state_dict(self) -> dict[str, Any]:
        # Detectron2 0.6 leaves out the optimizer, and every version the loss normaliser.
        return TrainerBase.state_dict(self) | {
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
            "loss_normalizer": getattr(self.checkpointer.model, "loss_normalizer", None),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        TrainerBase.load_state_dict(self, state)
        self.optimizer.load_state_dict(state["optimizer"])
        for parameter, moments in self.optimizer.state.items():
            # Files hold tensors row by row, and a fused optimizer assumes the parameter's own layout.
            for name, value in moments.items():
                if torch.is_tensor(value) and value.shape == parameter.shape:
                    moments[name] = torch.empty_like(parameter).copy_(value)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        if state["loss_normalizer"] is not None:
            self.checkpointer.model.loss_normalizer = state["loss_normalizer"]

    def _averaged(self) -> AbstractContextManager[None]:
        return self.average.applied() if self.average else nullcontext()

    def _save_if_due(self) -> None:
        last = self.iter + 1 == self.max_iter
        if last or (self.iter + 1) % self.cfg.SOLVER.CHECKPOINT_PERIOD == 0:
            with self._averaged():
                self.checkpointer.save("model_final" if last else f"model_{self.iter:07d}")

    def _evaluate(self) -> dict[str, Any]:
        with self._averaged():
            self.results = evaluate(self.cfg, self.checkpointer.model)
        return self.results
