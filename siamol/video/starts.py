"""Which ships to follow, and from which frame: typed, read from a file, or drawn."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from twin_det.files.errors import InputError, blame
from twin_det.files.text import split_fields, to_number

from ..boxfiles import read_table

MAX_SHIPS = 64


class Start(NamedTuple):
    frame: int
    box: tuple[float, ...]


def four_numbers(text: str, option: str, form: str) -> tuple[float, ...]:
    with blame(f"{option} {text}", f"expected {form}"):
        a, b, c, d = map(to_number, split_fields(text))
    return a, b, c, d


def parse_polygon(text: str) -> np.ndarray:
    with blame(f"--leave-out {text}", "expected three or more corners as X1,Y1,X2,Y2,X3,Y3"):
        corners = np.reshape([to_number(field) for field in re.split(r"[\s,;]+", text.strip(" ,;"))], (-1, 2))
        if len(corners) < 3 or not (np.abs(corners) < 1e6).all():
            raise ValueError(f"got {len(corners)}")
    return corners


def parse_start(text: str) -> Start:
    box, _, frame = text.partition("@")
    if not (frame.strip() or "0").isdecimal():
        raise InputError(f"--box {text}: expected a frame number after the @")
    return Start(int(frame.strip() or 0), four_numbers(box, "--box", "X,Y,W,H or X,Y,W,H@FRAME"))


def read_starts(path: Path) -> list[Start]:
    """Rows of x, y, w, h or of frame, x, y, w, h; or any table with columns of those names."""
    rows = read_table(path)
    frames = rows[:, 0] if rows.shape[1] == 5 else np.zeros(len(rows))
    if not (np.isfinite(frames).all() and (frames == frames.clip(0).round()).all()):
        raise InputError(f"{path}: frames must be whole numbers from 0")
    if len(rows) > 2 and np.allclose(rows[-1, -4:], rows[:-1, -4:].sum(0)):
        raise InputError(f"{path}: its last row is the sum of the others; remove it, or label it Total")
    if len(rows) > MAX_SHIPS:
        raise InputError(f"{path}: has {len(rows)} rows; give one for each ship, and at most {MAX_SHIPS}")
    return [Start(int(frame), tuple(box)) for frame, box in zip(frames, rows[:, -4:].tolist(), strict=True)]


def draw_starts(pixels: np.ndarray) -> list[Start]:
    """Let the user drag boxes on the first frame."""
    from matplotlib import pyplot as plt
    from matplotlib.patches import Rectangle
    from matplotlib.widgets import RectangleSelector

    figure, axes = plt.subplots(layout="constrained")
    if not figure.canvas.required_interactive_framework:
        plt.close(figure)
        raise InputError(
            "there is no display to draw boxes on: give --box X,Y,W,H or --boxes FILE, or --auto"
        )
    axes.imshow(pixels, extent=(0, pixels.shape[1], len(pixels), 0))
    axes.set_title("Drag a box around each ship, then close this window")
    starts: list[Start] = []

    def keep(*_: Any) -> None:
        left, right, top, bottom = selector.extents
        starts.append(Start(0, (left, top, right - left, bottom - top)))
        axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color="lime"))

    selector = RectangleSelector(axes, keep, minspanx=2, minspany=2)
    plt.show()
    if not starts:
        raise InputError("no box was drawn")
    return starts
