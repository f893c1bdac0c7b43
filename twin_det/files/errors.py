"""The one error that commands report in a line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something the user gave us is wrong. The message names the file or value, and the cause."""


@contextmanager
def blame(source: object, what: str, *kinds: type[BaseException]) -> Iterator[None]:
    """Turn a library's failure to read `source` into an `InputError` that names it."""
    failures: tuple[type[BaseException], ...] = (OSError, ValueError, *kinds)
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{source}: {error.strerror or 'no such file'}") from error
    except failures as error:
        detail = f"no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{source}: {what} ({detail})") from error
