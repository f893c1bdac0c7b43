"""Tables and plots of scores."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from twin_det.files.outputs import atomic_output, write_text
from twin_det.files.text import as_text

from .metrics import DISTANCES, OVERLAPS, PRECISION_PIXELS, Scores, average

FILES = ("summary.md", "sequences.csv", "success.png", "precision.png")
COLUMNS = ("Success", "Precision", "Hidden, not called visible", "In view, called visible", "Recovered")


def cells(scores: Scores) -> list[str]:
    """The values under COLUMNS, in percent. The last is a count."""
    shares = [
        f"{100 * right / total:.1f}" if total else "" for right, total in (scores.hidden, scores.visible)
    ]
    recovered = "{} of {}".format(*scores.recovered) if scores.recovered[1] else ""
    return [f"{100 * scores.success:.1f}", f"{100 * scores.precision:.1f}", *shares, recovered]


def markdown(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    escaped = [
        [re.sub(r"([\\|<\[*`])", r"\\\1", " ".join(cell.split())) for cell in row] for row in (header, *rows)
    ]
    escaped.insert(1, ["---"] * len(escaped[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in escaped)


def write_report(folder: Path, names: list[str], trackers: dict[str, list[Scores]]) -> str:
    """Write FILES from each tracker's scores on the named sequences, and return the summary."""
    totals = dict(
        sorted(((t, average(scores)) for t, scores in trackers.items()), key=lambda t: -t[1].success)
    )
    summary = markdown(["Tracker", *COLUMNS], ([tracker, *cells(total)] for tracker, total in totals.items()))
    successes = ([name, *(cells(trackers[t][row])[0] for t in totals)] for row, name in enumerate(names))
    write_text(folder / FILES[0], f"{summary}\n{markdown(['Success', *totals], successes)}")
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["Tracker", "Sequence", *COLUMNS])
    for tracker, scores in trackers.items():
        writer.writerows(
            [as_text(tracker), as_text(n), *cells(s)] for n, s in zip(names, scores, strict=True)
        )
    write_text(folder / FILES[1], table.getvalue())
    _plot(folder / FILES[2], totals, success=True)
    _plot(folder / FILES[3], totals, success=False)
    return summary


def _plot(path: Path, totals: dict[str, Scores], success: bool) -> None:
    figure = Figure((6, 4.5), layout="constrained")
    axes = figure.subplots()
    values = {tracker: total.success if success else total.precision for tracker, total in totals.items()}
    for index, (tracker, total) in sorted(enumerate(totals.items()), key=lambda item: -values[item[1][0]]):
        curve = (OVERLAPS, total.success_curve) if success else (DISTANCES, total.precision_curve)
        axes.plot(*curve, color=f"C{index}", label=f"[{100 * values[tracker]:.1f}] {tracker}")
    title = (
        "Success, with the area under the curve" if success else f"Precision, at {PRECISION_PIXELS} pixels"
    )
    label = "Overlap threshold" if success else "Centre error threshold (pixels)"
    axes.set(title=title, xlabel=label, ylabel="Share of frames", ylim=(0, 1.01), xmargin=0)
    axes.grid(alpha=0.3)
    for text in axes.legend().get_texts():
        text.set_parse_math(False)
    with atomic_output(path) as scratch:
        figure.savefig(scratch, dpi=120)
