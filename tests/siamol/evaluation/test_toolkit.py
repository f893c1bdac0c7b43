import numpy as np

from siamol import Got10kTracker
from siamol.evaluation.metrics import score
from siamol.evaluation.results import read_results
from siamol.evaluation.sequences import Sequence, find_sequences


def test_the_got10k_toolkit_drives_the_tracker(otb):
    [sequence] = find_sequences(otb)
    boxes, _ = Got10kTracker(device="cpu").track(sequence.frames, sequence.boxes[0])
    assert score(boxes, sequence.boxes).success > 0.8 and boxes[-1, 0] != boxes[0, 0]


def test_results_for_tiger1_may_start_at_its_sixth_frame(tmp_path):
    truth = np.array([[30.0 * frame, 0, 20, 20] for frame in range(9)])
    sequence = Sequence("Tiger1", [], truth, origin=0)
    for first in (0, 5):
        np.savetxt(tmp_path / "Tiger1.txt", truth[first:], delimiter=",")
        assert read_results(tmp_path, [sequence])[0].scores(sequence).precision == 1
