"""Reading other projects' `.pth` and `.pkl` files as plain numbers and arrays, without running their code."""

import codecs
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..files.errors import blame

_NUMPY = {
    "_reconstruct": np.empty(0).__reduce__()[0],
    "_frombuffer": np.empty(1).__reduce_ex__(5)[0],
    "scalar": np.float64(0).__reduce__()[0],
    "ndarray": np.ndarray,
    "dtype": np.dtype,
}
_NUMPY_MODULES = ("numpy", "numpy.core.multiarray", "numpy._core.multiarray")  # NumPy 1 and 2 differ
_NUMBER_TYPES = {type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]}
_FAILURES = (pickle.UnpicklingError, EOFError, RuntimeError, AttributeError, KeyError, IndexError, TypeError)


def read_pth(path: Path | str) -> dict[str, Any]:
    named = [(item, f"{module}.{name}") for name, item in _NUMPY.items() for module in _NUMPY_MODULES]
    with (
        blame(path, "not a checkpoint of plain tensors", *_FAILURES),
        torch.serialization.safe_globals([*named, *_NUMBER_TYPES]),  # type: ignore[list-item]
    ):
        try:
            return dict(torch.load(path, map_location="cpu", weights_only=True))
        except pickle.UnpicklingError as error:  # PyTorch's own message advises loading it unsafely
            raise ValueError("it is damaged, or holds objects that could run code") from error


def read_pkl(path: Path | str) -> dict[str, Any]:
    with blame(path, "not a file of plain arrays", *_FAILURES), open(path, "rb") as file:
        return dict(_ArrayReader(file, encoding="latin1").load())


class _ArrayReader(pickle.Unpickler):
    """Reads the model zoo's dictionaries of arrays, and refuses every other object."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "numpy": _NUMPY,
            "collections": {"OrderedDict": OrderedDict},
            "_codecs": {"encode": codecs.encode},
        }
        if not (found := allowed.get(module.partition(".")[0], {}).get(name)):  # type: ignore[attr-defined]
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return found
