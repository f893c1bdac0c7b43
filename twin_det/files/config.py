"""Loading YAML configs without evaluating anything in them."""

from collections.abc import Sequence
from functools import reduce
from operator import getitem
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
            values = cfg.load_yaml_with_base(str(file), allow_unsafe=False)
            cfg.merge_from_other_cfg(type(cfg)(_like(values, cfg)))
    if len(overrides) % 2:
        raise InputError(f"settings come as KEY VALUE pairs, but got: {' '.join(overrides)}")
    for key, value in zip(overrides[::2], overrides[1::2], strict=True):
        with blame(key, "not a valid setting", *_MERGE_ERRORS):
            current = reduce(getitem, key.split("."), cfg)
            cfg.merge_from_list([key, _like(value, current)])
    return cfg


def _like(value: Any, current: Any) -> Any:
    """`value` as people type it, in the type of the setting it replaces: 1 for 1.0, or true for True."""
    if isinstance(value, dict) and isinstance(current, dict):
        return {key: _like(item, current.get(key)) for key, item in value.items()}
    if isinstance(current, bool) and isinstance(value, str):
        return value.capitalize()
    return float(value) if isinstance(current, float) and isinstance(value, int | str) else value


def merge_stored(cfg: Any, stored: dict[str, Any]) -> Any:
    """Merge the config of a weights file into `cfg`, and return it.

    Keys added since the file was written keep their defaults. Keys that `cfg` lacks are kept too, because
    Detectron2's own set differs between its versions.
    """
    cfg.set_new_allowed(True)
    cfg.merge_from_other_cfg(type(cfg)(stored))
    cfg.set_new_allowed(False)
    return cfg
