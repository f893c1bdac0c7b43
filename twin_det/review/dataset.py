"""A checked list as a training set: windows around its ships and its rejections, and of empty sea."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np

from ..archives.discovery import find_scenes
from ..files.errors import InputError
from ..files.images import to_grey
from ..files.labels.records import LabelSet, Record, annotation, record
from ..files.remote import Remote, is_remote
from ..rasters.products import POLARISATION, Bands, Source, files_of
from ..rasters.scenes import Greys, Scene, open_scene, scene_zoom
from ..runtime.boxes import Rectangle, area, shared_area
from .marks import Mark, read_marks
from .placing import boxes_of, claim, is_drawn, marks_of

_SIDE = 384
_MOST_WINDOWS, _EMPTY_WINDOWS = 600, 24  # of one scene


def read_reviewed(path: Path) -> LabelSet:
    """What is not rejected is a ship, and the searched water around holds no other."""
    marks, names = read_marks(path)
    if not names:
        raise InputError(f"{path}: names no scene in a column `source`")
    records: list[Record] = []
    claimed: set[int] = set()
    for name in names:
        own, source = marks_of(marks, name, names), _find(name, path)
        with open_scene(source, Greys()) as scene:
            boxes = boxes_of(own, (scene.width, scene.height), scene.geo)
            inside = np.argsort(boxes[:, 1])[: np.isfinite(boxes[:, 1]).sum()]  # from the top, as it is read
            own, boxes = [own[index] for index in inside], boxes[inside]
            for number, mark in enumerate(own):
                boxes[number] = boxes[number] if is_drawn(mark) else _fitted(scene, boxes[number])
            windows = _windows(scene, own, boxes)
        claim(own, claimed, path)
        records += [_record(source, windows, number, own, boxes) for number in range(len(windows))]
    return LabelSet([item | {"image_id": number} for number, item in enumerate(records)], ["ship"])


@cache
def cut_windows(
    source: Source, windows: tuple[Rectangle, ...], greys: Greys
) -> tuple[list[np.ndarray], np.ndarray | None]:
    """Their pixels, from one pass over the scene, and the zoom at which detection sees it."""
    pixels = {}
    with open_scene(source, greys) as scene:
        for x1, y1, x2, y2 in sorted(windows, key=lambda window: window[1]):
            pixels[x1, y1, x2, y2] = scene.rows(y1, y2)[:, x1:x2].copy()
        return [pixels[window] for window in windows], scene_zoom(
            scene.geo, scene.wide
        ) if scene.geo else None


def _find(name: str, labels: Path) -> Source:
    """From here, or from the list's folder. A band brings its other polarisation."""
    if is_remote(name):
        return Remote(name)
    places = (Path(name), labels.parent / name, labels.parent / PureWindowsPath(name).name)
    if not (path := next((place for place in places if place.exists()), None)):
        raise InputError(f"{labels}: its scene {name} is neither here nor beside it")
    beside = [
        file
        for file in path.parent.iterdir()
        if file.suffix == path.suffix and POLARISATION.search(file.name)
    ]
    pairs = (
        scene
        for scene in find_scenes(beside)[0]
        if isinstance(scene, Bands) and files_of(scene)[0].samefile(path)
    )
    return next(pairs, path)


def _fitted(scene: Scene, guess: np.ndarray) -> np.ndarray:
    """The box of the bright pixels nearest to a point that was marked, or the guess if there are none."""
    middle, reach = (guess[:2] + guess[2:]) / 2, max(*(guess[2:] - guess[:2]), 32)
    x1, y1, x2, y2 = (
        np.append(middle - reach, middle + reach).astype(int).clip(0, (scene.width, scene.height) * 2)
    )
    grey = cv2.blur(to_grey(scene.rows(y1, y2)[:, x1:x2]), (3, 3))
    _, _, stats, centres = cv2.connectedComponentsWithStats((grey > 3 * np.median(grey)).view(np.uint8))
    away = np.linalg.norm(centres[1:] + np.array([x1, y1]) - middle, axis=1)
    if away.min(initial=np.inf) > reach / 2:
        return guess
    x, y, w, h, _ = stats[1 + away.argmin()]
    return np.array([x1 + x, y1 + y, x1 + x + w, y1 + y + h])


def _windows(scene: Scene, marks: Sequence[Mark], boxes: np.ndarray) -> tuple[Rectangle, ...]:
    """Rejections come first, since they are what the weights get wrong."""
    size, rng = np.array([scene.width, scene.height]), np.random.default_rng(0)
    if not scene.geo and size.max() <= 4 * _SIDE:
        return ((0, 0, scene.width, scene.height),)
    order = sorted(rng.permutation(len(marks)), key=lambda index: marks[index].ship)
    # Only the sea among the marks is known to have been looked at.
    seen = np.array([boxes[:, :2].min(0), boxes[:, 2:].max(0)]) if len(boxes) else np.array([0 * size, size])
    points = rng.uniform(seen[0], seen[1], (_EMPTY_WINDOWS, 2))
    if scene.mask:
        points = points[~scene.mask.land[tuple((points // scene.mask.block).astype(int).T[::-1])]]
    windows = np.empty((0, 4), int)
    for box in [*boxes[order], *np.hstack([points - 1, points + 1])]:
        if len(windows) < _MOST_WINDOWS and not (shared_area(windows, box) >= 0.999 * area(box)).any():
            side = np.minimum(max(_SIDE, 1.5 * (box[2:] - box[:2]).max()), size)
            corner = ((box[:2] + box[2:] - side) / 2).clip(0, size - side)
            windows = np.vstack([windows, np.append(corner, corner + side).astype(int)])
    return tuple(map(tuple, windows.tolist()))


def _record(
    source: Source, windows: tuple[Rectangle, ...], number: int, marks: Sequence[Mark], boxes: np.ndarray
) -> Record:
    x1, y1, x2, y2 = window = windows[number]
    shown = np.flatnonzero(shared_area(boxes, np.array(window)) > 0.25 * area(boxes)).tolist()
    moved = (boxes - (x1, y1, x1, y1)).clip(0, (x2 - x1, y2 - y1) * 2)
    ships = [annotation([*moved[n, :2], *(moved[n, 2:] - moved[n, :2])], 0) for n in shown if marks[n].ship]
    wrong = [
        ((moved[n, :2] + moved[n, 2:]) / 2).tolist()
        for n in shown
        if not (marks[n].ship or marks[n].doubtful)
    ]
    return record(Path(str(source)), 0, (x2 - x1, y2 - y1), ships) | {
        "window": (source, windows, number),
        "mistakes": wrong,
    }
