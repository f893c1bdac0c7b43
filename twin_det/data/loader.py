"""Training batches that depend only on the seed and the step, so that a resumed run sees the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.utils import comm
from torch.utils.data import DataLoader, Dataset

from ..files.errors import InputError
from ..files.labels.records import Record
from ..weights import is_camera
from .camera_mapper import CameraMapper
from .mapper import SarMapper
from .views import View, example


def _mapper(cfg: CfgNode, records: list[Record]) -> CameraMapper | SarMapper:
    return (CameraMapper if is_camera(cfg) else SarMapper)(cfg, records)


@dataclass
class _Batch:
    """All its pixels are one tensor, since each costs a loader process a file descriptor and a round trip."""

    pixels: torch.Tensor
    shapes: list[tuple[int, ...]]
    objects: list[np.ndarray]

    @classmethod
    def of(cls, views: list[View]) -> "_Batch":
        pixels = torch.from_numpy(np.concatenate([image.ravel() for image, _ in views]))
        return cls(pixels, [image.shape for image, _ in views], [objects for _, objects in views])

    def examples(self) -> list[Record]:
        images = np.split(self.pixels.numpy(), np.prod(self.shapes, 1).cumsum()[:-1])
        parts = zip(images, self.shapes, self.objects, strict=True)
        return [example(image.reshape(shape), objects) for image, shape, objects in parts]


class _Steps(Dataset):
    """Item `step` is this process's share of that step's batch. Each epoch shows each image once.

    Where datasets have shares, images are drawn by those instead.
    """

    def __init__(self, cfg: CfgNode, records: list[Record]) -> None:
        self.mapper = _mapper(cfg, records)
        self.seed, self.batch, self.images = max(cfg.SEED, 0), cfg.SOLVER.IMS_PER_BATCH, len(records)
        self.rank, self.processes = comm.get_rank(), comm.get_world_size()
        if self.batch < 1 or self.batch % self.processes:
            raise InputError(f"SOLVER.IMS_PER_BATCH must be a multiple of the {self.processes} processes")

    def __getitem__(self, step: int) -> _Batch | InputError:
        try:
            return self._batch(step)
        except InputError as error:  # raised in a loader process, it would reach the user as a traceback
            return error

    def _batch(self, step: int) -> _Batch:
        sources, views = self.mapper.sources, []
        kind = np.random.default_rng((self.seed, 2, step)).random()
        for position in range(step * self.batch + self.rank, (step + 1) * self.batch, self.processes):
            rng = np.random.default_rng((self.seed, 1, position))
            if sources.weighted:
                index = sources.draw(rng)
            else:
                epoch, place = divmod(position, self.images)
                index = int(np.random.default_rng((self.seed, 0, epoch)).permutation(self.images)[place])
            views += self.mapper.views(index, kind, rng)
        return _Batch.of(views)


def build_train_loader(cfg: CfgNode, records: list[Record], first_step: int = 0) -> Iterator[list[Record]]:
    if cfg.DATALOADER.FILTER_EMPTY_ANNOTATIONS:
        records = [record for record in records if record["annotations"] or "render" in record]
    steps = range(first_step, cfg.SOLVER.MAX_ITER)
    workers = cfg.DATALOADER.NUM_WORKERS
    for batch in DataLoader(_Steps(cfg, records), batch_size=None, sampler=steps, num_workers=workers):
        if isinstance(batch, InputError):
            raise batch
        yield batch.examples()


def calibration_images(cfg: CfgNode, records: list[Record], count: int, side: int = 256) -> list[np.ndarray]:
    """Squares of training examples, around a ship where there is one, as (channels, side, side)."""
    mapper, rng = _mapper(cfg, records), np.random.default_rng(0)
    images = []
    for _ in range(count):
        example = mapper(mapper.sources.draw(rng), rng)
        image, centres = example["image"].numpy(), example["instances"].gt_boxes.get_centers().numpy()
        corner = rng.choice(centres) - side / 2 if len(centres) else np.zeros(2)
        x, y = np.minimum(corner, np.subtract(image.shape[:0:-1], side)).clip(0).astype(int)
        piece = image[:, y : y + side, x : x + side]
        images.append(np.pad(piece, [(0, 0), (0, side - piece.shape[1]), (0, side - piece.shape[2])]))
    return images
