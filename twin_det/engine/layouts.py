"""The settings that must agree with a weights file, whatever a config says."""

from pathlib import Path
from typing import Any

from detectron2.config import CfgNode

from ..config import load_config
from ..data.outlines import outline_of
from ..files.config import merge_stored
from ..files.labels.records import Record
from ..runtime.weights import read_config
from ..weights import KIND


def is_ours(weights: Path | str) -> bool:
    return Path(weights).suffix.lower() == ".safetensors"


def keep_layout(cfg: CfgNode, stored: dict[str, Any]) -> None:
    """To resume or evaluate weights, which mean nothing with other anchors, layers or greys."""
    then = merge_stored(load_config(), stored)
    merge_stored(cfg.MODEL, {"ANCHOR_GENERATOR": stored["MODEL"]["ANCHOR_GENERATOR"]})
    cfg.MODEL.FPN.NORM, cfg.MODEL.FPN.CONTEXT_CHANNELS = then.MODEL.FPN.NORM, then.MODEL.FPN.CONTEXT_CHANNELS
    cfg.MODEL.RESNETS.MIDDLE_CHANNELS = then.MODEL.RESNETS.MIDDLE_CHANNELS
    cfg.INPUT.SAR.WIDE_RANGE = then.INPUT.SAR.WIDE_RANGE
    if not (cfg.MODEL.TWIN.HULL_WEIGHT and then.MODEL.TWIN.HULL_WEIGHT):
        cfg.MODEL.TWIN.HULL_WEIGHT = then.MODEL.TWIN.HULL_WEIGHT


def set_new_layout(cfg: CfgNode, records: list[Record]) -> None:
    """A new run keeps its starting weights' additions, and learns hulls only from outlines."""
    twin = cfg.MODEL.TWIN
    if is_ours(cfg.MODEL.WEIGHTS):
        then = merge_stored(load_config(), read_config(cfg.MODEL.WEIGHTS, KIND))
        cfg.MODEL.FPN.CONTEXT_CHANNELS = cfg.MODEL.FPN.CONTEXT_CHANNELS or then.MODEL.FPN.CONTEXT_CHANNELS
        resnets = cfg.MODEL.RESNETS
        resnets.MIDDLE_CHANNELS = resnets.MIDDLE_CHANNELS or then.MODEL.RESNETS.MIDDLE_CHANNELS
        cfg.INPUT.SAR.WIDE_RANGE |= then.INPUT.SAR.WIDE_RANGE
        if twin.ASSIGNMENT.lower() == "aligned":
            twin.HULL_WEIGHT = twin.HULL_WEIGHT or then.MODEL.TWIN.HULL_WEIGHT
    if twin.HULL_WEIGHT and not any(map(_has_outlines, records)):
        twin.HULL_WEIGHT = 0.0


def _has_outlines(record: Record) -> bool:
    return "render" in record or any(outline_of(item) is not None for item in record["annotations"])
