"""What detection returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Ship:
    """A box in pixels from the top-left corner. `lon` to `orientation_deg` need georeferencing."""

    x: float
    y: float
    w: float
    h: float
    score: float
    label: str = "ship"
    lon: float | None = None
    lat: float | None = None
    length_m: float | None = None
    orientation_deg: float | None = None  # of the hull, clockwise from north, from 0 up to 180
    uncertainty: float | None = None  # 1 - IoU of the two branches' boxes; None for a single head


class Detections(list[Ship]):
    """The ships of one input, best first."""

    def __init__(
        self,
        ships: Iterable[Ship],
        source: str,
        width: int,
        height: int,
        masked: float = 0.0,
        classes: Sequence[str] = ("ship",),
    ) -> None:
        super().__init__(ships)
        self.source, self.width, self.height = source, width, height
        self.masked = masked  # share of the scene left out as land or as outside the area of interest
        self.classes = list(classes)  # that the network knows
