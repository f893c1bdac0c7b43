"""The shipped detector, and the names used inside a detector's weights file."""

from pathlib import Path
from typing import Any

SHIPPED = Path(__file__).with_name("twin_lite_ssdd.safetensors")
KIND = "twin_det"
GRAPH = "dense_int8"


def calibrates_pictures(config: dict[str, Any]) -> bool:
    """Weights from before that key learned pictures as they were, which on SSDD is as good as calibrated."""
    return bool(config["INPUT"]["SAR"].get("CALIBRATE_PICTURES", config["DATASETS"]["TRAIN"] == ["ssdd_fit"]))


def learns_hulls(config: dict[str, Any]) -> bool:
    model = config["MODEL"]
    return bool(model["TWIN"].get("HULL_WEIGHT")) and model["META_ARCHITECTURE"] != "RetinaNet"
