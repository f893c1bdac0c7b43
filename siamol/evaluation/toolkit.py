"""SiamOL as a tracker of the got10k toolkit, which `pip install got10k` brings."""

from typing import Any

import numpy as np
from got10k.trackers import Tracker
from numpy.typing import ArrayLike
from PIL import Image

from ..tracking.tracker import SiamOL


class Got10kTracker(Tracker):
    """For any of the toolkit's experiments. The other arguments are `SiamOL`'s.

    The toolkit hands over boxes as each dataset counts pixels, and gets them back so.
    """

    def __init__(self, name: str = "SiamOL", **options: Any) -> None:
        super().__init__(name, is_deterministic=True)
        self.tracker = SiamOL(**options)

    def init(self, image: Image.Image, box: ArrayLike) -> None:
        self.tracker.init(np.asarray(image.convert("RGB")), box)

    def update(self, image: Image.Image) -> np.ndarray:
        return np.array(self.tracker.update(np.asarray(image.convert("RGB"))).box)
