from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from twin_det.config import load_config
from twin_det.data import build_train_loader, load_dataset
from twin_det.data.mapper import SarMapper
from twin_det.files.errors import InputError
from twin_det.files.labels.records import annotation, record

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
