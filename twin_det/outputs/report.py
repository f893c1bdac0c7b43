"""One offline HTML page on which an analyst checks the ships, and from which the result is downloaded."""

import hashlib
from base64 import b64encode
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader

from ..detections import Detections
from ..files.outputs import atomic_output
from ..rasters.products import Source
from ..rasters.scenes import Greys, Scene, open_scene
from .drawings import chip_window, render
from .tables import fields

if TYPE_CHECKING:
    from ..geography.masks import Exclusions

_OVERVIEW_SIDE = 2400
_GRID = 16  # cells along each side, between whose corners the page interpolates places


def write_report(
    path: Path,
    sources: Sequence[Source],
    results: Sequence[Detections],
    exclusions: Callable[[], "Exclusions"],
    failures: Sequence[str] = (),
) -> None:
    """`failures` are the messages about the inputs that have no result."""
    template = Environment(loader=PackageLoader(__package__, ""), autoescape=True).get_template("report.html")
    names = repr([(result.source, result.width, result.height) for result in results])
    page = template.stream(
        scenes=(_scene(source, result, exclusions) for source, result in zip(sources, results, strict=True)),
        failures=failures,
        key=hashlib.sha256(names.encode(errors="replace")).hexdigest()[
            :20
        ],  # of the work that a browser keeps
    )
    with atomic_output(path) as scratch:
        page.dump(str(scratch), "utf-8", errors="replace")


def _scene(source: Source, result: Detections, exclusions: Callable[[], "Exclusions"]) -> dict[str, Any]:
    listed = [*result, *result.undetected]
    ships = [
        {name: value for name, value in fields(ship).items() if value is not None} | {"label": ship.label}
        for ship in listed
    ]
    shrunk = max(result.width, result.height) > _OVERVIEW_SIDE  # or else the overview has the real pixels
    windows = [chip_window(ship, result.width, result.height) for ship in listed] * shrunk
    with open_scene(source, Greys(), exclusions) as scene:
        overview, chips = render(scene, _OVERVIEW_SIDE, windows)
        about = {"mask": _mask(scene), "grid": _grid(scene)}
    return about | {
        "source": result.source,
        "width": result.width,
        "height": result.height,
        "time": result.time,
        "masked": result.masked,
        "notes": result.notes,
        "overview": _jpeg(overview, 72),
        "ships": ships,
        "chips": [[*window, _jpeg(chip, 80)] for window, chip in zip(windows, chips, strict=True)],
    }


def _mask(scene: Scene) -> list[Any] | None:
    """A picture that is opaque where ships were not looked for, and the scene's pixels that it spans."""
    if not scene.mask or not (unsearched := scene.mask.unsearched()).any():
        return None
    shade = np.where(unsearched[..., None], np.uint8([40, 110, 170, 255]), np.uint8(0))  # type: ignore[arg-type]
    span = np.multiply(unsearched.shape[::-1], scene.mask.block).tolist()
    return [*span, _address("png", cv2.imencode(".png", shade, (cv2.IMWRITE_PNG_COMPRESSION, 6))[1])]


def _grid(scene: Scene) -> list[list[float]] | None:
    """Lon, lat at each corner, by rows."""
    if not scene.geo:
        return None
    cells = min(_GRID, max(scene.width, scene.height) // 1000 + 1)
    steps = np.linspace(0, 1, cells + 1)
    return list(
        scene.geo.lonlat(np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2) * scene.geo.size)
        .round(6)
        .tolist()
    )


def _jpeg(pixels: np.ndarray, quality: int) -> str:
    settings = cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1
    return _address(
        "jpeg", cv2.imencode(".jpg", pixels if pixels.ndim == 2 else pixels[..., ::-1], settings)[1]
    )


def _address(kind: str, encoded: np.ndarray) -> str:
    return f"data:image/{kind};base64,{b64encode(encoded.tobytes()).decode()}"
