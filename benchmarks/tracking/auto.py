"""`--auto` beside ByteTrack, on clips in MOTChallenge's layout: identities, and counts across three lines.

    python benchmarks/tracking/auto.py DATASET [--bytetrack THRESHOLD,SECONDS ...] [--set KEY VALUE ...]

ByteTrack, from the `trackers` package, gets our detector's boxes on every frame. Each of its settings
is the score that starts a track, and the time for which a lost one is kept.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from siamol import AutoTracker, Estimate, State
from siamol.evaluation.many import count, total
from siamol.evaluation.mot import Clip, find_clips
from siamol.evaluation.report import markdown
from siamol.video.counting import Line
from siamol.video.decoding import DEFAULT_FPS, Frame
from siamol.video.sources import read_frames
from twin_det.search.looks import look
from twin_det.search.network import ShipNetwork

Step = tuple[dict[int, Estimate], dict[int, Estimate]]  # a frame's estimates, and new ships' first boxes


def bytetrack(setting: str, fps: float) -> Callable[[np.ndarray], Step]:
    from supervision import Detections
    from trackers import ByteTrackTracker

    threshold, seconds = map(float, setting.split(","))
    tracker = ByteTrackTracker(
        lost_track_buffer=round(30 * seconds),
        frame_rate=fps,
        track_activation_threshold=threshold,
        high_conf_det_threshold=threshold - 0.1,
    )

    def step(found: np.ndarray) -> Step:
        tracks = tracker.update(Detections(found["box"].copy(), confidence=found["score"].copy()))
        rows = zip(tracks.tracker_id if len(tracks) else (), tracks.xyxy, strict=True)
        return {
            n + 1: Estimate((*box[:2], *box[2:] - box[:2]), 1, State.VISIBLE) for n, box in rows if n >= 0
        }, {}

    return step


def crossings(steps: list[Step], size: tuple[int, int]) -> Counter:
    """By line and direction. A ship that a tracker leaves out for a while is remembered."""
    lines, known = [Line((x * size[0], 0, x * size[0], size[1])) for x in (0.3, 0.5, 0.7)], {}
    for estimates, end_boxes in steps:
        known = {ship: last._replace(state=State.OCCLUDED) for ship, last in known.items()} | estimates
        for line in lines:
            line.observe(known, end_boxes)
    return Counter({(number, way): n for number, line in enumerate(lines) for way, n in line.counts.items()})


def truth_steps(clip: Clip) -> list[Step]:
    frames = (clip.truth[clip.truth[:, 0] == number] for number in np.unique(clip.truth[:, 0]))
    return [
        ({row[1]: Estimate(row[2:6] - (1, 1, 0, 0), 1, State.VISIBLE) for row in rows}, {}) for rows in frames
    ]


def as_rows(steps: list[Step]) -> np.ndarray:
    rows = [
        (number, ship, *np.add(box, (1, 1, 0, 0)))
        for number, (estimates, _) in enumerate(steps, 1)
        for ship, (box, _, state) in estimates.items()
        if state is not State.LOST
    ]
    return np.reshape(rows, (-1, 6))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--bytetrack", nargs="*", default=[])
    parser.add_argument("--set", nargs="*", default=[])
    args = parser.parse_args()
    ours, network = AutoTracker(settings=args.set), ShipNetwork("camera", None, True, 1)
    results: dict[str, list] = {}
    for clip in find_clips(args.dataset):
        peers = {
            f"ByteTrack {setting}": bytetrack(setting, clip.fps or DEFAULT_FPS) for setting in args.bytetrack
        }
        steps: dict[str, list[Step]] = {name: [] for name in ("SiamOL", *peers)}
        ours.reset()
        frame: Frame
        for frame in read_frames(clip.frames, clip.fps):
            steps["SiamOL"].append((ours.update_all(frame.pixels, frame.time), ours.end_boxes))
            found = look(network, frame.pixels, 0.1) if peers else None
            for name, peer in peers.items():
                steps[name].append(peer(found))
        true = crossings(truth_steps(clip), size := frame.pixels.shape[1::-1])
        for name, made in steps.items():
            counted, rows = crossings(made, size), as_rows(made)
            wrong = (true - counted).total() + (counted - true).total()
            numbers = len(set(clip.truth[:, 1])), len(set(rows[:, 1])), true.total(), counted.total(), wrong
            results.setdefault(name, []).append((count(clip.truth, rows), numbers))
    table = []
    for name, clips in results.items():
        counts, (ships, ids, true, counted, wrong) = (
            total([c for c, _ in clips]),
            np.sum([n for _, n in clips], 0),
        )
        shares = [f"{100 * share:.1f}" for share in (counts.hota, counts.idf1)]
        table.append(
            [name, *shares, str(counts.switches), f"{ids} for {ships}", f"{counted} of {true}", str(wrong)]
        )
    print(markdown(["Tracker", "HOTA", "IDF1", "Id switches", "Ids", "Crossings", "Missed or extra"], table))


if __name__ == "__main__":
    main()
