"""From the cells that may hold a ship to the windows that the network runs on."""

from bisect import bisect_left
from collections.abc import Sequence

import cv2
import numpy as np

from ..runtime.boxes import Rectangle, area, shared_area
from .screening import STRIDE

Pieces = list[tuple[Rectangle, Rectangle]]

_CONTEXT = np.ones((3, 3), np.uint8)  # cells shown to the network around each one that passes
_JOIN_COST = 1.1  # the most area that two overlapping windows may have as one, over what they have apart
_SIDES = [STRIDE * count for count in (2, 3, 4, 6, 8, 10, 12, 16, 20, 25, 32, 48)]
_SQUARE = 96  # a window up to this size is square, and a larger one is no narrower
_TIGHT = 16  # pixels of context around a scout's cells
_WIDE = 48  # and around a box that is in doubt
_SMALL = 48  # in a coarse scene, a group up to this size needs half of that context
_UNCUT, _OVERHEAD = 128, 6000  # pixels: a group that is never cut, and the area that one more window costs


def windows_around(cells: np.ndarray) -> tuple[list[Rectangle], np.ndarray]:
    """Rectangles x1, y1, x2, y2 in pixels that hold every true cell with its context, and each cell's owner.

    Two are joined only where that costs little, or a crowded sea would become one window. So they may
    overlap, and a ship belongs to the window that owns the cell of its centre.
    """
    covered = cv2.dilate(cells.astype(np.uint8), _CONTEXT)
    _, groups, stats, _ = cv2.connectedComponentsWithStats(covered, connectivity=4)
    boxes = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]])
    home = np.arange(len(boxes))  # each group's window
    while len(boxes) > 1:
        a, b = boxes[:, None], boxes[None]
        joined = np.dstack([np.minimum(a[..., :2], b[..., :2]), np.maximum(a[..., 2:], b[..., 2:])])
        cheap = np.triu((shared_area(a, b) > 0) & (area(joined) <= _JOIN_COST * (area(a) + area(b))), 1)
        if not cheap.any():
            break
        keep, drop = np.argwhere(cheap)[0]
        boxes[keep] = joined[keep, drop]
        boxes, home = np.delete(boxes, drop, 0), np.where(home == drop, keep, home - (home > drop))
    owners = np.full(cells.shape, -1)
    for number, (x1, y1, x2, y2) in enumerate(boxes):
        owners[y1:y2, x1:x2] = number
    owners[groups > 0] = home[groups[groups > 0].astype(int) - 1]
    return list(map(tuple, (boxes * STRIDE).tolist())), owners


def tight_windows(cells: np.ndarray, side: int, reach: float) -> tuple[list[Rectangle], np.ndarray]:
    """As `windows_around`, for cells of that `side` which outline the ships, in few sizes.

    A sparse group, such as a shore, is cut in pieces. Each shows its group for `reach` pixels beyond a cut.
    """
    covered = cv2.dilate(cells.view(np.uint8), _CONTEXT)
    _, groups, stats, _ = cv2.connectedComponentsWithStats(covered, connectivity=4)
    owners, shape = np.full(cells.shape, -1), (side * len(cells), side * cells.shape[1])
    windows: list[Rectangle] = []
    for group, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
        inside = groups[y : y + height, x : x + width] == group
        passed = inside & cells[y : y + height, x : x + width]
        for (x1, y1, x2, y2), window in _cheapest(passed, (x, y), side, reach, shape):
            around = np.s_[max(y1 - 1, 0) : y2 + 1, max(x1 - 1, 0) : x2 + 1]
            owners[around][(groups[around] == group) & (owners[around] < 0)] = len(windows)
            owners[y1:y2, x1:x2][groups[y1:y2, x1:x2] == group] = len(windows)
            windows.append(window)
    boxes = np.reshape(windows, (-1, 4))
    if len(boxes) < 2:
        return windows, owners
    # A window that lies in a larger one is left to that.
    holder = ((shared_area(boxes[:, None], boxes) == area(boxes)[:, None]) * area(boxes)).argmax(1)
    kept, numbers = np.unique(holder, return_inverse=True)
    return [windows[number] for number in kept], np.append(numbers, -1)[owners]


def _cheapest(
    passed: np.ndarray, corner: tuple[int, int], side: int, reach: float, shape: tuple[int, int]
) -> Pieces:
    """In a coarse scene, patches of a group that do not touch are too far apart to be one ship."""
    points = np.argwhere(passed)[:, ::-1] + corner
    together = _pieces(points, points, side, reach, shape)
    count, patches = cv2.connectedComponents(passed.view(np.uint8))
    if reach > _SMALL or count == 2:
        return together
    parts = (points[patches[passed] == number] for number in range(1, count))
    apart = [piece for part in parts for piece in _pieces(part, part, side, reach, shape)]
    return min(together, apart, key=lambda pieces: _cost(pieces, _OVERHEAD // 4))


def _cost(pieces: Pieces, overhead: int = _OVERHEAD) -> int:
    return sum((x2 - x1) * (y2 - y1) + overhead for _, (x1, y1, x2, y2) in pieces)


def _pieces(own: np.ndarray, group: np.ndarray, side: int, reach: float, shape: tuple[int, int]) -> Pieces:
    """The bounds and the window of each part of `own`, which are some of a group's cells as x, y."""
    first, last = own.min(0), own.max(0) + 1
    bounds = shown = np.append(first, last)
    if own is not group:
        cells = np.ceil(reach / side)
        near = group[((group >= first - cells) & (group < last + cells)).all(1)]
        shown = np.append(near.min(0), near.max(0) + 1)
    x1, y1, x2, y2 = bounds.tolist()
    context = _TIGHT if max(side * (shown[2:] - shown[:2]).max(), reach) > _SMALL else _TIGHT // 2
    whole = [
        (
            (x1, y1, x2, y2),
            usual_window((side * shown + context * np.array([-1, -1, 1, 1])).tolist(), shape, side),
        )
    ]
    axis = (last - first).argmax()
    if side * (last - first)[axis] < max(4 * reach, _UNCUT):
        return whole
    before = own[:, axis] < (first + last)[axis] // 2
    parts = [piece for half in (before, ~before) for piece in _pieces(own[half], group, side, reach, shape)]
    return min(whole, parts, key=_cost)


def wide_window(box: np.ndarray, shape: Sequence[int]) -> Rectangle:
    """A window in which the network sees the box much as it does in the whole tile."""
    return usual_window((box + _WIDE * np.array([-1, -1, 1, 1])).astype(int).tolist(), shape, STRIDE)


def usual_window(box: Sequence[int], shape: Sequence[int], grid: int) -> Rectangle:
    """The box, grown within a tile of that `shape` to one of a few sizes, since each new one costs 10 ms.

    Its corner lies on the `grid`, where the network's own cells then lie as they do in the whole tile.
    """
    limits, spans = shape[1::-1], []
    sizes = [
        min(last, limit) - max(first, 0) for first, last, limit in zip(box[:2], box[2:], limits, strict=True)
    ]
    sizes = [max(sizes)] * 2 if max(sizes) <= _SQUARE else [max(size, _SQUARE) for size in sizes]
    for first, last, size, limit in zip(box[:2], box[2:], sizes, limits, strict=True):
        size = min(_SIDES[bisect_left(_SIDES, size)], limit)
        start = min(max((first + last - size) // (2 * grid) * grid, 0), limit - size)
        spans.append((start, start + size))
    (x1, x2), (y1, y2) = spans
    return x1, y1, x2, y2
