"""The detector's trainer."""

import time
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import DefaultTrainer, HookBase, SimpleTrainer, TrainerBase, hooks
from detectron2.modeling import RetinaNet, build_model
from detectron2.utils import comm
from torch import nn

from ..data import build_train_loader
from ..files.labels.records import Record
from ..modeling.head import initialise_towers
from ..runtime.checkpoint import SafeCheckpointer
from ..runtime.device import fast_half_precision
from ..runtime.launch import data_parallel
from ..runtime.training import todays_settings
from ..weights import KIND
from .averaging import WeightAverage
from .evaluation import evaluate
from .imitation import Imitator
from .narrowing import narrow_start
from .optimizers import build_optimizer, load_optimizer_state


class Trainer(DefaultTrainer):
    """Detectron2's trainer, with mixed precision on the CPU too and a resume that changes nothing."""

    def __init__(self, cfg: CfgNode, records: list[Record]) -> None:
        # DefaultTrainer's own constructor needs CUDA for mixed precision and for several processes.
        TrainerBase.__init__(self)
        self.cfg = cfg = self.auto_scale_workers(cfg, comm.get_world_size())
        self.records, self.start_iter, self.max_iter = records, 0, cfg.SOLVER.MAX_ITER
        self.results: dict[str, Any] = {}
        self.live = model = self.build_model(cfg)
        learner = Imitator(model, cfg.MODEL.WEIGHTS) if cfg.SOLVER.IMITATE else model
        shared = data_parallel(learner)  # first, so that every process averages the same start
        self.average = WeightAverage(model, cfg.SOLVER.AVERAGE_DECAY) if cfg.SOLVER.AVERAGE_DECAY else None
        kept = self.average.averaged.module if self.average else model  # what is evaluated and saved
        optimizer = self.build_optimizer(cfg, model)
        self._trainer = SimpleTrainer(shared, self.build_train_loader(cfg), optimizer)
        self.scheduler = self.build_lr_scheduler(cfg, optimizer)
        self.checkpointer = SafeCheckpointer(kept, cfg.OUTPUT_DIR, cfg, KIND, trainer=weakref.proxy(self))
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
        return build_optimizer(cfg, model)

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
        with todays_settings(self.scheduler, self.max_iter):
            super().resume_or_load(resume)
        if not self.start_iter:
            narrow_start(self.checkpointer.model, self.cfg, self.records)
        if self.average:
            self.average.start_at(self.start_iter)

    def run_step(self) -> None:
        self._trainer.iter = self.iter
        if 0 <= self.cfg.SOLVER.FIXED_NORMS_FROM <= self.iter:
            for module in self.live.modules():
                if isinstance(module, nn.BatchNorm2d):
                    module.eval()
        start = time.perf_counter()
        batch = next(self._trainer._data_loader_iter)
        data_time = time.perf_counter() - start
        # TorchScript would rewrite the focal loss after one call, and a resumed run round differently.
        with self.autocast, torch.jit.optimized_execution(False):
            losses = self.model(batch)
        self.optimizer.zero_grad()
        self.scaler.scale(torch.stack(list(losses.values())).sum()).backward()
        self._trainer._write_metrics(losses, data_time)
        self.scaler.unscale_(self.optimizer)
        self.scaler.step(self.optimizer)
        self.scaler.update()

    def state_dict(self) -> dict[str, Any]:
        # Detectron2 0.6 leaves out the optimizer, and every version the loss normaliser.
        return TrainerBase.state_dict(self) | {
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
            "loss_normalizer": getattr(self.live, "loss_normalizer", None),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        TrainerBase.load_state_dict(self, state)
        load_optimizer_state(self.optimizer, state["optimizer"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        if state["loss_normalizer"] is not None:
            self.live.loss_normalizer = state["loss_normalizer"]

    def _save_if_due(self) -> None:
        last = self.iter + 1 == self.max_iter
        if last or (self.iter + 1) % self.cfg.SOLVER.CHECKPOINT_PERIOD == 0:
            self.checkpointer.save("model_final" if last else f"model_{self.iter:07d}")

    def _evaluate(self) -> dict[str, Any]:
        self.results = evaluate(self.cfg, self.checkpointer.model)
        return self.results
