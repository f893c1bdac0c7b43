"""What the tracker says about a target in a frame."""

from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    VISIBLE = "visible"
    OCCLUDED = "occluded"  # hidden, and expected near the box
    LOST = "lost"  # hidden for long, or outside the frame


class Estimate(NamedTuple):
    box: tuple[float, float, float, float]  # x, y, w, h from the top-left corner
    score: float  # from 0 to 1
    state: State
