"""The detector for cameras: its training examples, its looks, and the shipped weights."""

import json

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twin_det import ShipDetector
from twin_det.config import load_config
from twin_det.data import camera_mapper
from twin_det.data.camera_mapper import CameraMapper
from twin_det.deploy import load_model
from twin_det.files.errors import InputError
from twin_det.files.labels.records import annotation, record
from twin_det.runtime.boxes import iou
from twin_det.weights import CAMERA, SHIPPED, is_camera, weights_path


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    """A red ship with an outline, on black."""
    path, pixels = tmp_path_factory.mktemp("frame") / "a.png", np.zeros((720, 1280, 3), np.uint8)
    pixels[300:360, 500:740, 2] = 255
    cv2.imwrite(str(path), pixels)
    outline = [500, 300, 620, 301, 740, 300, 739, 330, 740, 360, 500, 360]
    return record(path, 0, (1280, 720), [annotation((500, 300, 240, 60), 0, outlines=[outline])])


@pytest.fixture(scope="module")
def mapper(frame):
    settings = ["DATASETS.TRAIN", "['a']", "DATASETS.SHARES", "[1]", "INPUT.CAMERA.DISTRACTORS", "False"]
    return CameraMapper(load_config("twin_lite_camera", settings), [frame])


@given(st.integers(0, 10_000))
def test_boxes_lie_on_their_ships_at_any_scale_pasted_ones_too(mapper, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(camera_mapper, "other_camera", lambda image, rng: image)
        patch.setattr(camera_mapper, "_TILTED", 0)
        example = mapper(0, np.random.default_rng(seed))
    red, green, _ = example["image"].numpy().astype(int)
    assert red.shape == (256, 448)
    for x1, y1, x2, y2 in example["instances"].gt_boxes.tensor.numpy().round().astype(int):
        if min(x2 - x1, y2 - y1) > 3:
            assert (red - green > 10)[y1:y2, x1:x2].mean() > 0.85


def test_an_example_depends_on_its_seed_alone(mapper):
    first, second = (mapper(0, np.random.default_rng(1))["image"] for _ in range(2))
    assert (first == second).all()


def test_weights_say_what_they_are_for(tmp_path, monkeypatch):
    assert (weights_path("Camera"), weights_path("radar"), weights_path(None)) == (CAMERA, SHIPPED, SHIPPED)
    assert is_camera(load_model(CAMERA)[0]) and not is_camera(load_model(SHIPPED)[0])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "camera").touch()
    assert weights_path("camera").resolve() == tmp_path / "camera"
    with pytest.raises(InputError, match="radar or camera"):
        is_camera({"INPUT": {"SENSOR": "sonar"}})


@pytest.fixture(scope="module")
def camera():
    return ShipDetector("camera", device="cpu")


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (1080, 1920), (1920, 1080, 3), (40, 30, 4)])
def test_a_blank_picture_of_any_shape_has_no_ships(camera, shape):
    assert camera(np.full(shape, 90, np.uint8)) == []


def best_overlap(ships, box):
    return max((iou(np.array([s.x, s.y, s.x + s.w, s.y + s.h]), np.array(box)) for s in ships), default=0)


def test_it_finds_a_barge_that_fills_the_frame_and_a_white_boat_of_20_pixels(camera, shared):
    assert (
        best_overlap(camera(shared / "samples/video/river_crossing/img/0010.jpg"), (1, 31, 1920, 482)) > 0.6
    )
    with av.open(shared / "samples/video/tanker_drone.mp4") as video:
        strait = next(video.decode(video=0)).to_ndarray(format="rgb24")
    small = cv2.resize(strait, None, fx=20 / 54, fy=20 / 54, interpolation=cv2.INTER_AREA)
    frame = cv2.copyMakeBorder(small, 0, 1080 - len(small), 0, 1920 - small.shape[1], cv2.BORDER_REFLECT)
    assert best_overlap(camera(frame), (55, 44, 75, 54)) > 0.5


def test_the_command_takes_the_name(finish, shared, tmp_path):
    frames = shared / "samples/video/river_crossing/img"
    assert finish("detect", frames / "0002.jpg", "-o", tmp_path / "a.json", "--weights", "camera")[0] == 0
    assert len(json.loads((tmp_path / "a.json").read_text())["annotations"]) == 2


@pytest.mark.parametrize("slope", [-0.2, 0.15])
def test_a_tilted_box_follows_its_hull(slope):
    image, row = np.zeros((200, 400, 3), np.uint8), np.array([[250, 80, 370, 110, 0, *[np.nan] * 3, 0, 0]])
    image[95:110, 250:370] = image[80:95, 290:330] = 255
    tilted, [box] = camera_mapper._tilted(image, row, slope)
    x, y, w, h = cv2.boundingRect((tilted[..., 0] > 200).view(np.uint8))
    assert iou(box, np.array([x, y, x + w, y + h])) > 0.88
