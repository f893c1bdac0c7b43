"""Pictures of a scene and of its ships."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from ..detections import Detections, Ship
from ..files.outputs import atomic_output
from ..rasters.products import Source
from ..rasters.scenes import Greys, Scene, open_scene
from ..runtime.boxes import Rectangle

if TYPE_CHECKING:
    from ..geography.masks import Exclusions

_SOFTWARE = "twin-det"  # in a drawing's tags, by which it is known again
_MAX_SIDE = 4096
_LEAST_CHIP, _MAX_CHIP = 80, 512
_COLOUR = (40, 255, 90)


def chip_window(ship: Ship, width: int, height: int) -> Rectangle:
    """A square around the ship, as far as the scene allows."""
    side = int(min(max(2 * max(ship.w, ship.h), _LEAST_CHIP), _MAX_CHIP))
    x = max(min(round(ship.x + ship.w / 2 - side / 2), width - side), 0)
    y = max(min(round(ship.y + ship.h / 2 - side / 2), height - side), 0)
    return x, y, min(x + side, width), min(y + side, height)


def render(
    scene: Scene, max_side: int, windows: Sequence[Rectangle] = ()
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The whole scene at most `max_side` long, and the pixels of each window, in one pass over the file."""
    step = -(-max(scene.width, scene.height) // max_side)
    parts, chips = [], {}
    for top in range(0, scene.height, block := step * -(-1024 // step)):
        rows = scene.rows(top, min(top + block + _MAX_CHIP, scene.height))
        parts.append(_shrunk(rows[:block], step))
        for number, (x1, y1, x2, y2) in enumerate(windows):
            if top <= y1 < top + block:
                chips[number] = rows[y1 - top : y2 - top, x1:x2].copy()
    return np.concatenate(parts), [chips[number] for number in range(len(windows))]


def _shrunk(rows: np.ndarray, step: int) -> np.ndarray:
    """A mean of many pixels would leave a ship as dim as the sea, so a grey scene keeps its bright spots."""
    size = -(-rows.shape[1] // step), -(-len(rows) // step)
    if step < 4 or rows.ndim == 3:
        return cv2.resize(rows, size, interpolation=cv2.INTER_AREA)
    halved = cv2.pyrDown(rows)
    return cv2.resize(cv2.dilate(halved, np.ones((-(-step // 2),) * 2, np.uint8)), size)


def draw(source: Source, result: Detections, path: Path, exclusions: Callable[[], "Exclusions"]) -> None:
    """Write the scene with its boxes and scores."""
    with open_scene(source, Greys(), exclusions) as scene:
        picture, _ = render(scene, _MAX_SIDE)
    picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture
    scale = picture.shape[1] / result.width
    for ship in result:
        x1, y1, x2, y2 = (
            round(value * scale) for value in (ship.x, ship.y, ship.x + ship.w, ship.y + ship.h)
        )
        cv2.rectangle(picture, (x1 - 1, y1 - 1), (x2, y2), _COLOUR)
        text = f"{ship.score:.2f}" if ship.label == "ship" else f"{ship.label} {ship.score:.2f}"
        cv2.putText(
            picture, text, (x1, max(y1 - 4, 9)), cv2.FONT_HERSHEY_SIMPLEX, 0.35, _COLOUR, 1, cv2.LINE_AA
        )
    tags = PngImagePlugin.PngInfo()
    tags.add_text("Software", _SOFTWARE)
    with atomic_output(path) as scratch:
        Image.fromarray(picture).save(scratch, pnginfo=tags, compress_level=1)


def is_drawing(path: Path) -> bool:
    if re.search(r"_ships(_\d+)?\.png$", path.name):
        with suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
            return image.info.get("Software") == _SOFTWARE
    return False


def drawing_paths(sources: Sequence[Source], folder: Path) -> dict[str, Path]:
    """A file of its own in `folder` for each source. It replaces nothing but an earlier drawing."""
    paths, taken = {}, set()
    for source in sources:
        for copy in count(1):
            path = folder / f"{Path(str(source)).stem}_ships{f'_{copy}' if copy > 1 else ''}.png"
            if path.name.lower() not in taken and (not os.path.lexists(path) or is_drawing(path)):
                break
        taken.add(path.name.lower())
        paths[str(source)] = path
    return paths
