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


def fast_half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that is faster than float32 on `device`, if it has one."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None
