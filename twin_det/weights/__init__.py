"""The shipped detectors, and the names used inside a detector's weights file."""

from pathlib import Path
from typing import Any

from ..files.errors import InputError

SHIPPED = Path(__file__).with_name("twin_lite_ssdd.safetensors")
CAMERA = Path(__file__).with_name("twin_lite_camera.safetensors")
KIND = "twin_det"
GRAPH, SCOUT = "dense_int8", "scout_int8"


def weights_path(name: Path | str | None) -> Path:
    """The shipped weights that "radar" or "camera" names, unless a file has that name."""
    if name and Path(name).is_file():
        return Path(name)
    return {"radar": SHIPPED, "camera": CAMERA}.get(str(name or "radar").lower()) or Path(str(name))


def is_camera(config: dict[str, Any]) -> bool:
    sensor = str(config["INPUT"].get("SENSOR", "radar")).lower()
    if sensor not in ("radar", "camera"):
        raise InputError(f"INPUT.SENSOR is {sensor!r}; expected radar or camera")
    return sensor == "camera"


def calibrates_pictures(config: dict[str, Any]) -> bool:
    """Weights from before that key learned pictures as they were, which on SSDD is as good as calibrated."""
    return bool(config["INPUT"]["SAR"].get("CALIBRATE_PICTURES", config["DATASETS"]["TRAIN"] == ["ssdd_fit"]))


def learns_hulls(config: dict[str, Any]) -> bool:
    model = config["MODEL"]
    return bool(model["TWIN"].get("HULL_WEIGHT")) and model["META_ARCHITECTURE"] != "RetinaNet"
