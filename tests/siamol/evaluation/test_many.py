import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamol.evaluation.many import count, total
from siamol.evaluation.mot import find_clips, read_rows
from twin_det.files.errors import InputError

TRUTH = np.array([(f, ship, 10 * f, 50 * ship, 40, 20, 1) for f in range(1, 11) for ship in (1, 2)], float)


def test_perfect_tracks_and_none():
    perfect, none = count(TRUTH, TRUTH), count(TRUTH, TRUTH[:0])
    assert (perfect.hota, perfect.idf1, perfect.mota, perfect.switches) == (1, 1, 1, 0)
    assert (none.hota, none.idf1, none.mota) == (0, 0, 0)


def test_two_ships_that_swap_ids_halfway():
    swapped = TRUTH.copy()
    swapped[10:, 1] = 3 - swapped[10:, 1]
    counts = count(TRUTH, swapped)  # each pair of tracks shares 5 of its 15 boxes
    assert (counts.hota, counts.idf1, counts.switches) == (pytest.approx(3**-0.5), 0.5, 2)


def test_a_box_marked_0_counts_neither_way():
    truth = TRUTH.copy()
    truth[4:8, 6] = 0
    assert count(truth, TRUTH).hota == count(truth, TRUTH[truth[:, 6] > 0]).hota == 1


@given(st.integers(0, 1000))
def test_scores_do_not_depend_on_the_order_of_rows_or_the_names_of_ids(seed):
    rng = np.random.default_rng(seed)
    tracks = TRUTH + rng.normal(0, 4, TRUTH.shape) * (0, 0, 1, 1, 0, 0, 0)
    tracks[:, 1] += 2 * (rng.random(len(tracks)) < 0.3)
    first = count(TRUTH, tracks)
    second = total([count(rng.permutation(TRUTH), rng.permutation(tracks * (1, -7, 1, 1, 1, 1, 1)))] * 2)
    assert (second.hota, second.idf1, second.switches) == pytest.approx(
        (first.hota, first.idf1, 2 * first.switches)
    )


@pytest.mark.parametrize(
    "text", ["1,2,3.5,4,5,6\n", "\ufeffframe;id;x;y;w;h\r\n\r\n1;2;3,5;4;5;6;1;-1\r\n", "1 2 3.5 4 5 6 1"]
)
def test_rows_as_people_save_them(tmp_path, text):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    assert read_rows(tmp_path / "a.txt").tolist() == [[1, 2, 3.5, 4, 5, 6, 1]]


@pytest.mark.parametrize(
    ("text", "cause"), [("1,2,3,4", "line 1"), ("1,1,1,1,5,5\n1,1,9,9,5,5", "one id twice")]
)
def test_bad_rows_are_named(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_rows(tmp_path / "a.txt")


def test_eval_scores_our_tracks_and_anothers_in_mot_layout(command, crossing, tmp_path):
    clip, shots = tmp_path / "data/ferry", crossing[:50:2]
    for folder in (clip / "img1", clip / "gt", tmp_path / "Truth"):
        folder.mkdir(parents=True)
    (clip / "seqinfo.ini").write_text("[Sequence]\nframeRate=12.5\n")
    rows = []
    for number, shot in enumerate(shots, 1):
        cv2.imwrite(str(clip / f"img1/{number:06}.jpg"), shot.frame[..., ::-1])
        rows += [(number, ship, x + 1, y + 1, w, h, 1) for ship, (x, y, w, h) in enumerate(shot.boxes) if w]
    for file in (clip / "gt/gt.txt", tmp_path / "Truth/ferry.txt"):
        np.savetxt(file, rows, "%d", ",")
    assert [found.fps for found in find_clips(tmp_path / "data")] == [12.5]
    assert command("eval", tmp_path / "data", "-o", tmp_path / "report", "--results", tmp_path / "Truth") == 0
    _, theirs, ours = (row.split(",") for row in (tmp_path / "report/sequences.csv").read_text().splitlines())
    assert (
        theirs[2:] == ["100.0"] * 3 + ["0"]
        and float(ours[3]) > 40
        and (tmp_path / "report/SiamOL/ferry.txt").exists()
    )
