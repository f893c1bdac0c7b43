"""Text files as people save them."""

from pathlib import Path

from .errors import InputError


def text_lines(path: Path, strip: str = " \t,;") -> list[tuple[int, str]]:
    """The numbered lines of a text file, without blank ones, # comments and `strip` at their ends."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    stripped = (line.strip(strip) for line in lines)
    return [(n, line) for n, line in enumerate(stripped, 1) if line and not line.startswith("#")]
