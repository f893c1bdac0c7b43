"""What every command does with bad input: one line, a non-zero exit, no traceback and no password."""

import sys

import typer

from .addresses import without_secrets
from .errors import InputError


def run(app: typer.Typer) -> None:
    typed = " ".join(sys.argv[1:])
    try:
        # Left to itself, Typer quotes an argument that it cannot place.
        sys.exit(app(standalone_mode=without_secrets(typed, sys.argv[1:]) == typed) or 0)
    except (InputError, OSError) as error:
        sys.exit(error_line(error))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer exports no base class of its usage errors
            raise
        sys.exit(error_line(error.format_message()))


def error_line(error: object) -> str:
    lines = without_secrets(str(error), sys.argv[1:]).splitlines()
    return "error: " + " ".join(line.strip() for line in lines)


def single(command: object, **settings: object) -> typer.Typer:
    """An app of one command."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(context_settings=settings)(command)  # type: ignore[type-var]
    return app
