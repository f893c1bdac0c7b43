"""Many inputs, with a progress bar."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from ..files.command import error_line
from ..files.errors import InputError
from .detector import ShipDetector
from .ships import Detections


def detect_all(detector: ShipDetector, sources: Sequence[Path]) -> list[Detections]:
    """The results of the inputs that can be read. Each of the others gets a line on stderr."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    results = []
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=len(sources))

        def show(done: int, share: float) -> None:
            bar.update(task, completed=done + share)

        for done, source in enumerate(sources):
            bar.update(task, description=source.name[-40:], completed=done)
            try:
                result = detector.detect(source, partial(show, done))
            except InputError as error:
                console.print(error_line(error))
                continue
            if result.masked > 0.99:
                console.print(
                    f"{source}: {result.masked:.0%} of it is land or outside the area of interest; "
                    "--no-land-mask searches lakes and rivers"
                )
            results.append(result)
    return results
