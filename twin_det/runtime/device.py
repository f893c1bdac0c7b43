"""Choosing where a network runs."""

import ctypes
import os
import re
from typing import TYPE_CHECKING

from ..files.errors import InputError

if TYPE_CHECKING:
    import torch


def device_name(name: object = None) -> str:
    """The named device; with no name or "auto", CUDA where there is one and the CPU elsewhere."""
    name = str(name or "auto").lower()
    if name == "auto":
        return "cuda" if _cuda_devices() else "cpu"
    if not (match := re.fullmatch(r"cpu|cuda(?::(\d+))?", name)):
        raise InputError(f"device {name!r}: expected cpu, cuda or cuda:N")
    if name != "cpu" and int(match[1] or 0) >= _cuda_devices():
        raise InputError(f"device {name!r}: PyTorch sees {_cuda_devices()} CUDA devices; use cpu")
    return name


def _cuda_devices() -> int:
    try:  # With no driver there is no need to wait for torch.
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def fast_half_precision(device: "torch.device") -> "torch.dtype | None":
    """The 16-bit type that trains faster than float32 on `device`, if it has one."""
    import torch

    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None
