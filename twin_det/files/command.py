"""What every command does with bad input: one line, a non-zero exit and no traceback."""

import sys
from collections.abc import Callable

from .errors import InputError


def run(command: Callable[[], object]) -> None:
    """Call `command`, a Typer app for instance."""
    try:
        command()
    except (InputError, OSError) as error:
        sys.exit(error_line(error))
    except KeyboardInterrupt:
        sys.exit(130)


def error_line(error: Exception) -> str:
    return "error: " + " ".join(line.strip() for line in str(error).splitlines())
