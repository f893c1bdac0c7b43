"""A weights file, running on windows of a scene."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..detections import Found, record
from ..files.errors import InputError, blame
from ..rasters.scenes import Greys
from ..runtime.boxes import VOTING_SCORE, iou, suppress, vote
from ..runtime.compiled import Network, in_batches, stored_graph, stored_or_compiled
from ..runtime.device import device_name
from ..runtime.weights import read_config
from ..weights import GRAPH, KIND, SCOUT, calibrates_pictures, is_camera, learns_hulls, weights_path
from .scouting import Scout

_BATCH_PIXELS = {"cpu": 2**17, "cuda": 2**23}  # the CPU is fastest while a batch stays in its cache
_LOWEST_SCORE = 0.001  # below this every anchor is a detection


class ShipNetwork:
    def __init__(self, weights: Path | str | None, device: str | None, quantised: bool, callers: int) -> None:
        self._path = path = weights_path(weights)
        config = read_config(path, KIND)
        with blame(path, "has an incomplete config", KeyError, TypeError):
            self.classes: list[str] = config["MODEL"]["CLASS_NAMES"]
            self.default_threshold: float = config["TEST"]["THRESHOLD"]
            self._overlap: float = config["MODEL"]["RETINANET"]["NMS_THRESH_TEST"]
            self._vote_overlap: float = config["MODEL"]["TWIN"].get("VOTE_OVERLAP", 0.0)
            self.knows_hulls = learns_hulls(config)
            self.greys = Greys(calibrates_pictures(config), config["INPUT"]["SAR"].get("WIDE_RANGE", False))
            # For a camera's weights, the long sides at which a picture is looked at.
            self.looks: list[int] = config["INPUT"]["CAMERA"]["LOOKS"] if is_camera(config) else []
            self._format: str = config["INPUT"]["FORMAT"]
            self._sides: tuple[int, int] = config["INPUT"]["MIN_SIZE_TEST"], config["INPUT"]["MAX_SIZE_TEST"]
        self.grey = self._format == "L"
        device = device_name(device)
        self._batch_pixels = _BATCH_PIXELS[device.partition(":")[0]]

        def compile_it() -> Network:
            from ..deploy import compile_weights

            return compile_weights(path, device, half=quantised)

        self._run = stored_or_compiled(path, GRAPH if quantised else None, device, compile_it, callers)
        scout = stored_graph(path, SCOUT if quantised else None, device, callers)
        self.scout = Scout(scout, self.default_threshold) if scout else None

    def picture_zoom(self, width: int, height: int) -> float:
        """A model that was evaluated on resized chips gets them so. Larger pictures keep their scale."""
        short, long = self._sides
        if not short or max(width, height) > 2 * long:
            return 1.0
        return min(short / min(width, height), long / max(width, height))

    def find(self, windows: Sequence[np.ndarray], threshold: float) -> list[Found]:
        """Each window's ships. Equal sizes share a batch.

        Windows are grey, or RGB for a model that sees colour.
        """
        outputs = in_batches(self._run, list(map(self._channels, windows)), self._batch_pixels)
        least = max(threshold, _LOWEST_SCORE)
        found = {number: self._ships(scores, boxes, least) for number, (scores, boxes) in outputs}
        return [found[number] for number in range(len(windows))]

    def _ships(self, scores: np.ndarray, boxes: np.ndarray, threshold: float) -> Found:
        best = scores.max(1)
        if np.isnan(best).any():
            raise InputError(f"{self._path}: gives scores that are not numbers; these weights are broken")
        likely = np.flatnonzero(best >= min(threshold, VOTING_SCORE))
        scores, boxes = scores[likely], boxes[likely]
        boxes, hulls = np.hsplit(boxes, [boxes.shape[1] - 4 * self.knows_hulls])
        twin = boxes.shape[1] > 4
        apart = 1 - iou(boxes[:, 4:8], boxes[:, 8:]) if twin else np.full(len(boxes), np.nan)
        values = np.column_stack([boxes[:, :4], apart, hulls])
        anchors = np.flatnonzero(scores.max(1) >= threshold)
        anchors = anchors[suppress(values[anchors], scores[anchors].max(1), self._overlap)]
        classes = scores[anchors].argmax(1)  # a ship is reported once, as its likeliest class
        values = vote(values[anchors], classes, scores, values, self._vote_overlap)
        box, score = values[:, :4], scores[anchors, classes]
        found = record(len(box), box=box, score=score, label=classes, uncertainty=values[:, 4])
        if self.knows_hulls:
            length, width, cosine, sine = values[:, 5:].T
            turn = np.arctan2(sine, cosine) / 2
            found["axis"] = (length * [np.cos(turn), np.sin(turn)]).T
            found["beam"] = (np.minimum(width, length) * [-np.sin(turn), np.cos(turn)]).T
        return found

    def _channels(self, window: np.ndarray) -> np.ndarray:
        if window.ndim == 2:
            return np.broadcast_to(window, (1 if self.grey else 3, *window.shape))
        return (window if self._format == "RGB" else window[..., ::-1]).transpose(2, 0, 1)
