"""Training batches that depend only on the seed and the step, so that a resumed run sees the same ones."""

from typing import Any

import numpy as np
from detectron2.config import CfgNode
from detectron2.utils import comm
from torch.utils.data import DataLoader, Dataset

from ..files.errors import InputError
from ..files.labels.records import Record
from .mapper import SarMapper


class _Steps(Dataset):
    """Item `step` is this process's share of that step's batch. Each epoch shows each image once."""

    def __init__(self, cfg: CfgNode, records: list[Record]) -> None:
        self.mapper = SarMapper(cfg, records)
        self.seed, self.batch, self.images = max(cfg.SEED, 0), cfg.SOLVER.IMS_PER_BATCH, len(records)
        self.rank, self.processes = comm.get_rank(), comm.get_world_size()
        if self.batch < 1 or self.batch % self.processes:
            raise InputError(f"SOLVER.IMS_PER_BATCH must be a multiple of the {self.processes} processes")

    def __getitem__(self, step: int) -> list[dict[str, Any]]:
        examples = []
        for position in range(step * self.batch + self.rank, (step + 1) * self.batch, self.processes):
            epoch, place = divmod(position, self.images)
            index = np.random.default_rng((self.seed, 0, epoch)).permutation(self.images)[place]
            examples.append(self.mapper(int(index), np.random.default_rng((self.seed, 1, position))))
        return examples


def build_train_loader(cfg: CfgNode, records: list[Record], first_step: int = 0) -> DataLoader:
    if cfg.DATALOADER.FILTER_EMPTY_ANNOTATIONS:
        records = [record for record in records if record["annotations"]]
    return DataLoader(
        _Steps(cfg, records),
        batch_size=None,
        sampler=range(first_step, cfg.SOLVER.MAX_ITER),
        num_workers=cfg.DATALOADER.NUM_WORKERS,
        collate_fn=list,
    )
