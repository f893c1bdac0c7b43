"""Loading YAML configs without evaluating anything in them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from .errors import InputError, blame

_MERGE_ERRORS = (yaml.YAMLError, KeyError, AssertionError, AttributeError, TypeError, RecursionError)


def merge_config(cfg: Any, file: Path | str | None = None, overrides: Sequence[str] = ()) -> Any:
    """Merge a YAML file (with `_BASE_`), then KEY VALUE pairs, into a Detectron2 `CfgNode`; return it."""
    if file is not None:
        if not Path(file).is_file():
            raise InputError(f"{file}: no such config file")
        with blame(file, "not a valid config", *_MERGE_ERRORS):
            cfg.merge_from_other_cfg(type(cfg)(cfg.load_yaml_with_base(str(file), allow_unsafe=False)))
    if len(overrides) % 2:
        raise InputError(f"settings come as KEY VALUE pairs, but got: {' '.join(overrides)}")
    for key, value in zip(overrides[::2], overrides[1::2], strict=True):
        with blame(key, "not a valid setting", *_MERGE_ERRORS):
            cfg.merge_from_list([key, value])
    return cfg


def merge_stored(cfg: Any, stored: dict[str, Any]) -> Any:
    """Merge the config of a weights file into `cfg`, and return it.

    Keys added since the file was written keep their defaults. Keys that `cfg` lacks are kept too, because
    Detectron2's own set differs between its versions.
    """
    cfg.set_new_allowed(True)
    cfg.merge_from_other_cfg(type(cfg)(stored))
    cfg.set_new_allowed(False)
    return cfg
