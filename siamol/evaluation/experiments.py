"""Scoring a tracker on a dataset, and the paper's ablations."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from twin_det.files.errors import InputError
from twin_det.files.images import list_files
from twin_det.files.outputs import check_outputs, write_text

from .metrics import average
from .report import COLUMNS, FILES, cells, markdown, write_report
from .results import Result, format_boxes, read_results, track_sequence
from .sequences import Sequence, find_sequences

if TYPE_CHECKING:
    from ..tracking.tracker import SiamOL

NAME = "SiamOL"
_WEIGHT, _UPDATE, _RULE = "SIAMOL.ONLINE.WEIGHT", "SIAMOL.TEMPLATE.UPDATE", "SIAMOL.OCCLUSION.RULE"
ABLATIONS: dict[str, list[str]] = {
    "Default": [],
    "The network on every frame": ["SIAMOL.CARRY.FRAMES", "0", "SIAMOL.REDETECTION.LOOK_PERIOD", "1"],
    **{f"λ = {weight:g}": [_WEIGHT, str(weight)] for weight in (0.0, 0.25, 0.5, 0.75, 1.0)},
    "No update": [_UPDATE, "none"],
    "Linear update": [_UPDATE, "linear"],
    "UpdateNet": [_UPDATE, "updatenet"],
    "Occlusion handling off": [_RULE, "ignore"],
    "The paper's state table": [_RULE, "table"],
    "Siamese only": [_WEIGHT, "0.0", _UPDATE, "none", _RULE, "ignore"],
}


def labelled_sequences(dataset: Path) -> list[Sequence]:
    if not (sequences := find_sequences(dataset)):
        raise InputError(f"{dataset}: holds no sequence in the OTB, UAV123, LaSOT, GOT-10k or TLD layout")
    return sequences


def tracker_names(others: list[Path], ours: bool) -> list[str]:
    names = [other.resolve().name for other in others] + [NAME] * ours
    if not names or len(set(names)) < len(names):
        raise InputError(f"expected trackers with different names, but got: {', '.join(names) or 'none'}")
    return names


def evaluate(
    make_tracker: Callable[[], "SiamOL"] | None, dataset: Path, others: list[Path], folder: Path
) -> str:
    """Write a report on our tracker and on the result folders of `others`; return its summary."""
    sequences = labelled_sequences(dataset)
    names = tracker_names(others, bool(make_tracker))
    results = {name: read_results(other, sequences) for name, other in zip(names, others, strict=False)}
    box_files = [folder / NAME / f"{sequence.name}.txt" for sequence in sequences]
    inputs = [
        path for root in (dataset, *others) for path in list_files(root, {".txt", ".csv"}, recursive=True)
    ]
    check_outputs([folder / name for name in FILES] + box_files * bool(make_tracker), inputs)
    if make_tracker:
        results[NAME] = _track(make_tracker(), sequences, NAME)
        for path, result, sequence in zip(box_files, results[NAME], sequences, strict=True):
            write_text(path, format_boxes(result.boxes, sequence))
    scores = {name: list(map(Result.scores, found, sequences)) for name, found in results.items()}
    return write_report(folder, [sequence.name for sequence in sequences], scores)


def ablate(make_tracker: Callable[[list[str]], "SiamOL"], datasets: list[Path]) -> str:
    """One table, with a row for each of ABLATIONS. Rows with equal settings share one run."""
    sets = [labelled_sequences(dataset) for dataset in datasets]
    # The columns about hiding say nothing on a dataset whose targets never hide.
    widths = [2 if all(sequence.present.all() for sequence in found) else len(COLUMNS) for found in sets]
    header = [
        f"{d.resolve().name}: {c.lower()}" for d, n in zip(datasets, widths, strict=True) for c in COLUMNS[:n]
    ]
    runs: dict[str, list[str]] = {}
    rows = []
    for name, settings in ABLATIONS.items():
        tracker = make_tracker(settings)
        if (key := tracker.cfg.dump()) not in runs:
            totals = [
                average(list(map(Result.scores, _track(tracker, found, name), found))) for found in sets
            ]
            runs[key] = [cell for total, n in zip(totals, widths, strict=True) for cell in cells(total)[:n]]
        rows.append([name, *runs[key]])
    return markdown(["Setting", *header], rows)


def _track(tracker: "SiamOL", sequences: list[Sequence], label: str) -> list[Result]:
    results = []
    for number, sequence in enumerate(sequences, 1):
        results.append(track_sequence(tracker, sequence))
        success = 100 * results[-1].scores(sequence).success
        print(f"{label}, {number} of {len(sequences)}: {sequence.name} {success:.1f}", file=sys.stderr)
    return results
