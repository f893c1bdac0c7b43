"""Choosing where a network runs."""

import re

import torch

from ..files.errors import InputError


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device; with no name or "auto", CUDA where there is one and the CPU elsewhere."""
    name = str(name or "auto").lower()
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"device {name!r}: expected cpu, cuda or cuda:N")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name!r}: PyTorch sees {torch.cuda.device_count()} CUDA devices; use cpu")
    return device
