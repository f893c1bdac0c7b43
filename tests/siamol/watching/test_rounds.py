from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from siamol.watching.course import Course
from siamol.watching.rounds import Rounds

PERIOD, FRAME, SMALL = 0.3, np.array([1920, 1080]), 60


def ship(box, in_question=False):
    return SimpleNamespace(course=Course(np.array(box, float)), id=1, in_question=in_question)


@given(st.lists(st.floats(0.3, 5), min_size=20, max_size=40))
def test_every_row_is_searched_within_four_rounds_however_frames_are_dropped(gaps):
    rounds, searched = Rounds(PERIOD), np.zeros(1080)
    for now in np.cumsum(gaps):
        regions = rounds.plan(now, [], FRAME, SMALL).regions
        for _, top, _, bottom in [(0, 0, *FRAME)] if regions is None else regions:
            searched[int(top) : int(bottom)] = now
        assert now - searched.min() <= 4 * 2 * 2.5 * PERIOD


def test_between_rounds_only_a_ship_in_question_is_looked_at():
    rounds, sure, unsure = Rounds(PERIOD), ship((100, 900, 130, 910)), ship((500, 900, 530, 910), True)
    assert rounds.plan(0, [sure, unsure], FRAME, SMALL).regions is None
    between, due = (rounds.plan(now, [sure, unsure], FRAME, SMALL) for now in (PERIOD, 3 * PERIOD))
    assert [*map(id, between.tracks)] == [id(unsure)] and len(between.regions) == 1 and not between.large
    assert len(due.tracks) == 2 and len(due.regions) == 3 and due.large
