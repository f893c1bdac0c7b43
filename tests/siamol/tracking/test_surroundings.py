"""Re-detection with a moving camera, and among things that only look like the target."""

import csv

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamol import Estimate, State
from siamol.tracking.camera import Camera
from siamol.tracking.scenery import Snapshot, has_moved, surroundings
from siamol.video.counting import Line

LAND = cv2.resize(
    np.random.default_rng(0).integers(0, 255, (70, 120, 3), np.uint8), (1200, 700), interpolation=2
)


def view(x, y):
    return LAND[150 + y : 510 + y, 280 + x : 920 + x].copy()


@given(st.integers(-20, 20), st.integers(-12, 12))
def test_a_pan_is_measured(right, down):
    camera = Camera()
    for step in range(6):
        camera.see(view(step * right, step * down), 0.2 * step, [])
    assert camera.offset(1.0) - camera.offset(0.0) == pytest.approx((-5 * right, -5 * down), abs=6)


def test_a_hull_that_fills_half_the_picture_is_no_pan():
    camera = Camera()
    for step in range(6):
        frame = view(0, 0)
        frame[160:] = view(9 * step, 0)[160:]
        camera.see(frame, 0.2 * step, [])
    assert not camera.offset(1.0).any()


def test_scenery_is_known_again_after_a_pan_and_a_newcomer_is_not():
    box, then, now = np.array([300.0, 150, 40, 24]), Snapshot(view(0, 0), 0), view(30, 10)
    assert then.place_of(now, box, np.array([-26, -8]), 0.5)[:2] == pytest.approx((330, 160), abs=2)
    assert not has_moved(surroundings(then.frame, box + np.array([30, 10, 0, 0])), surroundings(now, box))
    assert has_moved(surroundings(then.frame, box), surroundings(now, box))
    now[138:162, 280:320] = LAND[:24, :40]
    assert then.place_of(now, box, np.array([-26, -8]), 0.5) is None


@pytest.mark.parametrize(
    ("xs", "counts"), [((10, 150, 300, None, 10, 300), {"right": 2}), ((10, 60, None, 300), {"right": 1})]
)
def test_a_lost_ship_that_turns_up_behind_a_line_has_not_crossed_it_backwards(xs, counts):
    line = Line((100, 0, 100, 100))
    for x in xs:
        line.observe({1: Estimate((x or 0, 40, 20, 10), 1, State.VISIBLE if x else State.LOST)})
    assert line.counts == counts


def states(command, tmp_path, *arguments):
    assert command("track", *arguments, "-o", tmp_path / "a.csv") == 0
    return [row["state"] for row in csv.DictReader((tmp_path / "a.csv").read_text().splitlines())]


def test_houses_are_not_the_boat_that_left(command, shared, tmp_path, capsys):
    seen = states(
        command,
        tmp_path,
        shared / "faults/three_passes.mp4",
        "--box",
        "22,52,16,10",
        "--line",
        "160,0,160,240",
    )
    assert "visible" not in seen[150:260] + seen[430:540] and "left 0, right 3" in capsys.readouterr().out


@pytest.mark.parametrize("fps", [0.5, 25])
def test_the_boat_that_comes_out_is_not_the_one_that_went_in(command, shared, tmp_path, fps):
    seen = states(
        command, tmp_path, shared / "samples/video/river_crossing", "--box", "616,372,129,24", "--fps", fps
    )
    assert seen[1] == "visible" and "visible" not in seen[2:]
