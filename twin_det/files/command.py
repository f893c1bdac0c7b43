"""What every command does with bad input: one line, a non-zero exit and no traceback."""

import sys
from collections.abc import Callable

from .errors import InputError


def run(command: Callable[[], object]) -> None:
    """Call `command`, a Typer app for instance."""
    try:
        command()
    except (InputError, OSError) as error:
        sys.exit("error: " + " ".join(str(error).split()))
    except KeyboardInterrupt:
        sys.exit(130)
