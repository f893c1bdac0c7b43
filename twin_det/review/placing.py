"""Which marks belong to a scene, and where they lie in its pixels."""

from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np
import shapely

from ..files.errors import InputError
from ..geography.georeference import Georeference
from .marks import Mark

_UNMOVED = 1e-5  # degrees, about a metre
_USUAL_M, _LEAST_PIXELS = 80.0, 6.0  # the side of a box that nobody drew


def marks_of(marks: Sequence[Mark], scene: str, scenes: Sequence[str]) -> list[Mark]:
    """Those that name it or no scene. Among scenes of one name, the most alike path decides."""

    def closeness(source: str, name: str) -> int:
        pairs = zip(PurePath(source.replace("\\", "/")).parts[::-1], PurePath(name).parts[::-1], strict=False)
        return int(np.cumprod([a == b for a, b in pairs]).sum())

    samples = {mark.source: mark for mark in marks if mark.source}
    own = {
        source
        for source, mark in samples.items()
        if mark.is_of(scene) and closeness(source, scene) >= max(closeness(source, other) for other in scenes)
    }
    return [mark for mark in marks if not mark.source or mark.source in own]


def claim(marks: Sequence[Mark], claimed: set[int], file: Path) -> None:
    """Adds one scene's marks without a source to `claimed`, and refuses any that another scene has."""
    if claimed & (nameless := {id(mark) for mark in marks if not mark.source}):
        raise InputError(f"{file}: has ships without a source that lie in several scenes; fill it in")
    claimed |= nameless


def boxes_of(marks: Sequence[Mark], size: tuple[int, int], geo: Georeference | None) -> np.ndarray:
    """x1, y1, x2, y2 for each, or NaN if it is not in the scene. A shape that was moved or drawn wins."""
    boxes = np.reshape([_box(mark, geo) for mark in marks], (-1, 4))
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    boxes[~((middles >= 0) & (middles < size)).all(1)] = np.nan
    return np.asarray(boxes.clip(0, np.tile(size, 2)))


def is_drawn(mark: Mark) -> bool:
    """Whether its box was given, and not guessed from a point."""
    return mark.box is not None or bool(mark.shape.length)


def _box(mark: Mark, geo: Georeference | None) -> np.ndarray:
    if geo is None or mark.shape is None or _unmoved(mark):
        return (
            np.full(4, np.nan) if mark.box is None else np.append(mark.box[:2], mark.box[:2] + mark.box[2:])
        )
    pixels = geo.pixels(shapely.get_coordinates(mark.shape))
    low, high = pixels.min(0), pixels.max(0)
    if mark.shape.length:
        sides = np.maximum(high - low, 2)
    elif mark.box is not None:
        sides = mark.box[2:]
    else:
        sides = np.maximum(0.8 * np.nan_to_num(mark.length_m, nan=_USUAL_M) / geo.pixel_m, _LEAST_PIXELS)
    return np.append(low + high - sides, low + high + sides) / 2


def _unmoved(mark: Mark) -> bool:
    if mark.box is None or mark.listed is None or mark.shape.length:
        return False
    return bool(np.abs(shapely.get_coordinates(mark.shape)[0] - mark.listed).max() < _UNMOVED)
