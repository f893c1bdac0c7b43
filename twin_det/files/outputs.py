"""Outputs appear whole or not at all, and never replace an input."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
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
        if _lock_file(path).exists():
            with locked(path):
                pass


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
def atomic_output(path: Path, complete: Callable[[], bool] = lambda: True) -> Iterator[Path]:
    """Yield a scratch path with the same file name, which replaces `path` if the block succeeds.

    It keeps the permissions of the file that it replaces. If by then it is not `complete`, it replaces none.
    """
    name, path = path, path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(name), tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, scratch)
        scratch.replace(path if complete() else beside_if_taken(path))


def beside_if_taken(path: Path) -> Path:
    """Where an incomplete result goes, so that it does not replace an earlier one."""
    return path.with_stem(f"{path.stem}.partial") if path.exists() else path


@contextmanager
def growing_output(path: Path) -> Iterator[Path]:
    """`path`, for this run alone to write in place. An earlier file stays, as `NAME.1.csv` and so on."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path):
        if (earlier := path.resolve()).is_file():
            names = (earlier.with_stem(f"{earlier.stem}.{number}") for number in count(1))
            kept = earlier.rename(next(name for name in names if not os.path.lexists(name)))
            earlier.touch(kept.stat().st_mode & 0o777)
            print(f"{path}: the earlier file is now {kept.name}", file=sys.stderr)
        yield path


def _lock_file(path: Path) -> Path:
    path = path.resolve()
    return path.with_name(f".{path.name}.lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(_lock_file(path)).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{path}: another run is writing it; choose another output") from None
    with lock:
        yield


def write_text(path: Path, text: str) -> None:
    with atomic_output(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
