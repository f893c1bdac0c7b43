"""Kills, full disks, hostile files and the network."""

import random
import time
from pathlib import Path

import pytest
import torch

from twin_det.config import load_config
from twin_det.files.errors import InputError
from twin_det.runtime.weights import load_weights
from twin_det.weights import KIND


@pytest.fixture
def training(tiny_run, tmp_path):
    def arguments(folder):
        settings = ["SOLVER.MAX_ITER", 12, "SOLVER.CHECKPOINT_PERIOD", 1, "OUTPUT_DIR", tmp_path / folder]
        return ["train", "--config-file", "twin_lite_ssdd", "--resume", *tiny_run, *settings]

    return arguments


def test_training_that_is_killed_or_fills_the_disk_still_ends_with_the_same_weights(
    training, spawn, finish, wait_for, tmp_path
):
    assert finish(*training("unbroken"), offline=True)[0] == 0
    moments, folder = random.Random(0), tmp_path / "broken"
    for step in (1, 4):
        with spawn(*training("broken")) as process:
            wait_for((folder / f"model_{step:07d}.safetensors").exists, process)
            time.sleep(moments.uniform(0, 0.15))
            process.kill()
    config = (folder / "config.yaml").read_text()
    for size, name in ((2**12, "config.yaml"), (2**20, ".safetensors")):
        status, message = finish(*training("broken"), room=size)
        assert status == 1 and name in message and "Traceback" not in message
        assert (folder / "config.yaml").read_text() == config
    assert all(load_weights(file, KIND).training for file in folder.glob("*.safetensors"))
    for _ in range(2):  # the second has no steps left
        assert finish(*training("broken"))[0] == 0
    a, b = (
        load_weights(tmp_path / name / "model_final.safetensors", KIND) for name in ("unbroken", "broken")
    )
    assert all(torch.equal(a.state[name], b.state[name]) for name in a.state)


@pytest.mark.parametrize("seed", range(3))
def test_killed_detection_keeps_the_earlier_result_and_goes_on(archive, spawn, finish, wait_for, seed):
    assert finish("detect", archive, "-o", "unbroken.csv")[0] == 0
    whole = Path("unbroken.csv").read_text()
    Path("ships.csv").write_text("earlier")
    journal, lines = Path(".ships.csv.finished"), random.Random(seed).randrange(2, 24)
    with spawn("detect", archive, "-o", "ships.csv") as process:
        wait_for(lambda: journal.exists() and journal.read_text().count("\n") >= lines, process)
        process.kill()
    assert Path("ships.csv").read_text() in ("earlier", whole)
    status, message = finish("detect", archive, "-o", "ships.csv")
    assert status == 0 and "finished by an earlier run" in message
    assert Path("ships.csv").read_text() == whole


@pytest.mark.parametrize(
    "command",
    [
        *(f"detect archive/1.png -o earlier.{kind}" for kind in ("csv", "json", "geojson", "gpkg")),
        "detect archive -o earlier.csv",
        "export -o earlier.safetensors",
    ],
)
def test_a_full_disk_gets_one_line_and_loses_nothing(archive, finish, command):
    (output := Path(command.split()[-1])).write_text("earlier")
    status, message = finish(*command.split(), room=2**20 if "export" in command else 100)
    assert status == 1 and output.name in message and len(message.splitlines()) == 1
    assert output.read_text() == "earlier" and not list(Path().glob(".partial-*"))


@pytest.mark.parametrize(
    "command",
    [
        "detect scene.tif -o a.gpkg --report a.html",
        "detect scene.tif -o a.csv --exhaustive",
        "export -o a.onnx",
    ],
)
def test_no_command_reaches_for_the_network(archive, geotiff, finish, command):
    geotiff(torch.ones(64, 64).numpy())
    status, message = finish(*command.split(), offline=True)
    assert status == 0, message


@pytest.mark.parametrize("name", ["config.yaml", "config.py"])
def test_a_config_runs_no_code(tmp_path, name):
    proof = tmp_path / "ran"
    code = {".yaml": f"SEED: !!python/object/apply:os.mkdir ['{proof}']", ".py": f"open('{proof}', 'w')"}
    (file := tmp_path / name).write_text(code[file.suffix])
    with pytest.raises(InputError, match=name):
        load_config(file)
    assert not proof.exists()
