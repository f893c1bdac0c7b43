"""A twin's training step against a plain one's, in time and in arithmetic, and the data loader's pace.

python benchmarks/detection/training.py [--steps 5]
"""

import argparse
import statistics
import time

import numpy as np
import torch
from detectron2.utils.events import EventStorage
from torch.utils.flop_counter import FlopCounterMode

from twin_det.config import load_config
from twin_det.data.datasets import load_training_set
from twin_det.data.mapper import SarMapper
from twin_det.engine.trainer import Trainer


def stepper(name: str):
    """A function that takes one step of the config's model on one image, and returns its seconds."""
    cfg = load_config(name, ["SOLVER.IMS_PER_BATCH", "1", "SOLVER.MAX_ITER", "1000", "SEED", "0"])
    cfg.DATALOADER.NUM_WORKERS = 0
    trainer = Trainer(cfg, load_training_set(cfg.DATASETS.TRAIN).records[:1])
    trainer.resume_or_load(resume=False)

    def step() -> float:
        start = time.perf_counter()
        with EventStorage():
            trainer.run_step()  # reads the losses, so it waits for a GPU
        return time.perf_counter() - start

    return step


def images_per_second(name: str, count: int = 200) -> float:
    """Of one loader process, on images that it has not seen."""
    cfg = load_config(name)
    records = load_training_set(cfg.DATASETS.TRAIN).records
    mapper, start = SarMapper(cfg, records), time.process_time()
    for index in range(count):
        mapper(index % len(records), np.random.default_rng(index))
    return count / (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=5)
    args = parser.parse_args()
    torch.manual_seed(0)
    steps = {name: stepper(name) for name in ("retinanet_r50_ssdd", "twin_r50_ssdd")}
    operations = []
    for step in steps.values():
        with FlopCounterMode(display=False) as counter:
            step()
        operations.append(counter.get_total_flops())
    seconds = np.array([[step() for step in steps.values()] for _ in range(args.steps)]).T
    print("| Config | Step on one image | GFLOP |\n|---|---|---|")
    for name, times, count in zip(steps, seconds, operations, strict=True):
        print(f"| {name} | {statistics.median(times):.2f} s | {count / 1e9:.0f} |")
    plain, twin = np.median(seconds, axis=1)
    print(f"| Ratio | {twin / plain:.2f} | {operations[1] / operations[0]:.2f} |\n")
    for name in ("twin_r50_ssdd", "twin_r50_hrsid", "twin_lite_ssdd_stage2"):
        print(f"{name}: {images_per_second(name):.0f} images a second from each loader core")


if __name__ == "__main__":
    main()
