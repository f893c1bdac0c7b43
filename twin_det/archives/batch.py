"""Many inputs, with a progress bar."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from ..context.explain import make_ids_unique
from ..context.fixed import mark_fixed
from ..detections import Detections
from ..detector import ShipDetector
from ..files.command import error_line
from ..files.errors import InputError
from ..rasters.products import Source
from .attempts import Outcome, attempt
from .cluster import on_cluster
from .journal import Journal

_THREADS = min(cv2.getNumberOfCPUs(), 8)


def detect_all(
    settings: Mapping[str, Any],
    sources: Sequence[Source],
    output: Path | None,
    cluster: str | None = None,
    failures: list[str] | None = None,
) -> list[Detections]:
    """The results, in order, of the inputs that can be read. Each of the others gets a line on stderr.

    `settings` are `ShipDetector`'s arguments, and `cluster` is the address of Ray. Those lines are added to
    `failures` too. A run can go on from a journal beside its `output`.
    """
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    journal = Journal(output, sources, settings) if output and len(sources) > 1 else None
    results = dict(journal.finished) if journal else {}
    if results:
        console.print(f"{len(results)} inputs were finished by an earlier run")
    waiting = [source for source in sources if str(source) not in results]
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, done = bar.add_task("Searching", total=len(waiting)), 0
        for outcome in _outcomes(
            settings, waiting, cluster, lambda share: bar.update(task, completed=done + share)
        ):
            bar.update(task, completed=(done := done + 1))
            if isinstance(outcome, InputError):
                console.print(error_line(outcome))
                if failures is not None:
                    failures.append(error_line(outcome).removeprefix("error: "))
                continue
            results[outcome.source] = outcome
            if journal:
                journal.add(outcome)
    ordered = [results[name] for name in map(str, sources) if name in results]
    make_ids_unique(ordered)
    mark_fixed(ordered)
    for result in ordered:
        for note in result.notes:
            console.print(f"{result.source}: {note}")
        if result.masked:
            share = f"{result.masked:.0%}" if result.masked >= 0.01 else "under 1%"
            console.print(
                f"{result.source}: {share} of it was not searched, as land or outside the area of interest"
            )
    return ordered


def _outcomes(
    settings: Mapping[str, Any],
    sources: Sequence[Source],
    cluster: str | None,
    progress: Callable[[float], None],
) -> Iterator[Outcome]:
    if not sources:
        return
    if cluster:
        # A bad setting is reported once, and not by each worker.
        ShipDetector(**{**settings, "device": "cpu"})
        yield from on_cluster(cluster, settings, sources)
    elif len(sources) >= 8 * _THREADS and all(map(_is_chip, sources)):
        with ThreadPoolExecutor(_THREADS) as pool:  # one chip is too small to keep several cores busy
            yield from pool.map(partial(attempt, ShipDetector(**settings, callers=_THREADS)), sources)
    else:
        detector = ShipDetector(**settings)
        yield from (attempt(detector, source, progress) for source in sources)


def _is_chip(path: Source) -> bool:
    return (
        isinstance(path, Path)
        and path.suffix.lower() in (".jpg", ".jpeg", ".png", ".bmp")
        and path.is_file()
        and path.stat().st_size < 2**21
    )
