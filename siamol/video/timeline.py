"""A plot of each ship's score and state over time."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..tracking.states import Estimate, State
from .annotated import COLOURS
from .decoding import Frame
from .tables import Sink

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_PANELS = 64  # more ships than this share one, which shows their states alone


@contextmanager
def timeline_writer(path: Path) -> Iterator[Sink]:
    """It keeps 12 bytes for each ship and frame, and draws when the block ends."""
    history: dict[int, array[float]] = defaultdict(lambda: array("f"))

    def write(frame: Frame, estimates: dict[int, Estimate]) -> None:
        for ship, estimate in estimates.items():
            history[ship].extend((frame.time, estimate.score, list(State).index(estimate.state)))

    yield write
    _draw({ship: np.reshape(values, (-1, 3)).T for ship, values in history.items()}, path)


def _draw(history: dict[int, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and most runs draw no plot

    if len(history) > _PANELS:
        return _draw_spans(history, path)
    rows = max(1, len(history))
    figure = Figure((9, 1 + 1.6 * rows), layout="constrained")
    panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    for panel, (ship, (times, scores, states)) in zip(panels, history.items(), strict=False):
        for index, state in enumerate(State):
            colour = (*np.divide(COLOURS[state], 255), 0.3)
            after = np.append(False, states[:-1] == index)  # a state lasts until the next frame
            panel.fill_between(times, 0, 1, (states == index) | after, color=colour, linewidth=0, label=state)
        panel.plot(times, scores, "k", linewidth=1)
        panel.set(ylabel=f"Ship {ship}: score", ylim=(0, 1), xmargin=0)
    panels[-1].set_xlabel("Time (s)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=120)


def _draw_spans(history: dict[int, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 9), layout="constrained")
    panel = figure.subplots()
    for index, state in enumerate(State):
        spans = [
            (ship, times[start], times[min(stop, len(times) - 1)])
            for ship, (times, _, states) in history.items()
            for start, stop in np.flatnonzero(np.diff(states == index, prepend=False, append=False)).reshape(
                -1, 2
            )
        ]
        panel.hlines(*np.reshape(spans, (-1, 3)).T, color=np.divide(COLOURS[state], 255), label=state)
    panel.set(xlabel="Time (s)", ylabel="Ship", xmargin=0)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=120)
