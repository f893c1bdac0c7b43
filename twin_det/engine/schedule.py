"""From epochs to steps."""

import math

from detectron2.config import CfgNode

from ..files.errors import InputError


def set_schedule(cfg: CfgNode, images: int) -> None:
    """Settle `MAX_ITER`, `STEPS` and the warm-up for a training set of that many images."""
    solver = cfg.SOLVER
    if solver.EPOCHS:
        if solver.MAX_ITER < 0 or solver.MAX_ITER == solver.STOCK.MAX_ITER:
            solver.MAX_ITER = math.ceil(solver.EPOCHS * images / solver.IMS_PER_BATCH)
        if tuple(solver.STEPS) in ((), tuple(solver.STOCK.STEPS)):
            steps = {round(solver.MAX_ITER * epoch / solver.EPOCHS) for epoch in solver.EPOCH_STEPS}
            solver.STEPS = tuple(sorted(step for step in steps if 0 < step < solver.MAX_ITER))
    if solver.MAX_ITER < 1:
        raise InputError("set SOLVER.EPOCHS or SOLVER.MAX_ITER")
    solver.WARMUP_ITERS = min(solver.WARMUP_ITERS, solver.MAX_ITER // 3)
