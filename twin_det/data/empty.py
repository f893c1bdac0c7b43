"""Folders of real pictures without labels, as examples of sea, slicks, rivers and towns that hold no ship."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from ..files.images import read_image, to_grey
from ..files.labels.records import Record, record

_STANDS_OUT = 6.5  # deviations, for a spot that may be a ship


def empty_records(files: Iterable[Path], screened: bool) -> list[Record]:
    """If they are `screened`, a picture in which anything compact stands out is left out."""
    records: list[Record] = []
    for file in files:
        grey = to_grey(read_image(file))
        if not (screened and has_bright_spot(grey)):
            records.append(record(file, len(records), grey.shape[::-1], []))
    return records


def has_bright_spot(grey: np.ndarray) -> bool:
    """Whether something is brighter than the sea's usual level around it, or is a patch of white."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.5)
    small = cv2.resize(grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    excess = smooth - cv2.resize(cv2.medianBlur(small, 5), grey.shape[::-1])
    spread = float(np.percentile(np.abs(excess[::3, ::3]), 68)) + 0.5
    return bool(excess[2:-2, 2:-2].max() > _STANDS_OUT * spread or smooth.max() > 250)
