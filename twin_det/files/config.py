"""Loading YAML configs without evaluating anything in them."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import yaml

from .errors import InputError, blame

_MERGE_ERRORS = (yaml.YAMLError, KeyError, AssertionError, AttributeError, TypeError, RecursionError)


def find_config(name: Path | str) -> Path:
    """The file of that name or else the project's config, by its path under `configs` or its name alone."""
    if Path(name).is_file():
        return Path(name)
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.with_name("configs")
    files = {file.relative_to(folder).with_suffix("").as_posix(): file for file in folder.rglob("*.yaml")}
    files |= {file.stem: file for file in files.values()}
    wanted = Path(name).as_posix().removeprefix("configs/").removesuffix(".yaml")
    if wanted not in files:
        close = ", ".join(get_close_matches(wanted, files))
        raise InputError(f"{name}: no such config file" + (f"; ours include {close}" if close else ""))
    return files[wanted]


def merge_config(cfg: Any, file: Path | str | None = None, overrides: Sequence[str] = ()) -> Any:
    """Merge a YAML file (with `_BASE_`), then KEY VALUE pairs, into a Detectron2 `CfgNode`; return it."""
    if file is not None:
        file = find_config(file)
        with blame(file, "not a valid config", *_MERGE_ERRORS):
            for values in _layers(file):
                cfg.merge_from_other_cfg(type(cfg)(_like(values, cfg)))
    if len(overrides) % 2:
        raise InputError(f"settings come as KEY VALUE pairs, but got: {' '.join(overrides)}")
    for key, value in zip(overrides[::2], overrides[1::2], strict=True):
        with blame(key, "not a valid setting", *_MERGE_ERRORS):
            current = reduce(getitem, key.upper().split("."), cfg)
            cfg.merge_from_list([key.upper(), _like(value, current)])
    return cfg


def _layers(file: Path) -> Iterator[dict[str, Any]]:
    """Each `_BASE_`'s values, then the file's. Detectron2's reader would download a base that is a URL."""
    if not isinstance(written := yaml.safe_load(file.read_bytes()), dict):
        raise InputError(f"{file}: holds no KEY: VALUE settings")
    values = {key.upper(): value for key, value in written.items()}
    bases = values.pop("_BASE_", [])
    for base in [bases] if isinstance(bases, str) else bases:
        beside = file.parent / Path(base.replace("\\", "/")).expanduser()
        yield from _layers(beside if beside.is_file() and beside != file else find_config(base))
    yield values


def _like(value: Any, current: Any, name: str = "it") -> Any:
    """`value` as people type it, in the type of the setting it replaces: 1 for 1.0, or true for True."""
    if isinstance(value, dict | None) and isinstance(current, dict):
        return {
            key.upper(): _like(item, current.get(key.upper()), key) for key, item in (value or {}).items()
        }
    if value in (None, "None") and current is not None:
        raise ValueError(f"{name} has no value")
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
