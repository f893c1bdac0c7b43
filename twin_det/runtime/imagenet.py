"""ImageNet ResNets from the Hugging Face hub, under Detectron2's parameter names.

They expect RGB input, torchvision's pixel statistics and `STRIDE_IN_1X1: False`.
"""

import os
import re
from typing import Any

import torch
from detectron2.utils.file_io import PathHandler, PathManager
from platformdirs import user_cache_path
from safetensors.torch import load_file
from torch import Tensor

from ..files.errors import blame
from ..files.outputs import atomic_output
from .weights import is_counter

PIXEL_MEAN = (123.675, 116.28, 103.53)
PIXEL_STD = (58.395, 57.12, 57.375)

_RENAMES = (
    (r"^(conv1|bn1)", r"stem.\1"),
    (r"^layer(\d)", lambda match: f"res{int(match[1]) + 1}"),
    (r"bn(\d)", r"conv\1.norm"),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.norm"),
)


def is_hub_name(name: str) -> bool:
    return name.startswith("timm/") and not os.path.exists(name)


def imagenet_resnet(name: str) -> dict[str, Tensor]:
    """The weights of a timm ResNet such as `timm/resnet18.tv_in1k`, downloaded once and then cached."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with blame(name, "could not download these weights from huggingface.co", Exception):
        cached = try_to_load_from_cache(name, "model.safetensors")
        path = cached if isinstance(cached, str) else hf_hub_download(name, "model.safetensors")
    return rename_resnet(load_file(path))


def rename_resnet(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """From torchvision's names to Detectron2's, without the classifier."""
    renamed = {}
    for key, value in state.items():
        if not key.startswith("fc."):
            for pattern, replacement in _RENAMES:
                key = re.sub(pattern, replacement, key)
            renamed[key] = value
    return renamed


class _HubHandler(PathHandler):
    """Gives Detectron2's own checkpointer a `timm/...` ResNet, as a file of the kind that it reads."""

    def _get_supported_prefixes(self) -> list[str]:
        return ["timm/resnet", "timm/resnext"]

    def _get_local_path(self, path: str, **kwargs: Any) -> str:
        if not is_hub_name(path):
            return path
        converted = user_cache_path("shipwatch") / f"{re.sub(r'[^a-zA-Z0-9.]', '_', path)}.pth"
        if not converted.exists():
            state = {name: value for name, value in imagenet_resnet(path).items() if not is_counter(name)}
            with atomic_output(converted) as scratch:
                torch.save({"model": state, "matching_heuristics": True}, scratch)
        return str(converted)


PathManager.register_handler(_HubHandler())
