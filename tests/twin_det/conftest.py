import json
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin

from twin_det import ShipDetector
from twin_det.simulate import scatter_ships, simulated_picture

ROOT = Path(__file__).parents[2]
# UTM zone 31N, far out in the Gulf of Guinea.
OPEN_SEA = {"crs": "EPSG:32631", "transform": from_origin(400_000, 200_000, 10, 10)}


@pytest.fixture(scope="session")
def configs():
    return ROOT / "configs"


@pytest.fixture(scope="session")
def detector():
    return ShipDetector(device="cpu")


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """A COCO dataset of simulated pictures, a quarter of them without ships."""
    root = tmp_path_factory.mktemp("generated")
    for split, seeds in (("train", range(32)), ("val", range(100, 112))):
        (root / split).mkdir()
        images, annotations = [], []
        for seed in seeds:
            ships = scatter_ships(128, 128, seed % 4, seed, lengths=(16, 30))
            cv2.imwrite(str(root / split / f"{seed}.png"), simulated_picture(ships, 128, 128, seed))
            images.append({"id": seed, "file_name": f"{seed}.png", "width": 128, "height": 128})
            annotations += [{"image_id": seed, "category_id": 7, "bbox": s.box().tolist()} for s in ships]
        labels = {"images": images, "annotations": annotations, "categories": [{"id": 7, "name": "ship"}]}
        (root / f"{split}.json").write_text(json.dumps(labels))
    return root


@pytest.fixture
def geotiff(tmp_path):
    """Writes an array of one or more bands, on open sea unless told otherwise."""

    def write(values, name="scene.tif", **profile):
        bands = values[None] if values.ndim == 2 else values
        count, height, width = bands.shape
        profile = profile if "gcps" in profile else OPEN_SEA | profile
        with rasterio.open(
            tmp_path / name, "w", width=width, height=height, count=count, dtype=bands.dtype, **profile
        ) as file:
            file.write(bands)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def hits():
    """For each simulated ship, how many detections have their centre on it."""

    def count(ships, found):
        centres = np.array([(f.x + f.w / 2, f.y + f.h / 2) for f in found]).reshape(-1, 2)
        return [int((np.hypot(*(centres - (s.x, s.y)).T) < s.length / 2).sum()) for s in ships]

    return count


@pytest.fixture(scope="session")
def tiny_run(generated):
    """Settings for a few steps on the generated dataset, from random weights."""
    return [
        *("MODEL.WEIGHTS", "", "MODEL.DEVICE", "cpu"),
        *("DATASETS.TRAIN", repr([str(generated / "train.json")])),
        *("DATASETS.TEST", repr([str(generated / "val.json")])),
        *("INPUT.SAR.CROP_SIZE", "96", "INPUT.SAR.MOSAIC", "0.0", "MODEL.BACKBONE.FREEZE_AT", "0"),
        *("TEST.INT8_EXAMPLES", "0", "SOLVER.MAX_ITER", "6"),
    ]


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """A folder `archive` of 24 pictures with two ships each, in the working directory."""
    monkeypatch.chdir(tmp_path)
    Path("archive").mkdir()
    for seed in range(24):
        ships = scatter_ships(320, 320, 2, seed, lengths=(20, 40))
        cv2.imwrite(f"archive/{seed}.png", simulated_picture(ships, 320, 320, seed))
    return Path("archive")


@pytest.fixture
def package():
    return "twin_det"


@pytest.fixture(scope="session")
def wait_for():
    def wait(condition, process):
        while not (found := condition()):
            assert process.poll() is None or condition(), process.stderr.read()
            time.sleep(0.002)
        return found

    return wait
