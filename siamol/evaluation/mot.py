"""Sequences of many ships in MOTChallenge's layout, and the report on them."""

import configparser
import csv
import io
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from twin_det.files.errors import InputError, blame
from twin_det.files.images import list_files
from twin_det.files.labels.records import child
from twin_det.files.outputs import check_outputs, write_text
from twin_det.files.text import SEPARATORS, as_text, split_fields, text_lines, to_number

from ..video.job import find
from ..video.sources import read_frames
from ..video.tables import mot_row
from .experiments import NAME, tracker_names
from .many import Counts, count, total
from .report import FILES, markdown
from .sequences import VIDEO_SUFFIXES

if TYPE_CHECKING:
    from ..watching.auto import AutoTracker

_COLUMNS = ("HOTA", "IDF1", "MOTA", "Id switches")


@dataclass(frozen=True)
class Clip:
    name: str
    frames: Path  # a folder of pictures, or a video
    fps: float | None
    truth: np.ndarray  # rows of frame, id, x, y, w, h and whether it counts, as in the file


def find_clips(root: Path) -> list[Clip]:
    """Those labelled by `NAME/gt/gt.txt` or `NAME/gt_mot.txt`, in or under `root`."""
    clips = []
    for labels in list_files(root, {".txt"}, recursive=True) if root.is_dir() else ():
        folder, name = labels.absolute().parent, labels.name.lower()
        if name == "gt_mot.txt" or (name, folder.name.lower()) == ("gt.txt", "gt"):
            folder = folder.parent if name == "gt.txt" else folder
            frames = child(folder, "img1", "img") or next(iter(list_files(folder, VIDEO_SUFFIXES)), folder)
            clips.append(Clip(folder.name, frames, _frame_rate(folder), read_rows(labels)))
    names = [clip.name for clip in clips]
    if len(set(names)) < len(names):
        raise InputError(f"{root}: holds two sequences named {max(names, key=names.count)}")
    return clips


def _frame_rate(folder: Path) -> float | None:
    if not (file := child(folder, "seqinfo.ini")):
        return None
    with blame(file, "expected a positive frameRate under [Sequence]", configparser.Error):
        parser = configparser.ConfigParser(interpolation=None)
        parser.read(file, "utf-8-sig")
        if not 0 < (rate := to_number(parser.get("Sequence", "frameRate"))) < np.inf:
            raise ValueError(rate)
    return rate


def read_rows(path: Path) -> np.ndarray:
    """The first seven columns of a MOT file. Lines of text before the first row are skipped."""
    rows: list[list[float]] = []
    for number, line in text_lines(path):
        fields = split_fields(line.strip(SEPARATORS))
        if not any(fields) or not (rows or fields[0].isdecimal()):
            continue
        with blame(f"{path}, line {number}", "expected frame, id, x, y, w, h"):
            row = [*map(to_number, fields[:7]), 1][:7]
            if len(row) < 7 or not np.isfinite(row).all() or row[0] < 1 or min(row[4:6]) < 0:
                raise ValueError(f"got {line[:60]!r}")
        rows.append(row)
    table = np.reshape(rows, (-1, 7))
    if len(np.unique(table[:, :2], axis=0)) < len(table):
        raise InputError(f"{path}: has one id twice in a frame")
    return table


def evaluate_clips(
    make_tracker: Callable[[], "AutoTracker"] | None,
    dataset: Path,
    clips: list[Clip],
    others: list[Path],
    folder: Path,
) -> str:
    """Write a report on our tracker and on the result folders of `others`; return its summary."""
    folders = dict(zip(tracker_names(others, bool(make_tracker)), [*others, folder / NAME], strict=False))
    results = {name: _read_results(other, clips) for name, other in zip(folders, others, strict=False)}
    ours = [folder / NAME / f"{clip.name}.txt" for clip in clips] * bool(make_tracker)
    inputs = [path for root in (dataset, *others) for path in list_files(root, {".txt"}, recursive=True)]
    check_outputs([folder / FILES[0], folder / FILES[1], *ours], inputs)
    if make_tracker:
        tracker = make_tracker()
        for number, (clip, path) in enumerate(zip(clips, ours, strict=True), 1):
            print(f"{NAME}, {number} of {len(clips)}: {clip.name}", file=sys.stderr)
            write_text(path, _track(tracker, clip))
        results[NAME] = list(map(read_rows, ours))
    counts = {
        name: [count(clip.truth, rows) for clip, rows in zip(clips, found, strict=True)]
        for name, found in results.items()
    }
    each = [
        [name, clip.name, *_cells(part)]
        for name in counts
        for clip, part in zip(clips, counts[name], strict=True)
    ]
    summary = markdown(
        ["Tracker", *_COLUMNS], ([name, *_cells(total(parts))] for name, parts in counts.items())
    )
    header, table = ["Tracker", "Sequence", *_COLUMNS], io.StringIO()
    rows = [[*map(as_text, row[:2]), *row[2:]] for row in each]
    csv.writer(table, lineterminator="\n").writerows([header, *rows])
    write_text(folder / FILES[0], f"{summary}\n{markdown(header, each)}")
    write_text(folder / FILES[1], table.getvalue())
    return summary


def _track(tracker: "AutoTracker", clip: Clip) -> str:
    """Frames beyond the last labelled one are tracked too: the labels say that no ship is in them."""
    rows = []
    for frame, estimates in find(tracker, read_frames(clip.frames, clip.fps)):
        rows += [mot_row(frame, *item) for item in estimates.items()]
    if (last := clip.truth[:, 0].max(initial=0)) > frame.number + 1:
        raise InputError(
            f"{clip.frames}: has {frame.number + 1} frames, but there are labels for frame {last:g}"
        )
    return "".join(rows)


def _read_results(folder: Path, clips: list[Clip]) -> list[np.ndarray]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = {path.stem.lower(): path for path in list_files(folder, {".txt", ".csv"}, recursive=True)}
    if missing := [clip.name for clip in clips if clip.name.lower() not in files]:
        raise InputError(f"{folder}: has no file {missing[0]}.txt")
    return [read_rows(files[clip.name.lower()]) for clip in clips]


def _cells(counts: Counts) -> list[str]:
    return [
        *(f"{100 * share:.1f}" for share in (counts.hota, counts.idf1, counts.mota)),
        str(counts.switches),
    ]
