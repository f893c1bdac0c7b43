"""What training the RPN and training UpdateNet share: Detectron2's trainer, checkpoints and logs."""

import logging
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import SimpleTrainer, hooks
from detectron2.solver import build_lr_scheduler
from detectron2.solver.build import _create_gradient_clipper
from detectron2.utils import comm
from detectron2.utils.events import CommonMetricPrinter, JSONWriter
from torch import nn

from twin_det.files.errors import InputError
from twin_det.files.outputs import check_output
from twin_det.runtime.checkpoint import SafeCheckpointer
from twin_det.runtime.device import device_name
from twin_det.runtime.launch import Job, data_parallel, launch
from twin_det.runtime.training import advice_on_divergence, refuse_earlier_run, todays_settings

from ..config import check_settings, default_config
from ..modeling import SiamRPN
from ..modeling.weights import build_network, network_config, save_network
from ..weights import KIND, load_config
from .clips import Clips
from .objects import Collection

RESULT = "siamol.safetensors"


def prepare(
    datasets: Sequence[Path],
    folder: Path,
    weights: Path | None,
    device: str | None,
    file: Path | None,
    overrides: Sequence[str],
) -> CfgNode:
    """The config of a training run."""
    check_output(folder / RESULT, filter(None, (weights, file)))
    cfg = load_config(default_config(), weights, file, overrides)
    cfg.DATASETS.TRAIN, cfg.OUTPUT_DIR = tuple(map(str, datasets)), str(folder)
    cfg.MODEL.WEIGHTS, cfg.MODEL.DEVICE = str(weights or cfg.MODEL.WEIGHTS), device or cfg.MODEL.DEVICE
    check_settings(cfg)
    return cfg


def train(part: Callable[[CfgNode, bool], None], cfg: CfgNode, resume: bool, processes: int = 1) -> Path:
    """Train `part` in processes that share each batch, and return the path of the weights."""
    if (batch := cfg.SOLVER.IMS_PER_BATCH) % processes:
        raise InputError(
            f"SOLVER.IMS_PER_BATCH: {processes} processes cannot share a batch of {batch} evenly"
        )
    launch(_process, Job(processes, device_name(cfg.MODEL.DEVICE)), part, cfg, resume)
    return Path(cfg.OUTPUT_DIR, RESULT)


def _process(part: Callable[[CfgNode, bool], None], cfg: CfgNode, resume: bool) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("detectron2.utils.events").setLevel(logging.INFO)
    logging.getLogger("detectron2.engine.train_loop").setLevel(logging.CRITICAL)  # it repeats what it raises
    part(cfg, resume)


def starting_network(cfg: CfgNode, resume: bool) -> SiamRPN:
    """The network with MODEL.WEIGHTS loaded."""
    if not resume:
        refuse_earlier_run(Path(cfg.OUTPUT_DIR), "**/last_checkpoint")
    torch.manual_seed(cfg.SEED)
    network = build_network(cfg)
    SafeCheckpointer(network, "", {}, KIND).load(cfg.MODEL.WEIGHTS, checkpointables=[])
    return network.to(device_name(cfg.MODEL.DEVICE), memory_format=torch.channels_last)  # type: ignore[call-overload]


def fit(
    cfg: CfgNode,
    network: SiamRPN,
    objective: nn.Module,
    batches: Iterable[Any],
    idle: Iterable[nn.Parameter] = (),
) -> None:
    """Minimise `objective`, which holds the parts of `network` that learn, and the `idle` parameters.

    It goes on from the last checkpoint in OUTPUT_DIR, if there is one.
    """
    solver, folder = cfg.SOLVER, Path(cfg.OUTPUT_DIR)
    folder.mkdir(parents=True, exist_ok=True)
    learning = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(learning, solver.BASE_LR, weight_decay=solver.WEIGHT_DECAY, foreach=True)
    if solver.CLIP_GRADIENTS.ENABLED:  # Detectron2's own wrapper fails on a parameter with no gradient
        clip = _create_gradient_clipper(solver.CLIP_GRADIENTS)
        optimizer.register_step_pre_hook(lambda *_: clip(learning))
    scheduler = build_lr_scheduler(cfg, optimizer)
    for parameter in idle:  # the processes would wait for its gradient
        parameter.requires_grad_(False)
    trainer = SimpleTrainer(data_parallel(objective), batches, optimizer)
    checkpointer = SafeCheckpointer(network, str(folder), network_config(cfg), KIND, trainer=trainer)
    trainer.register_hooks([hooks.IterationTimer(), hooks.LRScheduler(optimizer, scheduler)])
    if comm.is_main_process():
        writers = [CommonMetricPrinter(solver.MAX_ITER), JSONWriter(str(folder / "metrics.json"))]
        saving = hooks.PeriodicCheckpointer(checkpointer, solver.CHECKPOINT_PERIOD, max_to_keep=2)
        trainer.register_hooks([saving, hooks.PeriodicWriter(writers, 100)])
    start = 0
    if checkpointer.has_checkpoint():
        with todays_settings(scheduler, solver.MAX_ITER):
            checkpointer.resume_or_load("")
        start = trainer.iter + 1
    torch.manual_seed(cfg.SEED + start)  # a resumed run draws new samples
    with advice_on_divergence(trainer):
        trainer.train(start, solver.MAX_ITER)


def finish(cfg: CfgNode, network: SiamRPN, objects: Collection) -> None:
    """Write the weights file that users track with."""
    if not comm.is_main_process():
        return
    network.eval()
    clips = Clips(cfg, objects, network.grid.zoom, side=cfg.SIAMOL.SEARCH.SIZE)
    calibration = []
    for clip in islice(clips, cfg.SIAMOL.TRAIN.CALIBRATION_PAIRS):
        crop, box = (torch.from_numpy(part[:1]).to(network.anchors) for part in (clip.crops, clip.boxes))
        with torch.no_grad():
            template = network.template(network.neck(network.backbone(network.normalise(crop))), box)
        calibration.append(network.grid.inputs(clip.crops[1], template.cpu().numpy(), clip.sizes[1]))
    save_network(Path(cfg.OUTPUT_DIR, RESULT), network, cfg, calibration)
