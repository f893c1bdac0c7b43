from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from twin_det.config import load_config
from twin_det.data import build_train_loader, load_dataset
from twin_det.data.mapper import SarMapper
from twin_det.data.mining import with_mistakes
from twin_det.files.errors import InputError
from twin_det.files.labels.records import annotation, record
from twin_det.simulate import SimulatedShip, simulated_picture
from twin_det.weights import SHIPPED

GEOMETRY_ONLY = [x for key in ("GAIN", "SPECKLE", "BLUR", "SIDE_LOBES") for x in (f"INPUT.SAR.{key}", "0.0")]


@pytest.fixture(scope="module")
def rectangle(tmp_path_factory):
    """A white rectangle on black, labelled 2 pixels left of and 3 above where it is."""
    pixels = np.zeros((200, 300), np.uint8)
    pixels[83:103, 122:162] = 255
    Image.fromarray(pixels).save(path := tmp_path_factory.mktemp("rectangle") / "a.png")
    return record(path, 0, (300, 200), [annotation((120, 80, 40, 20), 0)])


@given(seed=st.integers(0, 10_000), crop=st.sampled_from(["0", "256"]))
def test_labels_follow_the_pixels_and_keep_their_offset(configs, rectangle, seed, crop):
    settings = ["INPUT.SAR.CROP_SIZE", crop, "INPUT.SAR.MOSAIC", "0.0", "INPUT.SAR.LABEL_OFFSET", "(2., 3.)"]
    settings += ["INPUT.SAR.ON_SHIP", "1.0", "INPUT.MIN_SIZE_TRAIN", "(150, 333)", *GEOMETRY_ONLY]
    mapper = SarMapper(load_config(configs / "twin_lite_ssdd.yaml", settings), [rectangle])
    example = mapper(0, np.random.default_rng(seed))
    rows, columns = np.nonzero(example["image"][0].numpy() > 127)
    for box in example["instances"].gt_boxes.tensor.numpy():
        drawn = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        np.testing.assert_allclose(box + np.array([2, 3, 2, 3]), drawn, atol=0.75)


@given(seed=st.integers(0, 10_000))
def test_pasted_and_unscaled_ships_keep_their_pixels_and_get_labels(rectangle, seed):
    settings = "INPUT.SAR.UNSCALED 1 INPUT.SAR.ON_SHIP 1 INPUT.SAR.MOSAIC 0 INPUT.SAR.LABEL_OFFSET (2.,3.)"
    cfg = load_config("twin_lite_ssdd_stage2", [*settings.split(), *GEOMETRY_ONLY])
    mapper = SarMapper(cfg, [rectangle])
    example = mapper(0, np.random.default_rng(seed))
    labelled = np.zeros((256, 256), np.uint8)
    for x1, y1, x2, y2 in (example["instances"].gt_boxes.tensor.numpy() + np.array([2, 3, 2, 3])).astype(int):
        labelled[y1:y2, x1:x2] = 255
    assert len(example["instances"]) > 2 and (example["image"][0].numpy() == labelled).all()


def test_batches_depend_only_on_the_seed_and_the_step(configs, generated):
    records = load_dataset(str(generated / "train.json"), "train").records
    always = [value.replace("0.0", "1.0") for value in GEOMETRY_ONLY]

    def third_batch(first_step, *settings):
        cfg = load_config(
            configs / "twin_lite_ssdd.yaml", [*always, "DATALOADER.NUM_WORKERS", "0", *settings]
        )
        batch = next(islice(build_train_loader(cfg, records, first_step), 2 - first_step, None))
        return torch.stack([example["image"] for example in batch])

    assert torch.equal(third_batch(0), third_batch(2, "DATALOADER.NUM_WORKERS", "1"))
    assert not torch.equal(third_batch(0), third_batch(0, "SEED", "2"))


def test_an_image_of_another_size_than_its_labels_is_refused_in_one_line(configs, rectangle):
    cfg = load_config(configs / "twin_lite_ssdd.yaml", ["DATALOADER.NUM_WORKERS", "1"])
    with pytest.raises(InputError, match=r"\A[^\n]*a\.png: is 300×200[^\n]*\Z"):
        next(build_train_loader(cfg, [rectangle | {"width": 600}]))


@pytest.fixture(scope="module")
def slanted(tmp_path_factory):
    """A hull of 80 by 16 pixels at 30°, inside an outline that was drawn around its blur."""
    pixels = np.zeros((200, 300), np.uint8)
    hull, outline = (cv2.boxPoints(((150, 100), size, 30)) for size in ((79, 15), (82, 18)))
    cv2.fillPoly(pixels, [np.rint((hull - 0.5) * 16).astype(np.int32)], 255, shift=4)
    Image.fromarray(pixels).save(path := tmp_path_factory.mktemp("slanted") / "a.png")
    box = [*outline.min(0), *np.ptp(outline, axis=0)]
    return record(path, 0, (300, 200), [annotation(box, 0, outlines=[outline.ravel().tolist()])])


