"""One offline HTML page: each scene, its ships and a gallery of chips."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader

from ..detections import Detections
from ..files.outputs import atomic_output
from ..rasters.products import Source
from .drawings import chip_window, render
from .tables import fields

MAX_CHIPS = 2000  # of each scene, best first
_OVERVIEW_SIDE = 2000


def write_report(path: Path, sources: Sequence[Source], results: Sequence[Detections]) -> None:
    template = Environment(loader=PackageLoader(__package__, ""), autoescape=True).get_template("report.html")
    page = template.stream(
        scenes=map(_scene, sources, results), total=sum(map(len, results)), inputs=len(results)
    )
    with atomic_output(path) as scratch:
        page.dump(str(scratch), "utf-8", errors="replace")


def _scene(source: Source, result: Detections) -> dict[str, Any]:
    overview, chips = render(source, result, _OVERVIEW_SIDE, result[:MAX_CHIPS])
    ships = [fields(ship) | {"label": ship.label} for ship in result]
    for values, ship, chip in zip(ships, result, chips, strict=False):
        values |= {"chip": _address(chip), "window": chip_window(ship, result.width, result.height)}
    return {"result": result, "overview": _address(overview), "ships": ships, "chips": len(chips)}


def _address(pixels: np.ndarray) -> str:
    jpeg = cv2.imencode(".jpg", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes()
    return "data:image/jpeg;base64," + b64encode(jpeg).decode()
