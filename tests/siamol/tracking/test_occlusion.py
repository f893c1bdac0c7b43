import copy
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamol.config import tracking_config
from siamol.tracking.clock import FRAME
from siamol.tracking.matcher import Response
from siamol.tracking.motion import Motion
from siamol.tracking.occlusion import TableRule, make_rule
from siamol.tracking.proposals import Match
from siamol.tracking.redetection import Sweep
from siamol.tracking.rivals import Rivals, without


def states(rule, scores):
    return "".join("v" if rule.step(score) or rule.visible else "o" for score in scores)


def decline():
    return make_rule(tracking_config().SIAMOL.OCCLUSION)


def test_the_papers_table_row_by_row():
    scores = [0.95, 0.97, 0.96, 0.90, 0.85, 0.91, 0.925, 0.94]
    assert states(TableRule(high=0.93, tolerance=0.02), scores) == "vvvoooov"


def test_a_slow_fade_is_an_occlusion_and_a_small_dip_is_not():
    fade, dip = np.linspace(0.99, 0.1, 100), [0.99] * 9 + [0.96, 0.96]
    assert "o" not in states(TableRule(0.93, 0.02), fade) and states(TableRule(0.93, 0.02), dip)[-1] == "o"
    assert states(decline(), fade)[-1] == "o" and "o" not in states(decline(), dip)


def test_coming_back_takes_a_higher_score_than_staying():
    assert states(decline(), [0.8] * 20 + [0.31, 0.1, 0.31, 0.5])[-4:] == "voov"


@given(st.lists(st.floats(0, 0.2), max_size=50))
def test_hidden_frames_leave_the_usual_score_alone(scores):
    rule = decline()
    states(rule, [0.8] * 20)
    usual = rule.usual
    assert "v" not in states(rule, scores) and rule.usual == usual


@given(st.lists(st.floats(0, 1), max_size=60))
def test_a_decline_never_punishes_a_higher_score_or_learns_from_a_hidden_target(scores):
    rule = decline()
    for score in scores:
        higher, usual = copy.copy(rule), rule.usual
        rule.step(score)
        higher.step(min(1, score + 0.1))
        assert higher.visible >= rule.visible and 0 < rule.usual <= 1
        assert rule.visible or (rule.usual == usual and not rule.clear(score))


@given(st.lists(st.floats(0, 1), min_size=2, max_size=60))
def test_the_table_hides_only_on_a_drop_and_recovers_only_on_a_high_rise(scores):
    found = states(TableRule(0.6, 0.02), scores)
    for (was, before), (now, score) in pairwise(zip(found, scores, strict=True)):
        change = score - before
        assert (now == "v") == (change >= -0.02 if was == "v" else change > 0 and score > 0.6)


def test_motion_follows_a_line_and_not_a_shake():
    sailing, shaking = Motion(0, np.zeros(2), 30), Motion(0, np.zeros(2), 30)
    for frame, shake in enumerate(np.random.default_rng(0).normal(0, 20, (40, 2)), 1):
        sailing.record(frame * FRAME, np.array([2.0 * frame, 0, 50, 15]))
        shaking.record(frame * FRAME, np.append(shake, (50, 15)))
    assert sailing.predict(60 * FRAME) == pytest.approx([120, 0]) and sailing.scatter < 1e-6
    assert np.abs(shaking.velocity).max() * FRAME < 0.2 and shaking.scatter > 10
    places = [(200, 3), (200, 40), (0, 0)]  # ahead, on another line, and behind
    assert [sailing.on_course(np.array([*place, 50, 15]), 80 * FRAME) for place in places] == [
        True,
        False,
        False,
    ]


@given(st.floats(0, 1), st.floats(0, 1), st.floats(20, 150))
def test_a_sweep_soon_shows_any_place_whole(x, y, width):
    size, frame = np.array([width, 20]), np.array([640, 360])
    reach, centre = 3 * size, size / 2 + (frame - size) * (x, y)
    sweep = Sweep(size, reach, frame, [1.0])
    boxes = np.array(
        [sweep.next_box(np.zeros((1, 2)), np.empty((0, 3))) for _ in range(3 * len(sweep.boxes))]
    )
    assert (np.abs(boxes[:, :2] - centre) <= (reach - size) / 2 + 1e-6).all(1).any()


@pytest.mark.parametrize(("step", "speed"), [(12, 50), (60, 0)])
def test_two_sparse_positions_give_a_ships_course_and_not_a_leaps(step, speed):
    motion = Motion(0, np.zeros(2), 30)
    motion.record(0.24, np.array([step, 0, 80, 20]))
    assert motion.velocity == pytest.approx([speed, 0])


@pytest.mark.parametrize(("in_view", "scores"), [(True, [1, 1]), (False, [0, 1])])
def test_a_hidden_target_has_no_claim_to_what_a_look_alike_fills(in_view, scores):
    boxes, ones = np.array([(100.0, 50, 60, 20), (135, 50, 60, 20)]), np.ones(2)
    response = Response(None, boxes, ones, ones, ones, None, None)
    assert without(response, [np.array([90, 50, 70, 20])], boxes[0], in_view).siamese.tolist() == scores


def test_a_look_alike_is_followed_while_it_hides_the_target():
    rivals, target = Rivals(15 * FRAME), np.array([200.0, 50, 60, 20])
    for number in range(120):
        time, sister = number * FRAME, np.array([100.0 + min(2 * number, 100), 50, 60, 20])
        hidden = sister[0] > 170
        rivals.age(time)
        rivals.observe(time, [Match(sister, 1, 1, None)], None if hidden else target, np.zeros(2), not hidden)
    assert np.array(rivals.boxes(time)) == pytest.approx(sister[None], abs=1)


@pytest.mark.parametrize(("same_course", "speed", "steady"), [(True, 50, True), (False, 0, False)])
def test_a_target_that_comes_out_on_its_course_keeps_its_speed(same_course, speed, steady):
    motion = Motion(0, np.zeros(2), 30)
    for time in FRAME * np.arange(1, 30):
        motion.record(time, np.array([50 * time, 0, 60, 20]))
    again = motion.anew(3, np.array([140, 0]), same_course)
    assert again.predict(4) == pytest.approx((140 + speed, 0)) and (again.scatter < 1) == steady
