"""Text files of boxes: ground truth, other trackers' results, and ships to add."""

import re
from pathlib import Path

import numpy as np

from twin_det.files.errors import InputError, blame
from twin_det.files.tables import Header, check_decimal_marks, column_names, is_summary, read_header
from twin_det.files.text import SEPARATORS, split_fields, text_lines, to_number

_NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+)?|nan)", re.IGNORECASE)
_COLUMNS = ("frame", "x", "y", "w", "h")
_ALIASES = {"left": "x", "top": "y", "width": "w", "height": "h"}


def _pick(header: Header, fields: list[str]) -> list[str]:
    """The fields of our columns. There are none if the row is too short or too long."""
    places = [header.names.index(name) for name in _COLUMNS if name in header.names]
    fits = len(fields) > max(places) and not any(fields[len(header.names) :])
    return [fields[place] for place in places] if fits else []


def read_table(path: Path) -> np.ndarray:
    """Rows of x, y, w, h, or of frame, x, y, w, h.

    Title lines and totals are skipped. Under a header, columns are picked by name and others are left out.
    """
    header: Header | None = None
    rows: list[list[str]] = []
    with blame(path, "not a readable text file"):
        lines = text_lines(path, strip=" ")
    for number, line in lines:
        fields = split_fields(line.strip(SEPARATORS))
        if not any(fields) or (header and line == header.line) or (rows and is_summary(line, header)):
            continue
        if not rows and sum(bool(_NUMBER.fullmatch(field)) for field in fields) < 3:
            header = _header(path, line) or header
            continue
        widths = [len(header.names)] if header else [len(rows[0])] if rows else [4, 5]
        # The header's separator keeps empty cells and text with spaces in place, but rows may have another.
        picked = _pick(header, split_fields(line, header.separator)) if header and header.separator else []
        if not picked and len(fields) not in widths:
            raise InputError(f"{path}, line {number}: has {len(fields)} columns, but expected {widths[0]}")
        fields = picked or (_pick(header, fields) if header else fields)
        if not all(map(_NUMBER.fullmatch, fields)):
            raise InputError(f"{path}, line {number}: expected numbers, but got {line[:60]!r}")
        rows.append(fields)
    if not rows:
        raise InputError(f"{path}: holds no boxes")
    check_decimal_marks(path, [field for row in rows for field in row])
    return np.array([[to_number(field) for field in row] for row in rows])


def _header(path: Path, line: str) -> Header | None:
    """None for a title."""
    if header := read_header(line, "xywh", _ALIASES):
        return header
    names = [_ALIASES.get(name, name) for name in column_names(line)]
    if {"x", "y"} <= set(names) or {"x2", "xmax"} & set(names):
        raise InputError(f"{path}: expected the columns x, y, w, h, but found {', '.join(names)}")
    return None


def read_boxes(path: Path) -> np.ndarray:
    """One corner box for each frame, as the file has it."""
    rows = read_table(path)
    if rows.shape[1] == 5 and (np.diff(rows[:, 0]) != 1).any():
        raise InputError(f"{path}: has 5 columns, but the first does not count the frames one by one")
    return rows[:, -4:]
