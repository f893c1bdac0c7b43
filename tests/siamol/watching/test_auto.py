import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamol import AutoTracker, State
from siamol.geometry import centred, iou
from siamol.video.counting import Line
from siamol.watching.course import Course
from twin_det.files.errors import InputError
from twin_det.weights import SHIPPED

STEP = 0.1


def sail(tracker, picture, seconds, start=0.0):
    """The estimates at each time."""
    times = (start + STEP * np.arange(round(seconds / STEP))).round(3).tolist()
    return {time: tracker.update_all(picture(time), time) for time in times}


def ids(run):
    return sorted({ship for estimates in run.values() for ship in estimates})


def test_a_ship_gets_an_id_on_repeated_evidence_and_loses_it_when_it_has_left(auto, harbour):
    run = sail(auto, lambda t: harbour.picture(red=(-70 + 50 * t, 100, 70, 24)), 13)
    shown = [time for time, estimates in run.items() if estimates]
    assert ids(run) == [1] and 0.8 <= shown[0] <= 1.3 and 10.5 < shown[-1] < 11.4
    assert (
        min(iou(centred(run[t][1].box), centred((-70 + 50 * t, 100, 70, 24))) for t in shown if 2 < t < 9)
        > 0.75
    )
    assert harbour.runs <= len(run) / 3 + 1


def test_a_flash_gets_no_id_and_a_house_only_if_the_detector_is_sure(auto, harbour):
    def picture(time):
        return harbour.picture(
            house=(300, 20, 50, 25), **{"red": (50, 100, 60, 20)} if 1 < time < 1.6 else {}
        )

    assert ids(sail(auto, picture, 5)) == []
    harbour.scores["house"] = 2.0
    assert ids(sail(auto, picture, 3, start=5)) == [1]


def test_a_faint_ship_counts_because_it_moves(auto, harbour):
    harbour.scores["red"] = harbour.scores["house"]
    run = sail(auto, lambda t: harbour.picture(house=(300, 20, 50, 25), red=(20 + 10 * t, 100, 60, 20)), 4)
    assert ids(run) == [1] and run[3.9][1].box[1] == pytest.approx(100, abs=4)


def test_ships_keep_their_ids_when_one_hides_the_other(auto, harbour):
    run = sail(
        auto, lambda t: harbour.picture(red=(30 + 30 * t, 100, 50, 18), green=(330 - 25 * t, 85, 150, 50)), 11
    )
    [small] = [ship for ship, estimate in run[2].items() if estimate.box[2] < 80]
    assert ids(run) == [1, 2] and run[6.3][small].state is State.OCCLUDED
    assert run[10.9][small].state is State.VISIBLE and run[10.9][small].box[0] == pytest.approx(357, abs=6)


def test_a_ship_keeps_its_id_behind_a_pier_and_another_that_comes_out_gets_its_own(auto, harbour):
    run = sail(auto, lambda t: harbour.picture((150, 300), red=(20 + 30 * t, 100, 50, 18)), 13)
    assert ids(run) == [1] and run[6.0][1].state is State.OCCLUDED and run[12.9][1].state is State.VISIBLE
    auto.reset()
    swapped = sail(
        auto,
        lambda t: harbour.picture(
            (150, 300), **{"red" if t < 6 else "yellow": (20 + 30 * t, 100 + 30 * (t >= 6), 50, 18)}
        ),
        13,
    )
    assert ids(swapped) == [1, 2]


def test_a_ship_that_never_comes_back_is_given_up(harbour):
    tracker = AutoTracker(device="cpu", settings=["SIAMOL.AUTO.PATIENCE", 3.0])
    run = sail(tracker, lambda t: harbour.picture(**{"red": (200, 100, 60, 20)} if t < 2 else {}), 7)
    assert run[4.0][1].state is State.OCCLUDED and not run[6.9]


