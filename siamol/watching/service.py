"""`siamol watch`, from the folder's lock to the last commit."""

import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from twin_det.files.addresses import public_name
from twin_det.files.outputs import check_output, locked

from ..video.counting import Line
from ..video.job import stop_on_signals
from ..video.live import LiveSource
from .days import Days
from .ground import Ground
from .server import Server
from .watch import Watch

if TYPE_CHECKING:
    from .auto import AutoTracker


def run_watch(
    make_tracker: Callable[[], "AutoTracker"],
    source: LiveSource,
    folder: Path,
    most_bytes: float,
    lines: Mapping[str, Line],
    ground: Ground | None,
    address: tuple[str, int] | None,
) -> None:
    """Until Ctrl-C or SIGTERM."""
    check_output(folder / "logbook.sqlite")
    stop, camera = threading.Event(), public_name(source.address)
    with stop_on_signals(stop), ExitStack() as stack:
        server = stack.enter_context(Server(*address)) if address else None
        tracker = make_tracker()
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(locked(folder / "logbook.sqlite"))
        watch = Watch(tracker, Days(folder, most_bytes), lines, ground, source.timeout, _announce)
        stack.enter_context(closing(watch.logbook))
        if server:
            stack.enter_context(server.showing(watch, camera))
        print(f"Watching {camera} into {folder}" + (f", at {server.url}" if server else ""), file=sys.stderr)
        for frame in stack.enter_context(closing(source.frames(stop, watch.wait))):
            watch.see(frame)
        watch.commit()


def _announce(row: Sequence[object]) -> None:
    _, time, kind, ship, line, direction, knots, _ = row
    parts = [ship and f"ship {ship}", kind, line, direction, knots and f"{knots} knots"]
    print(time, *filter(None, parts), flush=True)
