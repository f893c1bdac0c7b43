"""The tracker that users call."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from twin_det.files.errors import InputError
from twin_det.runtime.blas import one_blas_thread

from ..config import check_settings, tracking_config
from ..geometry import centred, inside_frame, iou
from ..weights import SHIPPED, load_config
from .lookout import Lookout
from .matcher import Matcher
from .states import Estimate
from .surroundings import Surroundings
from .target import Target

_ONE_SHIP = 0.7  # IoU
MAX_FRAME_SIDE = 32000  # OpenCV warps no larger picture


class SiamOL:
    """Follows one ship with `init` and `update`, or several with `add` and `update_all`.

    A frame is a uint8 array: H×W×3 RGB, or H×W grey. A box is x, y, w, h in pixels from the top-left corner.
    A `time` is in seconds from any moment. Frames without one are taken to be 1/25 s apart.
    `config` names a YAML file, and `settings` holds KEY, VALUE pairs that go on top of it.
    """

    def __init__(
        self,
        weights: Path | str | None = None,
        device: str | None = None,
        config: Path | str | None = None,
        settings: Sequence[object] = (),
    ) -> None:
        weights = Path(weights or SHIPPED)
        self.cfg = load_config(tracking_config(), weights, config, [str(item) for item in settings])
        self.cfg.MODEL.DEVICE = device or self.cfg.MODEL.DEVICE
        check_settings(self.cfg)
        self.cfg.freeze()
        self._matcher = Matcher(weights, self.cfg)
        detector = self.cfg.SIAMOL.REDETECTION.DETECTOR
        self._lookout = Lookout(detector, self.cfg.MODEL.DEVICE) if detector else None
        self.reset()

    def reset(self) -> None:
        """Forget all ships."""
        self._targets: dict[int, Target] = {}
        self._added, self.around = 0, Surroundings(self._lookout)
        self._shape: tuple[int, ...] | None = None

    def init(self, frame: np.ndarray, box: ArrayLike, time: float | None = None) -> None:
        """Start again, on the ship in `box`."""
        self.reset()
        self.add(frame, box, time)

    def update(self, frame: np.ndarray, time: float | None = None) -> Estimate:
        """The box, score and state in the next frame, of the ship that was given first."""
        if not self._targets:
            raise InputError("there is no ship to follow: call init first")
        return next(iter(self.update_all(frame, time).values()))

    def add(self, frame: np.ndarray, box: ArrayLike, time: float | None = None) -> int:
        """Follow one more ship from the current frame on. Return its id; they count from 1."""
        frame = self.rgb(frame)
        self.around.clock.set(time)
        box = centred(inside_frame(box, frame.shape))
        self.around.see(frame, [box])
        with one_blas_thread():
            target = Target(self._matcher, self.cfg.SIAMOL, self.around, frame, box)
        self._added += 1
        self._targets[self._added] = target
        return self._added

    def correct(self, ship: int, frame: np.ndarray, box: ArrayLike, renewal: float = 1.0) -> None:
        """Say where a ship is in the current frame. Its template takes the share `renewal` from that box."""
        frame = self.rgb(frame)
        self._targets[ship].restart(frame, centred(inside_frame(box, frame.shape)), renewal)

    def remove(self, ship: int) -> None:
        del self._targets[ship]

    def update_all(self, frame: np.ndarray, time: float | None = None) -> dict[int, Estimate]:
        """Every ship's estimate in the next frame, by id."""
        frame, targets = self.rgb(frame), self._targets
        self.around.clock.advance(time)
        seen = [target.box for target in targets.values() if target.presence.in_view]
        self.around.see(frame, seen)
        # NumPy's share of a frame is small, and its idle threads would take the cores from OpenVINO's.
        with one_blas_thread():
            queries = {ship: target.queries(frame, seen) for ship, target in targets.items()}
            responses = iter(self._matcher.answer(frame, [q for asked in queries.values() for q in asked]))
            in_view = {ship: target.box.copy() for ship, target in targets.items() if target.presence.in_view}
            estimates = {}
            for ship, target in targets.items():
                others = [box for other, box in in_view.items() if other != ship]
                estimates[ship] = target.observe(frame, [next(responses) for _ in queries[ship]], others)
                if target.presence.in_view:  # a ship that was found again just now is taken too
                    in_view.setdefault(ship, target.box.copy())
        return self._settle_claims(estimates)

    def _settle_claims(self, estimates: dict[int, Estimate]) -> dict[int, Estimate]:
        """Where tracks have come to show one ship, the one with the highest score keeps it."""
        claimed: list[np.ndarray] = []
        for ship in sorted(estimates, key=lambda ship: -estimates[ship].score):
            target = self._targets[ship]
            if not target.presence.in_view:
                continue
            if claimed and (iou(target.box, np.array(claimed)) > _ONE_SHIP).any():
                estimates[ship] = target.give_way(estimates[ship])
            else:
                claimed.append(target.box)
        return estimates

    def rgb(self, frame: np.ndarray) -> np.ndarray:
        """The frame as H×W×3, if it is a valid one of this video."""
        frame = np.ascontiguousarray(frame)
        if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,), (4,)):
            raise InputError(f"a frame must be uint8, H×W×3 or H×W, but this is {frame.dtype}, {frame.shape}")
        if not 0 < min(frame.shape[:2]) <= max(frame.shape[:2]) <= MAX_FRAME_SIDE:
            raise InputError(f"a frame's sides must be 1 to {MAX_FRAME_SIDE} pixels, not {frame.shape[:2]}")
        self._shape = self._shape or frame.shape[:2]
        if frame.shape[:2] != self._shape:
            raise InputError(f"the frame size changed from {self._shape[::-1]} to {frame.shape[1::-1]}")
        if frame.shape[2:] == (3,):
            return frame
        return cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB if frame.shape[2:] == (4,) else cv2.COLOR_GRAY2RGB)
