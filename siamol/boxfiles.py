"""Text files of boxes: ground truth, other trackers' results, and ships to add."""

import re
from pathlib import Path

import numpy as np

from twin_det.files.errors import InputError, blame
from twin_det.files.text import text_lines

_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan)", re.IGNORECASE)


def split_fields(line: str) -> list[str]:
    """Commas separate the fields, unless something else does: then they are decimal marks."""
    line = line.replace("\N{MINUS SIGN}", "-").strip("()[] \t")
    if '"' in line:
        line = ";".join(quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s",;|]+)', line))
    fields = re.split(r"\s*,\s+|\s+,|[\s;|]+", line)
    return [field.replace(",", ".") for field in fields] if len(fields) > 3 else re.split(r"[\s,;|]+", line)


def read_table(path: Path) -> tuple[list[str], np.ndarray]:
    """The lower-case column names, if there are any, and the rows of numbers. Title lines are skipped."""
    names: list[str] = []
    rows: list[list[float]] = []
    with blame(path, "not a readable text file"):
        lines = text_lines(path)
    for number, line in lines:
        fields = split_fields(line)
        if all(_NUMBER.fullmatch(field) for field in fields) and len(fields) >= 4:
            if rows and len(fields) != len(rows[0]):
                raise InputError(
                    f"{path}, line {number}: has {len(fields)} numbers after rows of {len(rows[0])}"
                )
            rows.append([float(field) for field in fields])
        elif rows or _NUMBER.fullmatch(fields[0]):
            raise InputError(
                f"{path}, line {number}: expected numbers such as x,y,w,h, but got {line[:60]!r}"
            )
        else:
            names = [field.lower() for field in fields]
    if not rows:
        raise InputError(f"{path}: holds no boxes")
    return (names if len(names) == len(rows[0]) else []), np.array(rows)


def box_columns(path: Path, names: list[str], rows: np.ndarray) -> np.ndarray:
    """The x, y, w, h of a table: by name where its columns have names, and otherwise in that order."""
    aliases = {"left": "x", "top": "y", "width": "w", "height": "h"}
    names = [aliases.get(name, name) for name in names]
    if set("xywh") <= set(names):
        return rows[:, [names.index(name) for name in "xywh"]]
    if rows.shape[1] != 4 or {"x2", "xmax", "right"} & set(names):
        found = ", ".join(names) or f"{rows.shape[1]} columns"
        raise InputError(f"{path}: expected the columns x, y, w, h, but found {found}")
    return rows


def read_boxes(path: Path) -> np.ndarray:
    """One corner box for each frame, as the file has it."""
    return box_columns(path, *read_table(path))