def test_moorings_are_left_out_and_a_ship_that_passes_through_them_is_not(harbour):
    tracker = AutoTracker(device="cpu", leave_out=[[(150, 0), (330, 0), (330, 240), (150, 240)]])
    run = sail(tracker, lambda t: harbour.picture(green=(200, 30, 60, 20), red=(10 + 50 * t, 150, 60, 20)), 8)
    assert ids(run) == [1] and all(run[t][1].box[1] > 140 for t in (2.0, 4.0, 7.9))


def test_a_crossing_before_the_id_or_behind_a_pier_at_the_edge_is_counted(auto, harbour):
    lines = [Line((x, 0, x, 240)) for x in (50, 430)]
    for time in np.arange(0, 11, STEP):
        estimates = auto.update_all(harbour.picture((380, 480), red=(5 + 50 * time, 100, 50, 18)), time)
        for line in lines:
            line.observe(estimates, auto.end_boxes)
    assert [dict(line.counts) for line in lines] == [{"right": 1}] * 2 and not lines[0].sides


def test_a_ship_that_came_in_behind_another_is_counted_from_where_that_came_in(auto, harbour):
    line = Line((120, 0, 120, 240))
    for time in np.arange(0, 11, STEP):
        red = -100 + 40 * time + 30 * max(time - 6.5, 0)
        picture = harbour.picture(red=(red, 100, 50, 18), green=(-150 + 40 * time, 85, 150, 50))
        line.observe(auto.update_all(picture, time), auto.end_boxes)
    assert dict(line.counts) == {"right": 2}


def test_another_process_goes_on_with_the_same_ids(auto, harbour):
    def picture(t):
        return harbour.picture(
            red=(20 + 30 * t, 100, 50, 18), **{"green": (300, 180, 70, 25)} if t > 7 else {}
        )

    sail(auto, picture, 3)
    other = AutoTracker(device="cpu")
    other.recall(json.loads(json.dumps(auto.memory())), elapsed=3.1)
    last = sail(other, picture, 3, start=6)[8.9]
    assert list(last) == [1, 2] and last[1].box[0] == pytest.approx(287, abs=5)


@given(st.floats(-60, 60), st.floats(20, 300), st.sampled_from([0.3, 1.0]))
def test_a_course_is_steered_by_the_side_that_shows(speed, length, step):
    def box(time):
        return np.array([500 + speed * time, 100, 500 + length + speed * time, 100 + length / 4])

    course = Course(box(0))
    for number in range(1, 20):
        seen, cut = box(number * step), np.array([False, False, number > 8, False])
        seen[2] -= 0.6 * length * cut[2]
        course.advance(step, np.zeros(2))
        course.observe(seen, cut)
    assert np.abs(course.box - box(19 * step)).max() < 0.1 * length + 1
    assert course.velocity[0] == pytest.approx(speed, abs=0.05 * abs(speed) + 0.5)


def test_radar_weights_are_no_detector():
    with pytest.raises(InputError, match="for radar"):
        AutoTracker(device="cpu", settings=["SIAMOL.REDETECTION.DETECTOR", str(SHIPPED)])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--auto --box 1,1,9,9", "no --box"),
        ("--box 1,1,9,9 --leave-out 0,0,5,0,5,5", "goes with --auto"),
        ("--auto --leave-out 0,0,5,5", "three or more corners"),
        ("--auto --detector none.safetensors", "no such file"),
    ],
)
def test_bad_options_are_refused(command, clip, tmp_path, options, cause):
    assert cause in command("track", clip, "-o", tmp_path / "a.csv", *options.split())
    assert not (tmp_path / "a.csv").exists()


def tracked(command, source, tmp_path, *options):
    assert command("track", source, "--auto", "-o", tmp_path / "a.csv", *options) == 0
    return list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))


def test_a_real_boat_has_one_id_from_entering_to_leaving(command, shared, tmp_path, capsys):
    rows = tracked(
        command, shared / "samples/video/fishing_boat_dusk.mp4", tmp_path, "--line", "320,0,320,360"
    )
    assert {row["id"] for row in rows} == {"1"} and len(rows) > 280 and int(rows[-1]["frame"]) < 420
    assert "left 0, right 1" in capsys.readouterr().out
