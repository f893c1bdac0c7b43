"""Tracks as text: our CSV, and MOTChallenge's format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from twin_det.files.outputs import writing

from ..tracking.states import Estimate, State
from .decoding import Frame

Sink = Callable[[Frame, dict[int, Estimate]], None]
TABLE_SUFFIXES = (".csv", ".txt")


def csv_row(frame: Frame, ship: int, estimate: Estimate) -> str:
    box = ",".join(f"{value:.2f}" for value in estimate.box)
    return f"{frame.number},{frame.time:.3f},{ship},{box},{estimate.score:.3f},{estimate.state}\n"


def mot_row(frame: Frame, ship: int, estimate: Estimate) -> str:
    """Frames and pixels count from 1. A lost ship has no row."""
    x, y, w, h = estimate.box
    row = f"{frame.number + 1},{ship},{x + 1:.2f},{y + 1:.2f},{w:.2f},{h:.2f},{estimate.score:.3f},-1,-1,-1\n"
    return "" if estimate.state is State.LOST else row


@contextmanager
def table_writer(path: Path) -> Iterator[Sink]:
    """Each frame's rows are in the file as soon as they are written: all of them, or on a full disk none."""
    mot = path.suffix.lower() == ".txt"
    row = mot_row if mot else csv_row
    with path.open("wb", buffering=0) as file:

        def append(text: str) -> None:
            end, data = file.tell(), text.encode()
            try:
                with writing(Path(path.name)):  # its folder may be a scratch one
                    while data:
                        data = data[file.write(data) :]
            except OSError:
                file.truncate(end)
                raise

        append("" if mot else "frame,time_s,id,x,y,w,h,score,state\n")
        yield lambda frame, estimates: append("".join(row(frame, *item) for item in estimates.items()))
