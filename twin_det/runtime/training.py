"""What the detector's trainer and the tracker's share: starting, resuming and diverging."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from detectron2.engine import TrainerBase
from torch.optim.lr_scheduler import LRScheduler

from ..files.errors import InputError


def refuse_earlier_run(folder: Path, pattern: str = "last_checkpoint") -> None:
    if any(folder.glob(pattern)):
        raise InputError(f"{folder}: holds an earlier run; add --resume, or choose another output folder")


@contextmanager
def todays_settings(scheduler: LRScheduler, max_iter: int) -> Iterator[None]:
    """Load a checkpoint in this block. It brings the step and the moments, and the config keeps the rates."""
    optimizer, base_rates = scheduler.optimizer, scheduler.base_lrs
    settings = [{k: v for k, v in group.items() if k != "params"} for group in optimizer.param_groups]
    yield
    scheduler.base_lrs, scheduler.last_epoch = base_rates, min(scheduler.last_epoch, max_iter)
    for group, own, rate in zip(optimizer.param_groups, settings, scheduler.get_lr(), strict=True):
        group.update(own, lr=rate)


@contextmanager
def advice_on_divergence(trainer: TrainerBase) -> Iterator[None]:
    try:
        yield
    except FloatingPointError as error:
        raise InputError(
            f"training diverged at step {trainer.iter}: lower SOLVER.BASE_LR, raise SOLVER.WARMUP_ITERS or "
            "turn on SOLVER.CLIP_GRADIENTS.ENABLED"
        ) from error
