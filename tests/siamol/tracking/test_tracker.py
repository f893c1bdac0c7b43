from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from siamol import SiamOL, State
from siamol.evaluation.metrics import score
from siamol.evaluation.results import track_sequence
from siamol.evaluation.sequences import find_sequences
from siamol.geometry import centred, iou
from siamol.simulation.drawn import drawn_crossing
from siamol.tracking.matcher import Matcher
from twin_det.files.errors import InputError


def run(tracker, frames, box):
    tracker.init(frames[0], box)
    return [tracker.update(frame) for frame in frames[1:]]


def overlap(a, b):
    return iou(centred(a), centred(b))


def learned(tracker):
    appearance = tracker._targets[1].appearance
    classifier = appearance.classifier
    return [appearance.template.copy(), classifier.kernel.copy(), classifier.memory.weights.copy()]


def test_nothing_is_learned_while_the_ship_is_hidden(tracker, crossing):
    tracker.init(crossing[0].frame, crossing[0].box)
    first, hidden = learned(tracker), 0
    for shot in crossing[1:]:
        before, estimate = learned(tracker), tracker.update(shot.frame)
        if shot.visible < 0.05:
            assert estimate.state is State.OCCLUDED and all(map(np.array_equal, before, learned(tracker)))
            hidden += 1
    assert hidden > 10 and not any(map(np.array_equal, first, learned(tracker)))
    assert overlap(estimate.box, crossing[-1].box) > 0.7


@pytest.mark.parametrize("kind", ["lookalike", "exit"])
def test_it_ends_on_the_ship_that_it_had(tracker, kind):
    rng = np.random.default_rng(0)
    shots = list(drawn_crossing(kind, rng).shots(rng))
    estimates = run(tracker, [shot.frame for shot in shots], shots[0].box)
    assert estimates[-1].state is State.VISIBLE and overlap(estimates[-1].box, shots[-1].box) > 0.7
    assert any(estimate.state is State.LOST for estimate in estimates) == (kind == "exit")


def test_two_tracks_stay_on_two_sister_ships(tracker):
    rng = np.random.default_rng(2)
    scene = drawn_crossing("lookalike", rng)
    shots, sister = list(scene.shots(rng)), scene.actors[-1].path
    sisters = np.column_stack([sister[:, 0] - sister[:, 2] / 2, sister[:, 1] - sister[:, 3], sister[:, 2:4]])
    sisters[:, :2] += scene.camera
    tracker.init(shots[45].frame, shots[45].box)
    assert tracker.add(shots[45].frame, sisters[45]) == 2
    for shot in shots[46:135]:
        estimates = tracker.update_all(shot.frame)
    assert overlap(estimates[1].box, shots[134].box) > 0.6 and overlap(estimates[2].box, sisters[134]) > 0.6
    tracker.remove(1)
    assert list(tracker.update_all(shots[135].frame)) == [2]


def test_one_ship_is_visible_in_only_one_track(tracker, crossing):
    tracker.init(crossing[0].frame, crossing[0].box)
    tracker.add(crossing[0].frame, crossing[0].box + 1)
    for shot in crossing[1:20]:
        (seen,) = [e for e in tracker.update_all(shot.frame).values() if e.state is State.VISIBLE]
        assert overlap(seen.box, shot.box) > 0.7


def test_a_ship_is_found_again_across_the_frame(tracker, crossing):
    frame, box = crossing[0].frame, crossing[0].box
    estimates = run(tracker, [frame] * 3 + [np.roll(frame, (90, 320), (0, 1))] * 40, box)
    moved = np.append((box[:2] + np.array([320, 90])) % (640, 360), box[2:])
    assert estimates[3].state is State.OCCLUDED and overlap(estimates[-1].box, moved) > 0.7


def test_black_frames_hide_the_ship_and_leave_its_size_alone(tracker, crossing):
    frame, box = crossing[0].frame, crossing[0].box
    *dark, back = run(tracker, [frame] + [0 * frame] * 30 + [frame], box)
    assert all(e.state is State.OCCLUDED and overlap(e.box, box) > 0.9 for e in dark)
    assert back.state is State.VISIBLE


@pytest.mark.parametrize(
    ("box", "brightness"),
    [
        ((100, 200, 120, 1), 1),
        ((610, 340, 60, 40), 1),
        ((0, 0, 640, 360), 1),
        ((9, 9, 1, 1), 1),
        ((90, 90, 60, 30), 0),
    ],
)
def test_odd_starts_neither_crash_nor_blow_up(tracker, crossing, box, brightness):
    for estimate in run(tracker, [brightness * shot.frame for shot in crossing[:60]], box):
        x, y, w, h = estimate.box
        assert 0 <= x < x + w <= 640.001 and 0 <= y < y + h <= 360.001 and 0 <= estimate.score <= 1
        assert w <= 1.5 * box[2] + 3 and h <= 1.5 * box[3] + 3


