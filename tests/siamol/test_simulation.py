from itertools import islice

import numpy as np
import pytest

from siamol.simulation.crossings import KINDS
from siamol.simulation.drawn import drawn_crossing


def shots(kind, seed):
    rng = np.random.default_rng(seed)
    return drawn_crossing(kind, rng).shots(rng)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_starts_in_plain_view_and_its_seed_fixes_it(kind):
    first, again, other = (next(islice(shots(kind, seed), 1, None)) for seed in (1, 1, 2))
    assert first.visible > 0.95
    assert np.array_equal(first.frame, again.frame) and not np.array_equal(first.frame, other.frame)


def test_a_full_crossing_hides_the_ship_and_shows_it_again(crossing):
    assert min(shot.visible for shot in crossing) < 0.05 and crossing[-1].visible > 0.95
