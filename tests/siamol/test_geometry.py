import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamol.geometry import Crop, Zoom, centred, cornered, inside_frame, iou
from twin_det.files.errors import InputError

place, side = st.floats(-500, 500), st.floats(1, 500)
boxes = st.tuples(place, place, side, side).map(np.array)


@given(boxes, boxes)
def test_iou_is_a_symmetric_share(a, b):
    assert 0 <= iou(a, b) == pytest.approx(iou(b, a))
    assert iou(a, a) == pytest.approx(1)


@given(boxes, boxes)
def test_box_conversions_undo_each_other(box, other):
    window = Crop(other[:2], Zoom(112, 0.5, 0.5)(other[2:]), 224)
    assert cornered(centred(box)) == pytest.approx(box, abs=1e-9)
    assert window.to_frame(window.to_crop(box)) == pytest.approx(box, abs=1e-9)


@given(boxes)
def test_a_box_is_cut_to_its_part_in_the_frame_or_refused(box):
    frame = np.array([0.0, 0, 300, 200])
    try:
        part = inside_frame(box, (200, 300))
    except InputError:
        assert iou(centred(box), centred(frame)) < 1e-9
    else:
        shared = part[2:].prod()
        union = box[2:].prod() + frame[2:].prod() - shared
        assert iou(centred(box), centred(frame)) == pytest.approx(shared / union, abs=1e-9)
        assert inside_frame(part, (200, 300)) == pytest.approx(part)


def test_zoom_without_stretch_is_siamrpns():
    assert Zoom(127, 0.5, 0)(np.array([100.0, 20])) == pytest.approx([np.sqrt(160 * 80) / 127] * 2)


def test_stretch_gives_a_barge_height():
    barge = np.array([400.0, 25])
    width, height = barge / Zoom(112, 0.5, 0.5)(barge)
    assert width / height == pytest.approx(4) and height > 20


@pytest.mark.parametrize("scale", [0.5, 1, 3])
def test_a_crop_shows_a_box_where_to_crop_puts_it(scale):
    frame = np.zeros((400, 400, 3), np.uint8)
    frame[190:202, 170:194] = 255
    window = Crop(np.array([196.0, 200]), np.array([scale, scale * 0.7]), 128)
    weights = window.pixels(frame)[..., 0] / 255
    centre = [(weights.sum(axis) @ (np.arange(128) - 63.5)) / weights.sum() for axis in (0, 1)]
    assert centre == pytest.approx(window.to_crop(centred([170, 190, 24, 12]))[:2], abs=0.1)


def test_a_box_on_the_edge_is_cut_to_the_frame():
    assert inside_frame([-10, 90, 30, 30], (100, 200, 3)).tolist() == [0, 90, 20, 10]


@pytest.mark.parametrize("box", [[200, 0, 5, 5], [-9, 0, 9, 5], [1, 1, 0, 5], [1, np.nan, 5, 5], [1, 2], "x"])
def test_a_bad_box_is_refused(box):
    with pytest.raises(InputError, match="box"):
        inside_frame(box, (100, 200, 3))
