"""Scores for tracks of many ships: HOTA (Luiten et al. 2021), IDF1 (Ristani et al. 2016) and CLEAR MOT."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import reduce
from operator import add

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..geometry import centred, iou

_OVERLAPS = np.arange(1, 20) / 20  # HOTA's thresholds
_MATCH, _EPS = 0.5, np.finfo(float).eps

Step = tuple[np.ndarray, np.ndarray, np.ndarray]  # of one frame: true ids, our ids, and each pair's IoU


@dataclass(frozen=True)
class Counts:
    """Counts, which add up over sequences."""

    true: int
    found: int
    hits: np.ndarray  # at each of HOTA's thresholds
    association: np.ndarray  # the sum over those hits of how well their two tracks agree
    same_id: int
    matches: int
    switches: int

    @property
    def hota(self) -> float:
        return float(np.sqrt(self.association / np.maximum(self.true + self.found - self.hits, 1)).mean())

    @property
    def idf1(self) -> float:
        return 2 * self.same_id / max(self.true + self.found, 1)

    @property
    def mota(self) -> float:
        return (2 * self.matches - self.found - self.switches) / max(self.true, 1)


def total(parts: Sequence[Counts]) -> Counts:
    return Counts(*(reduce(add, values) for values in zip(*map(astuple, parts), strict=True)))


def count(truth: np.ndarray, tracks: np.ndarray) -> Counts:
    """Rows are frame, id, x, y, w, h. The truth's have one more: 0 for a box that counts neither way."""
    steps = list(_steps(truth, tracks))
    shape = len(np.unique(truth[:, 1])), len(np.unique(tracks[:, 1]))
    true, found, overlapping, shared = (
        np.zeros(shape[0]),
        np.zeros(shape[1]),
        np.zeros(shape),
        np.zeros(shape),
    )
    for rows, columns, overlap in steps:
        true[rows] += 1
        found[columns] += 1
        overlapping[np.ix_(rows, columns)] += overlap >= _MATCH
        shared[np.ix_(rows, columns)] += overlap / (overlap.sum(0) + overlap.sum(1)[:, None] - overlap + _EPS)
    lengths = true[:, None] + found
    alignment, hits = shared / (lengths - shared + _EPS), np.zeros((len(_OVERLAPS), *shape))
    for rows, columns, overlap in steps:
        i, j = linear_sum_assignment(alignment[np.ix_(rows, columns)] * overlap, maximize=True)
        hits[:, rows[i], columns[j]] += overlap[i, j] >= _OVERLAPS[:, None] - _EPS
    association = (hits**2 / np.maximum(lengths - hits, 1)).sum((1, 2))
    same_id = overlapping[linear_sum_assignment(overlapping, maximize=True)].sum()
    return Counts(
        int(true.sum()), int(found.sum()), hits.sum((1, 2)), association, int(same_id), *_clear(steps)
    )


def _steps(truth: np.ndarray, tracks: np.ndarray) -> Iterator[Step]:
    frames = np.union1d(truth[:, 0], tracks[:, 0])
    for (true_ids, true), (ids, found) in zip(
        _by_frame(truth, frames), _by_frame(tracks, frames), strict=True
    ):
        overlap, counted = iou(centred(true[:, None, :4]), centred(found[:, :4])), true[:, 4] > 0
        i, j = linear_sum_assignment(overlap * (overlap >= _MATCH - _EPS), maximize=True)
        kept = np.setdiff1d(np.arange(len(ids)), j[~counted[i] & (overlap[i, j] >= _MATCH - _EPS)])
        yield true_ids[counted], ids[kept], overlap[counted][:, kept]


def _by_frame(rows: np.ndarray, frames: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    ids, cuts = np.unique(rows[:, 1], return_inverse=True)[1], np.searchsorted(rows[:, 0], frames[1:])
    return zip(np.split(ids, cuts), np.split(rows[:, 2:], cuts), strict=True)


def _clear(steps: list[Step]) -> tuple[int, int]:
    """Matches and id switches. A pair of the frame before is kept while it still overlaps."""
    before: dict[int, int] = {}
    ever: dict[int, int] = {}
    matches = switches = 0
    for rows, columns, overlap in steps:
        if not overlap.size:
            continue
        kept = np.array([before.get(row, -1) for row in rows])[:, None] == columns
        value = (overlap + 1000 * kept) * (overlap >= _MATCH - _EPS)
        pairs = zip(*linear_sum_assignment(value, maximize=True), strict=True)
        before = {rows[i]: columns[j] for i, j in pairs if value[i, j] > 0}
        matches += len(before)
        switches += sum(ever.get(row, column) != column for row, column in before.items())
        ever |= before
    return matches, switches
