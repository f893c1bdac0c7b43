"""Importing the checkpoints of foolwood/DaSiamRPN and zhanglichao/updatenet, without running them."""

from pathlib import Path

from torch import Tensor

from twin_det.files.config import merge_stored
from twin_det.files.errors import InputError, blame
from twin_det.runtime.pickles import read_pth
from twin_det.runtime.weights import is_counter, save_weights

from ..config import default_config
from ..weights import KIND
from .weights import build_network, network_config

_NAMES = {
    "featureExtract": "backbone.layers",
    "conv_cls1": "head.class_kernels",
    "conv_cls2": "head.class_search",
    "conv_r1": "head.box_kernels",
    "conv_r2": "head.box_search",
    "regress_adjust": "head.box_adjust",
    "update": "updatenet.update",
}
_SEARCH = {"SIZE": 271, "WINDOW": 0.42, "SIZE_PENALTY": 0.055, "SIZE_RATE": 0.295}


def import_official(siamrpn: Path, updatenet: Path | None, output: Path) -> None:
    """Write a weights file. Without an UpdateNet checkpoint, it tracks with linear updates."""
    state, update = _read(siamrpn), _read(updatenet) if updatenet else {}
    with blame(siamrpn, "not a DaSiamRPN checkpoint", KeyError):
        width, channels = len(state["backbone.layers.0.weight"]) // 96, len(state["head.class_search.weight"])
    model = {
        "BACKBONE": {"NAME": "build_alexnet_backbone"},
        "ALEXNET": {"WIDTH": width},
        "PIXEL_MEAN": [0.0] * 3,
        "PIXEL_STD": [1.0] * 3,
        "SIAMESE": {
            "IN_FEATURES": ["conv5"],
            "ONLINE_FEATURES": ["conv5"],
            "NECK_CHANNELS": 0,
            "HEAD": "UpChannelHead",
            "HEAD_CHANNELS": channels,
            "TEMPLATE_CELLS": 6,
            "TEMPLATE_SIZE": 127,
            "ANCHORS": [[104, 32], [88, 40], [64, 64], [40, 80], [32, 96]],
            "STRETCH": 0.0,
        },
    }
    cfg = merge_stored(default_config(), {"MODEL": model, "INPUT": {"FORMAT": "BGR"}})
    merged = {key: value for key, value in build_network(cfg).state_dict().items() if not is_counter(key)}
    for key, blank in merged.items():
        path, found = (updatenet, update) if key.startswith("updatenet") else (siamrpn, state)
        if path and getattr(found.get(key), "shape", None) != blank.shape:
            raise InputError(
                f"{path}: has no tensor of shape {list(blank.shape)} for {key}; "
                "the official UpdateNet files fit the BIG model alone"
            )
        merged[key] = found.get(key, blank)
    settings = {"SEARCH": _SEARCH, "TEMPLATE": {"UPDATE": "updatenet" if updatenet else "linear"}}
    save_weights(output, merged, network_config(cfg) | {"SIAMOL": settings}, KIND)


def _read(path: Path) -> dict[str, Tensor]:
    """A checkpoint's tensors, under our names."""
    data = read_pth(path)
    with blame(path, "not a PyTorch checkpoint", AttributeError):
        items = data.get("state_dict", data).items()
        parts = [(key.removeprefix("module.").partition("."), value) for key, value in items]
    return {f"{_NAMES.get(top, top)}.{rest}": value for (top, _, rest), value in parts}
