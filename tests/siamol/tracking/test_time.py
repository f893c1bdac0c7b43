import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamol import SiamOL, State
from siamol.geometry import centred, iou
from siamol.simulation.drawn import drawn_crossing
from siamol.tracking.clock import FRAME
from siamol.tracking.phases import Phase, Presence
from siamol.video.decoding import Frame
from siamol.video.job import follow
from siamol.video.starts import Start
from twin_det.files.errors import InputError


@given(st.floats(5, 120), st.booleans())
def test_a_hide_passes_through_its_phases_at_the_same_times_at_any_rate(rate, steady):
    presence, began = Presence(grace=0.4, patience=10), {}
    for frame in range(int(11 * rate)):
        presence.missed(1 / rate, steady)
        began.setdefault(presence.phase, frame / rate)
    expected = (
        {Phase.HIDDEN: 0, Phase.LOST: 10} if steady else {Phase.FADING: 0, Phase.HIDDEN: 0.4, Phase.LOST: 10}
    )
    assert began == pytest.approx(expected, abs=1.01 / rate + FRAME)
    presence.seen()
    assert presence == Presence(0.4, 10)


def test_frames_without_times_are_a_25th_of_a_second_apart(tracker, crossing):
    def track(start):
        times = [None if start is None else start + frame / 25 for frame in range(40)]
        tracker.init(crossing[0].frame, crossing[0].box, times[0])
        return [
            tracker.update(shot.frame, time).box for shot, time in zip(crossing[1:], times[1:], strict=False)
        ]

    assert track(1.8e9) == track(None)


def test_a_ship_is_held_past_its_sister_when_frames_are_dropped_in_bursts(tracker):
    rng = np.random.default_rng(0)
    shots = list(drawn_crossing("lookalike", rng).shots(rng))
    frames = [Frame(n, n / 25, shot.frame) for n, shot in enumerate(shots) if n < 30 or n % 20 >= 15]
    overlaps = [
        iou(centred(estimates[1].box), centred(shots[frame.number].box))
        for frame, estimates in follow(tracker, frames, [Start(0, tuple(shots[0].box))])
    ]
    assert np.mean(overlaps) > 0.8 and overlaps[-1] > 0.7


def test_a_hidden_ship_is_lost_after_ten_seconds_however_few_frames_they_have(tracker, crossing):
    tracker.init(crossing[0].frame, crossing[0].box, 0)
    states = [tracker.update(0 * crossing[0].frame, time).state for time in range(1, 14)]
    assert states == [State.OCCLUDED] * 10 + [State.LOST] * 3


@pytest.mark.parametrize(("shift", "state"), [(0, State.VISIBLE), (80, State.LOST)])
def test_after_an_outage_only_a_ship_in_its_place_is_taken_unchecked(tracker, crossing, shift, state):
    frame = crossing[0].frame
    tracker.init(frame, crossing[0].box, 0)
    tracker.update(frame, 0.04)
    assert tracker.update(np.roll(frame, shift, 1), 600).state is state


@pytest.mark.parametrize(("time", "cause"), [(4.9, "go back"), (np.nan, "finite")])
def test_a_bad_time_is_refused_and_loses_nothing(tracker, crossing, time, cause):
    tracker.init(crossing[0].frame, crossing[0].box, 5)
    with pytest.raises(InputError, match=cause):
        tracker.update(crossing[1].frame, time)
    assert tracker.update(crossing[1].frame, 5.04).state is State.VISIBLE


def test_a_config_with_keys_that_are_constants_now_opens_unless_it_changes_them(tmp_path):
    (config := tmp_path / "stored.yaml").write_text(
        "SIAMOL:\n  OCCLUSION: {FAINT: 0.15, WHOLE: [0.85, 0.97]}"
    )
    assert "FAINT" not in SiamOL(device="cpu", config=config).cfg.SIAMOL.OCCLUSION
    with pytest.raises(InputError, match=r"SIAMOL\.CARRY\.SCORE: is always 0\.6"):
        SiamOL(device="cpu", settings=["SIAMOL.CARRY.SCORE", 0.9])
