"""Where the public datasets lie."""

import os
from pathlib import Path

from ..files.errors import InputError


def find_dataset(name: str, source: str, *places: str) -> Path:
    """The first of `places` that exists under `DETECTRON2_DATASETS`."""
    root = Path(os.environ.get("DETECTRON2_DATASETS", "datasets")).expanduser()
    for place in places:
        if (root / place).exists():
            return root / place
    raise InputError(
        f"{name} not found: download it from {source} and unpack it so that {root.absolute() / places[0]} "
        "exists, or set DETECTRON2_DATASETS to the folder that holds it"
    )
