"""Kills, full disks, hostile files and the network."""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from siamol.weights import KIND, SHIPPED
from twin_det.runtime.weights import load_weights

TRAIN = ["train", "rpn", "otb", "-o", "run", "--weights", SHIPPED, "--resume", "--device=cpu"] + [
    f"--set={setting}"
    for setting in (
        "SOLVER.IMS_PER_BATCH=2",
        "SOLVER.MAX_ITER=10",
        "SOLVER.WARMUP_ITERS=1",
        "SOLVER.CHECKPOINT_PERIOD=1",
        "SIAMOL.TRAIN.CALIBRATION_PAIRS=0",
    )
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, otb):
    shutil.copytree(otb, tmp_path / "otb")
    monkeypatch.chdir(tmp_path)


def kill(process, once, delay):
    """Kill it `delay` seconds after a file that fits the pattern `once` appears."""
    with process:
        while process.poll() is None and not any(Path().glob(once)):
            time.sleep(0.001)
        time.sleep(delay)
        process.kill()
        assert process.wait() in (0, -9), process.stderr.read()


def contents(folder):
    return {
        path: path.read_bytes()
        for path in Path(folder).rglob("*")
        if ".partial-" not in str(path) and path.is_file()
    }


@pytest.fixture(params=["track", "eval"])
def job(request, clip, first_box):
    outputs = ["-o", "out/a.csv", "--video", "out/a.mp4", "--plot", "out/a.png"]
    return (
        ["eval", "otb", "-o", "out"]
        if request.param == "eval"
        else ["track", clip, "--box", first_box, *outputs]
    )


def test_a_kill_or_a_full_disk_leaves_each_output_as_it_was_or_whole(job, spawn, finish):
    assert finish(*job)[0] == 0
    whole, moments = contents("out"), random.Random(0)
    for path in whole:
        path.write_bytes(b"earlier")
    for room in (100, 5000):
        status, message = finish(*job, room=room)
        assert status == 1 and "Traceback" not in message and "File too large" in message.splitlines()[-1]
        assert all(data in (b"earlier", whole[path]) for path, data in contents("out").items())
        assert not any(Path().glob("**/.partial-*"))
    for longest in (0.01, 0.3, 1.2):
        kill(spawn(*job), "out/**/.partial-*", moments.uniform(0, longest))
        found = contents("out")
        assert found.keys() == whole.keys() and all(
            found[path] in (b"earlier", whole[path]) for path in whole
        )
        for scratch in list(Path().glob("**/.partial-*")):
            shutil.rmtree(scratch)


def test_a_growing_table_ends_on_a_whole_row_when_the_disk_fills():
    program = """
import resource
from pathlib import Path
from siamol import Estimate, State
from siamol.video.decoding import Frame
from siamol.video.tables import table_writer
resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
with table_writer(Path("a.csv")) as write:
    for number in range(9):
        write(Frame(number, 0, None), {1: Estimate((1, 2, 3, 4), 1, State.VISIBLE)})
"""
    assert (
        "a.csv"
        in subprocess.run(
            [sys.executable, "-B", "-c", program], capture_output=True, text=True
        ).stderr.splitlines()[-1]
    )
    assert Path("a.csv").read_text().endswith("\n2,0.000,1,1.00,2.00,3.00,4.00,1.000,visible\n")


def test_training_goes_on_after_kills_and_a_full_disk(spawn, finish):
    moments = random.Random(0)
    for step in (1, 4):
        kill(spawn(*TRAIN), f"run/model_{step:07d}.safetensors", moments.uniform(0, 0.1))
    before = contents("run")
    status, message = finish(*TRAIN, room=2**20)
    assert status == 1 and ".safetensors" in message and "Traceback" not in message
    saved = list(Path("run").glob("*.safetensors"))
    assert saved and all(
        path.read_bytes() == before[path] and load_weights(path, KIND).training for path in saved
    )
    assert finish(*TRAIN, "--set=SIAMOL.TRAIN.CALIBRATION_PAIRS=2")[0] == 0
    optimizer = load_weights("run/model_final.safetensors", KIND).training["trainer"]["optimizer"]
    assert {int(state["step"]) for state in optimizer["state"].values()} == {10}


def test_a_diverging_loss_stops_with_advice(finish):
    status, message = finish(*TRAIN, "--set=SOLVER.BASE_LR=1e30")
    assert status == 1 and "lower SOLVER.BASE_LR" in message and "Traceback" not in message
    assert not Path("run/siamol.safetensors").exists()


@pytest.mark.parametrize(
    ("arguments", "victim"),
    [
        ("track otb/Ship --boxes {} -o {}", "ships.csv"),
        ("track otb/Ship --box 1,1,9,9 -o a.csv --plot {}", "otb/Ship/img/9.png"),
        ("eval otb --results-only --results out -o out", "out/sequences.csv"),
        ("ablate otb --config {} -o {}", "table.md"),
        ("import {} -o {}", "SiamRPN.model"),
        ("train rpn otb --weights {} -o out", "out/siamol.safetensors"),
    ],
)
def test_an_output_that_is_also_an_input_is_refused(command, arguments, victim):
    Path("out").mkdir()
    shutil.copy("otb/Ship/groundtruth_rect.txt", "out/Ship.txt")
    Path(victim).write_text("1,1,9,9\n")
    assert "also an input" in command(*arguments.format(victim, victim).split())
    assert Path(victim).read_text() == "1,1,9,9\n"


class Touch:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize("job", ["track otb/Ship --box 1,1,9,9 -o a.csv", "train rpn otb -o run"])
@pytest.mark.parametrize(
    "option", ["--weights=bad.pth", "--config=bad.yaml", "--config=based.yaml", "--set=SEED=open('ran','w')"]
)
def test_no_file_or_setting_runs_code(command, job, option):
    torch.save({"model": Touch()}, "bad.pth")
    Path("bad.yaml").write_text("SEED: !!python/object/apply:os.mkdir [ran]")
    Path("based.yaml").write_text("_BASE_: bad.yaml")
    assert command(*job.split(), option).startswith("error: ") and not Path("ran").exists()
