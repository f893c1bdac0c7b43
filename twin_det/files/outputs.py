"""Outputs appear whole or not at all, and never replace an input."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


def check_output(path: Path, inputs: Iterable[Path | str] = ()) -> None:
    """Refuse, before any work is done, an output file that cannot or must not be written."""
    check_outputs([path], inputs)


def check_outputs(paths: Iterable[Path], inputs: Iterable[Path | str]) -> None:
    read = {_identity(source) for source in inputs if os.path.exists(source)}
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path}: is a folder; give a file name")
        if path.exists() and _identity(path) in read:
            raise InputError(f"{path}: is also an input; choose another output")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"{path}: cannot write in {folder}")


def _identity(path: Path | str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names `path` in a failure that names no file, as that of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same file name, which replaces `path` if the block succeeds."""
    name, path = path, path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(name), tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    with atomic_output(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
