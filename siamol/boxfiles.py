"""Text files of boxes: ground truth, other trackers' results, and ships to add."""

import re
from pathlib import Path

import numpy as np

from twin_det.files.errors import InputError, blame
from twin_det.files.text import text_lines

_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_ALIASES = {"left": "x", "top": "y", "width": "w", "height": "h"}


def split_fields(line: str) -> list[str]:
    """Commas separate the fields, unless something else does: then they are decimal marks."""
    line = line.replace("\N{MINUS SIGN}", "-").strip("()[] \t")
    if '"' in line:
        return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s",;|]+)', line)]
    fields = re.split(r"\s*,\s+|\s+,|[\s;|]+", line)
    return fields if len(fields) > 3 else re.split(r"[\s,;|]+", line)


def to_number(field: str) -> float:
    return float(field.replace(",", "."))


def read_table(path: Path) -> np.ndarray:
    """Rows of x, y, w, h, or of frame, x, y, w, h.

    Title lines are skipped. Under a header, columns are picked by name and others are left out.
    """
    names: list[str] = []
    rows: list[list[str]] = []
    with blame(path, "not a readable text file"):
        lines = text_lines(path)
    for number, line in lines:
        fields = split_fields(line)
        if not rows and sum(bool(_NUMBER.fullmatch(field)) for field in fields) < 3:
            names = _header(path, fields) or names
            continue
        if names and len(fields) == len(names):
            fields = [fields[names.index(name)] for name in ("frame", *"xywh") if name in names]
        elif names or len(fields) not in ([len(rows[0])] if rows else [4, 5]):
            expected = len(names or (rows[0] if rows else "xywh"))
            raise InputError(f"{path}, line {number}: has {len(fields)} columns, but expected {expected}")
        if not all(map(_NUMBER.fullmatch, fields)):
            raise InputError(f"{path}, line {number}: expected numbers, but got {line[:60]!r}")
        rows.append(fields)
    if not rows:
        raise InputError(f"{path}: holds no boxes")
    _check_marks(path, [field for row in rows for field in row])
    return np.array([[to_number(field) for field in row] for row in rows])


def _header(path: Path, fields: list[str]) -> list[str]:
    names = [_ALIASES.get(field.lower(), field.lower()) for field in fields]
    if set("xywh") <= set(names):
        return names
    if {"x", "y"} <= set(names) or {"x2", "xmax"} & set(names):
        raise InputError(f"{path}: expected the columns x, y, w, h, but found {', '.join(names)}")
    return []


def _check_marks(path: Path, fields: list[str]) -> None:
    commas = [field for field in fields if "," in field]
    if commas and (any("." in field for field in fields) or all(map(_THOUSANDS.fullmatch, commas))):
        raise InputError(f"{path}: cannot tell decimals from thousands, as in {commas[0]}; group no digits")


def read_boxes(path: Path) -> np.ndarray:
    """One corner box for each frame, as the file has it."""
    rows = read_table(path)
    if rows.shape[1] == 5 and (np.diff(rows[:, 0]) != 1).any():
        raise InputError(f"{path}: has 5 columns, but the first does not count the frames one by one")
    return rows[:, -4:]
