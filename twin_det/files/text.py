"""Text files as people save them."""

import csv
import re
from pathlib import Path

from .errors import InputError

SEPARATORS = ",;\t| "
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's error, such as #DIV/0!


def text_lines(path: Path, strip: str = " \t,;") -> list[tuple[int, str]]:
    """The numbered lines of a text file, without blank ones, # comments and `strip` at their ends."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    stripped = (line.strip(strip) for line in lines)
    return [(n, line) for n, line in enumerate(stripped, 1) if line and not _COMMENT.match(line)]


def split_fields(line: str, separator: str | None = None) -> list[str]:
    """A line's fields. Empty ones are kept only if the `separator` is known, from a header for instance.

    Otherwise commas separate them, unless something else makes four or more: then they are decimal marks.
    """
    if separator:
        return [
            field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    line = line.strip("()[] \t")
    if '"' in line:
        fields = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s",;|]+)', line)]
        return split_fields(fields[0]) if len(fields) == 1 else fields
    fields = re.split(r"\s*,\s+|\s+,|,?[\s;|]+", line)
    return fields if len(fields) > 3 else re.split(r"[\s,;|]+", line)


def as_text(cell: str, prefix: str = "'") -> str:
    """A CSV cell that a spreadsheet will not take for a formula."""
    return prefix + cell if cell.startswith(tuple("=+-@\t\r")) else cell


def to_number(field: str) -> float:
    """A field's value. A comma in it is a decimal mark."""
    return float(field.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
