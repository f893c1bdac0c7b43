"""Tables of numbers as people save them: headers, totals and decimal marks."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .text import SEPARATORS, split_fields

_UNIT = re.compile(r"[\W_]+(m|metres|meters|px|pixels|deg|degrees|dd|wgs ?84)?\W*$")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|average|mean)\W*", re.IGNORECASE)


class Header(NamedTuple):
    line: str
    names: list[str]  # in lower case, without units, and ours in place of their other spellings
    separator: str | None


def read_header(line: str, needed: Collection[str], spellings: Mapping[str, str]) -> Header | None:
    """The line as a header, if some separator parts it into names that include the `needed` ones."""
    for separator in (*SEPARATORS.rstrip(), None):
        names = column_names(line, separator)
        names = [name if spellings.get(name) in names else spellings.get(name, name) for name in names]
        if set(needed) <= set(names):
            return Header(line, names, separator)
    return None


def column_names(line: str, separator: str | None = None) -> list[str]:
    return [_UNIT.sub("", name.lower()) for name in split_fields(line, separator)]


def is_summary(line: str, header: Header | None) -> bool:
    """Whether a row is a spreadsheet's totals, by a cell that says so."""
    return any(map(_SUMMARY.fullmatch, split_fields(line, header.separator if header else None)))


def check_decimal_marks(path: Path, fields: Iterable[str]) -> None:
    """Refuse numbers in which a comma may group thousands as well as mark decimals."""
    fields = list(fields)
    commas = [field for field in fields if "," in field]
    if commas and (any("." in field for field in fields) or all(map(_THOUSANDS.fullmatch, commas))):
        raise InputError(
            f"{path}: {commas[0]} is ambiguous: cannot tell decimals from thousands; group no digits"
        )