def test_grey_frames_are_tracked(tracker, crossing):
    frames = [cv2.cvtColor(shot.frame, cv2.COLOR_RGB2GRAY) for shot in crossing[:15]]
    assert overlap(run(tracker, frames, crossing[0].box)[-1].box, crossing[14].box) > 0.8


def test_bad_calls_are_refused(tracker, crossing):
    frame = crossing[0].frame
    with pytest.raises(InputError, match="outside"):
        tracker.init(frame, (700, 10, 20, 20))
    with pytest.raises(InputError, match="call init"):
        tracker.update(frame)
    with pytest.raises(InputError, match="uint8"):
        tracker.init(frame / 255, crossing[0].box)
    tracker.init(frame, crossing[0].box)
    with pytest.raises(InputError, match="size changed"):
        tracker.update(frame[:100])


@pytest.mark.parametrize("runtime", ["float", "torch"])
def test_the_runtimes_agree_and_trackers_coexist(tracker, crossing, runtime):
    other = SiamOL(device="cpu", settings=["SIAMOL.RUNTIME", runtime])
    other._matcher.batched = runtime == "torch"  # as on CUDA
    for each in (tracker, other):
        each.init(crossing[0].frame, crossing[0].box)
        each.add(crossing[0].frame, (300, 100, 60, 40))
    for shot in crossing[1:12]:
        assert overlap(tracker.update(shot.frame).box, other.update(shot.frame).box) > 0.9


@pytest.fixture
def windows(monkeypatch):
    """How many windows the network saw in each call."""
    counts, answer = [], Matcher.answer

    def counted(matcher, frame, queries):
        counts.append(len(queries))
        return answer(matcher, frame, queries)

    monkeypatch.setattr(Matcher, "answer", counted)
    return counts


def test_a_ship_in_plain_view_is_carried_through_most_frames(tracker, crossing, windows):
    estimates = run(tracker, [shot.frame for shot in crossing[:41]], crossing[0].box)
    assert 10 <= sum(windows[-40:]) <= 13
    assert overlap([e.box for e in estimates], [shot.box for shot in crossing[1:41]]).min() > 0.8


def test_carried_boxes_follow_a_shaking_camera(tracker, crossing, windows):
    frame, box = crossing[0].frame, crossing[0].box
    shifts = np.random.default_rng(0).integers(-2, 3, (30, 2))
    estimates = run(tracker, [frame] + [np.roll(frame, shift, (1, 0)) for shift in shifts], box)
    errors = centred([estimate.box for estimate in estimates])[:, :2] - centred(box)[:2] - shifts
    assert sum(windows[-30:]) < 15 and np.abs(errors).max() < 1.9


@pytest.mark.parametrize("frames", [12, 13, 14, 15])
def test_a_jump_or_a_cut_wakes_the_network_at_once(tracker, crossing, frames):
    frame, box = crossing[0].frame, crossing[0].box
    *_, jumped = run(tracker, [frame] * frames + [np.roll(frame, 45, 1)], box)
    assert overlap(jumped.box, box + np.array([45, 0, 0, 0])) > 0.7
    for _ in range(frames):
        tracker.update(np.roll(frame, 45, 1))
    assert tracker.update(0 * frame).state is State.OCCLUDED


def test_the_papers_settings_run_the_network_on_every_frame(crossing, windows):
    paper = SiamOL(device="cpu", config="siamol/paper", settings=["SIAMOL.OCCLUSION.RULE", "ignore"])
    estimates = run(paper, [shot.frame for shot in crossing[:13]], crossing[0].box)
    assert windows == [1] * 12 and overlap(estimates[-1].box, crossing[12].box) > 0.7


def test_the_whole_frame_can_be_searched_at_once(crossing):
    settings = ["SIAMOL.REDETECTION.WINDOWS", 1000, "SIAMOL.REDETECTION.SIGHTINGS", 1]
    frame, box = crossing[0].frame, crossing[0].box
    frames = [frame] * 3 + [np.roll(frame, 320, 1)] * 2
    *_, found = run(SiamOL(device="cpu", settings=settings), frames, box)
    assert found.state is State.VISIBLE and overlap(found.box, box + np.array([320, 0, 0, 0])) > 0.7


def test_a_real_boat(tracker, shared):
    (boat,) = find_sequences(shared / "datasets" / "UAV123_10fps")
    assert score(track_sequence(tracker, boat).boxes, boat.boxes).success > 0.8


def test_trackers_in_threads_give_their_serial_tracks_and_free_the_blas(crossing):
    def track(_):
        return run(SiamOL(device="cpu"), [shot.frame for shot in crossing[:25]], crossing[0].box)

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        serial = track(0)
        assert list(pool.map(track, range(3))) == [serial] * 3
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}
