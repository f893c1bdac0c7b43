"""Tracking a source from end to end."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn

from twin_det.files.errors import InputError
from twin_det.files.outputs import atomic_output, beside_if_taken, check_output, growing_output

from ..geometry import inside_frame
from ..tracking.states import Estimate, State
from .annotated import VIDEO_SUFFIXES, video_writer
from .counting import Line
from .decoding import Frame
from .live import StreamEnded
from .sources import Frames
from .starts import MAX_SHIPS, Start, draw_starts
from .tables import TABLE_SUFFIXES, Sink, table_writer
from .timeline import PLOT_SUFFIXES, timeline_writer

if TYPE_CHECKING:
    from ..tracking.tracker import SiamOL
    from ..watching.auto import AutoTracker


@dataclass(frozen=True)
class Outputs:
    table: Path
    video: Path | None = None
    plot: Path | None = None
    lines: Sequence[Line] = ()

    def check(self, inputs: Sequence[Path]) -> None:
        kinds = (self.table, TABLE_SUFFIXES), (self.video, VIDEO_SUFFIXES), (self.plot, PLOT_SUFFIXES)
        for path, suffixes in kinds:
            if path and path.suffix.lower() not in suffixes:
                raise InputError(f"{path}: expected a name that ends in {' or '.join(suffixes)}")
            if path:
                check_output(path, inputs)

    def open(self, stack: ExitStack, live: bool, complete: Callable[[], bool]) -> list[Sink]:
        """The table and video of a live source grow in place. Other files appear at the end."""

        def place(path: Path | None, growing: bool) -> Path | None:
            return path and stack.enter_context(
                growing_output(path) if growing else atomic_output(path, complete)
            )

        table, video, plot = place(self.table, live), place(self.video, live), place(self.plot, False)
        writers = (
            table and table_writer(table),
            video and video_writer(video, self.lines, live),
            plot and timeline_writer(plot),
        )
        return [stack.enter_context(writer) for writer in writers if writer]


def follow(
    tracker: "SiamOL", frames: Iterable[Frame], starts: Sequence[Start]
) -> Iterator[tuple[Frame, dict[int, Estimate]]]:
    """Each frame with its estimates. A ship's id is its place in `starts`, from 1."""
    tracker.reset()
    waiting = dict(enumerate(starts, 1))
    ids: dict[int, int] = {}
    for frame in frames:
        estimates = {ids[ship]: found for ship, found in tracker.update_all(frame.pixels, frame.time).items()}
        for number in [number for number, start in waiting.items() if start.frame <= frame.number]:
            x, y, w, h = inside_frame(waiting.pop(number).box, frame.pixels.shape).tolist()
            ids[tracker.add(frame.pixels, (x, y, w, h))] = number
            estimates[number] = Estimate((x, y, w, h), 1.0, State.VISIBLE)
        yield frame, dict(sorted(estimates.items()))


def find(tracker: "AutoTracker", frames: Iterable[Frame]) -> Iterator[tuple[Frame, dict[int, Estimate]]]:
    tracker.reset()
    for frame in frames:
        yield frame, tracker.update_all(frame.pixels, frame.time)


def run_job(
    make_tracker: Callable[[], Any],
    open_frames: Callable[[threading.Event], Frames],
    starts: Sequence[Start] | None,
    outputs: Outputs,
    live: bool = False,
) -> int:
    """Track and write; return the number of frames.

    The tracker is a `SiamOL` with `starts`, which the user draws if there are none; or with None, an
    `AutoTracker`.

    Ctrl-C, SIGTERM and a dead stream leave valid files with the frames so far, and are then raised. Those
    files replace no earlier ones.
    """
    if starts and len(starts) > MAX_SHIPS:
        raise InputError(f"{len(starts)} ships are too many: the limit is {MAX_SHIPS}")
    # A live source is opened last, so that its first frame is fresh; a file first, so that errors come fast.
    tracker = make_tracker() if live else None
    stop, count, ending = threading.Event(), 0, None
    with closing(open_frames(stop)) as frames:
        first = next(frames)
        auto, starts = starts is None, [] if starts is None else starts or draw_starts(first.pixels)
        for start in starts:
            inside_frame(start.box, first.pixels.shape)
        tracker = tracker or make_tracker()
        with stop_on_signals(stop), ExitStack() as stack:
            sinks = outputs.open(stack, live, complete=lambda: not (ending or stop.is_set()))
            advance = stack.enter_context(_progress())
            try:
                every = chain([first], frames)
                for frame, estimates in find(tracker, every) if auto else follow(tracker, every, starts):
                    for line in outputs.lines:
                        line.observe(estimates, tracker.end_boxes if auto else None)
                    for sink in sinks:
                        sink(frame, estimates)
                    count += 1
                    advance()
                    if stop.is_set():
                        break
            except StreamEnded as error:
                ending = error
            if (
                not (live or stop.is_set())
                and (latest := max((start.frame for start in starts), default=0)) > frame.number
            ):
                raise InputError(f"a ship starts at frame {latest}, but the last frame is {frame.number}")
            if stop.is_set() and not live:
                print(f"Stopped after {count} frames: {beside_if_taken(outputs.table)}", file=sys.stderr)
    if ending or stop.is_set():
        raise ending or KeyboardInterrupt
    return count


@contextmanager
def stop_on_signals(stop: threading.Event) -> Iterator[None]:
    """Signals only set `stop`, so that none lands in the middle of a write."""
    before = {kind: signal.signal(kind, lambda *_: stop.set()) for kind in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)


@contextmanager
def _progress() -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    columns = TextColumn("Tracking: {task.completed} frames"), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=None)
        yield lambda: progress.advance(task)