@given(seed=st.integers(0, 10_000), crop=st.sampled_from(["96", "256"]))
def test_hulls_follow_the_pixels_unless_they_are_cut(slanted, seed, crop):
    settings = f"INPUT.SAR.CROP_SIZE {crop} INPUT.SAR.MOSAIC 0 INPUT.SAR.ON_SHIP 1"
    mapper = SarMapper(load_config("twin_lite_ssdd", [*settings.split(), *GEOMETRY_ONLY]), [slanted])
    example = mapper(0, np.random.default_rng(seed))
    image = example["image"][0].numpy() > 127
    for x, y, width in example["instances"].gt_hulls.numpy():
        if np.isnan(width):
            assert min(example["instances"].gt_boxes.tensor[0, :2]) <= 0 or (
                max(example["instances"].gt_boxes.tensor[0, 2:]) >= len(image) - 1
            )
            continue
        points, length = np.argwhere(image)[:, ::-1], np.hypot(x, y)
        assert np.ptp(points @ (x, y)) / length == pytest.approx(length, rel=0.08)
        assert image.sum() == pytest.approx(length * width, rel=0.08)


def test_each_dataset_has_its_share_and_its_label_offset(rectangle):
    settings = "DATASETS.TRAIN ['a','b'] DATASETS.SHARES [3,1] DATASETS.LABEL_OFFSETS [[2,3],[0,0]]"
    records = [rectangle | {"dataset": 0}] + [rectangle | {"dataset": 1}] * 9
    sources = SarMapper(load_config("twin_lite_ssdd", settings.split()), records).sources
    rng = np.random.default_rng(0)
    assert np.mean([sources.draw(rng) == 0 for _ in range(2000)]) == pytest.approx(0.75, abs=0.03)
    assert [sources[index].objects[0, :2].tolist() for index in (0, 5)] == [[122, 83], [120, 80]]
    with pytest.raises(InputError, match=r"DATASETS\.SHARES needs an item for each of the 1"):
        SarMapper(load_config("twin_lite_ssdd", ["DATASETS.SHARES", "[3,1]"]), [rectangle])


def test_pieces_go_to_the_false_alarms_and_misses_of_the_starting_weights(tmp_path):
    labelled, unlabelled = SimulatedShip(100, 100, 30, 20), SimulatedShip(700, 150, 30, 70)
    Image.fromarray(simulated_picture([labelled, unlabelled], 800, 600)).save(path := tmp_path / "a.png")
    labels = [annotation(labelled.box(), 0), annotation((390, 490, 20, 20), 0)]
    [mined] = with_mistakes([record(path, 0, (800, 600), labels)], SHIPPED)
    np.testing.assert_allclose(mined["mistakes"], [(700, 150), (400, 500)], atol=3)
    settings = "INPUT.SAR.ON_MISTAKE 1 INPUT.SAR.MOSAIC 0 INPUT.SAR.CROP_SIZE 128 INPUT.SAR.UNSCALED 1"
    mapper = SarMapper(load_config("twin_lite_ssdd", [*settings.split(), *GEOMETRY_ONLY]), [mined])
    examples = [mapper(0, np.random.default_rng(seed)) for seed in range(12)]
    seen = {(len(example["instances"]), bool(example["image"].max() > 200)) for example in examples}
    assert seen == {(0, True), (1, False)}


def test_simulated_batches_come_as_crops_or_as_windows_with_hulls_of_every_size():
    settings = "DATASETS.TRAIN ['simulated'] DATASETS.SHARES [] DATASETS.LABEL_OFFSETS []"
    settings += " INPUT.SAR.WINDOWS 0.4 DATALOADER.NUM_WORKERS 0"
    cfg, records = (
        load_config("twin_lite_radar", settings.split()),
        load_dataset("simulated", "train").records,
    )
    batches = list(islice(build_train_loader(cfg, records[:24]), 12))
    assert {(len(batch), *batch[0]["image"].shape) for batch in batches} == {
        (3, 1, 384, 384),
        (48, 1, 96, 96),
    }
    hulls = torch.cat([example["instances"].gt_hulls for batch in batches for example in batch])
    lengths = hulls[hulls.isfinite().all(1), :2].norm(dim=1)
    assert lengths.min() < 3 and lengths.max() > 150
