import numpy as np
import pytest
from got10k.experiments import ExperimentOTB
from got10k.utils.metrics import center_error, rect_iou
from hypothesis import given
from hypothesis import strategies as st

from siamol.evaluation.metrics import average, score
from siamol.evaluation.results import read_results
from siamol.evaluation.sequences import find_sequences


def got10k_curves(boxes, truth):
    toolkit = ExperimentOTB.__new__(ExperimentOTB)  # its constructor downloads the dataset
    toolkit.nbins_iou, toolkit.nbins_ce = 21, 51
    boxes = np.concatenate([truth[:1], boxes[1:]])
    return toolkit._calc_curves(rect_iou(boxes, truth), center_error(boxes, truth))


@given(st.integers(0, 1000), st.booleans())
def test_curves_equal_the_got10k_toolkits(seed, whole_pixels):
    rng = np.random.default_rng(seed)
    truth = rng.uniform(20, 100, (50, 4)).round()
    boxes = np.abs(truth + rng.normal(0, 12, truth.shape)).round(0 if whole_pixels else 6)
    success, precision = got10k_curves(boxes, truth)
    ours = score(boxes, truth)
    assert ours.success_curve == pytest.approx(success) and ours.precision_curve == pytest.approx(precision)


def test_published_boxes_get_their_known_scores(shared):
    sequences = find_sequences(shared / "datasets" / "OTB")
    for name, known in (("SiamRPN", 69.2), ("ATOM", 74.5)):
        results = read_results(shared / "peers" / "otb_results" / name, sequences)
        pairs = list(zip(results, sequences, strict=True))
        ours = average([result.scores(sequence) for result, sequence in pairs]).success
        assert ours == pytest.approx(np.mean([got10k_curves(r.boxes, s.boxes)[0] for r, s in pairs]))
        assert round(100 * ours, 1) == known


def test_a_perfect_tracker_scores_20_of_21():
    truth = np.tile([5.0, 5, 10, 10], (9, 1))
    assert score(truth, truth).success == pytest.approx(20 / 21)


def test_hidden_frames_are_scored_apart():
    truth = np.tile([5.0, 5, 10, 10], (100, 1))
    boxes, called = truth.copy(), np.ones(100, bool)
    truth[10:20] = truth[50:60] = np.nan
    called[12:22] = False  # back on the third frame after the first hide
    boxes[60:85] = np.nan  # and one frame too late after the second
    scores = score(boxes, truth, called)
    assert scores.precision == pytest.approx(55 / 80)
    assert [scores.hidden.tolist(), scores.visible.tolist(), scores.recovered.tolist()] == [
        [8, 20],
        [78, 80],
        [1, 2],
    ]
