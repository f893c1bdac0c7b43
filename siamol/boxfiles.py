"""Text files of boxes: ground truth, other trackers' results, and ships to add."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from twin_det.files.errors import InputError, blame
from twin_det.files.text import SEPARATORS, column_names, split_fields, text_lines, to_number

_NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+)?|nan)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_COLUMNS = ("frame", "x", "y", "w", "h")
_ALIASES = {"left": "x", "top": "y", "width": "w", "height": "h"}


class _Header(NamedTuple):
    line: str
    names: list[str]
    separator: str | None

    def pick(self, fields: list[str]) -> list[str]:
        """The fields of our columns. There are none if the row is too short or too long."""
        places = [self.names.index(name) for name in _COLUMNS if name in self.names]
        fits = len(fields) > max(places) and not any(fields[len(self.names) :])
        return [fields[place] for place in places] if fits else []


def read_table(path: Path) -> np.ndarray:
    """Rows of x, y, w, h, or of frame, x, y, w, h.

    Title lines are skipped. Under a header, columns are picked by name and others are left out.
    """
    header: _Header | None = None
    rows: list[list[str]] = []
    with blame(path, "not a readable text file"):
        lines = text_lines(path, strip=" ")
    for number, line in lines:
        fields = split_fields(line.strip(SEPARATORS))
        if not any(fields) or (header and line == header.line):
            continue
        if not rows and sum(bool(_NUMBER.fullmatch(field)) for field in fields) < 3:
            header = _header(path, line) or header
            continue
        widths = [len(header.names)] if header else [len(rows[0])] if rows else [4, 5]
        # The header's separator keeps empty cells and text with spaces in place, but rows may have another.
        picked = header.pick(split_fields(line, header.separator)) if header and header.separator else []
        if not picked and len(fields) not in widths:
            raise InputError(f"{path}, line {number}: has {len(fields)} columns, but expected {widths[0]}")
        fields = picked or (header.pick(fields) if header else fields)
        if not all(map(_NUMBER.fullmatch, fields)):
            raise InputError(f"{path}, line {number}: expected numbers, but got {line[:60]!r}")
        rows.append(fields)
    if not rows:
        raise InputError(f"{path}: holds no boxes")
    _check_marks(path, [field for row in rows for field in row])
    return np.array([[to_number(field) for field in row] for row in rows])


def _header(path: Path, line: str) -> _Header | None:
    """None for a title."""
    for separator in (*SEPARATORS.rstrip(), None):
        names = [_ALIASES.get(name, name) for name in column_names(line, separator)]
        if set("xywh") <= set(names):
            return _Header(line, names, separator)
    if {"x", "y"} <= set(names) or {"x2", "xmax"} & set(names):
        raise InputError(f"{path}: expected the columns x, y, w, h, but found {', '.join(names)}")
    return None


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
