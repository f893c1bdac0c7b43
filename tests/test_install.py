"""The project as others install it, away from the checkout."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
import torch

from twin_det.simulate import scatter_ships, simulated_picture

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the files as they are now, so that building leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("twin_det", "siamol", "configs"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *step)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_both_commands_and_the_configs_work_once_installed(source, tmp_path, route):
    requirement, site = f"git+{source.as_uri()}", tmp_path / "site"
    if route == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
        [requirement] = tmp_path.glob("*.whl")
    run(*PIP, "install", *OFFLINE, "--target", site, requirement)
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}

    ships = scatter_ships(320, 240, 3, seed=4, lengths=(20, 40))
    (tmp_path / "frames").mkdir()
    for frame in range(3):
        cv2.imwrite(str(tmp_path / f"frames/{frame}.png"), simulated_picture(ships, 320, 240))
    run(site / "bin/twin-det", "detect", "frames/0.png", "-o", "ships.csv", "--report", "a.html", **there)
    box = ",".join(map(str, ships[0].box()))
    run(site / "bin/siamol", "track", "frames", "--box", box, "-o", "track.csv", **there)
    for name in ("ships.csv", "track.csv"):
        assert len(list(csv.DictReader((tmp_path / name).read_text().splitlines()))) == 3

    program = """
import siamol
from twin_det.config import load_config
from twin_det.files.config import find_config
print(siamol.__file__, find_config("paper"), load_config("twin_x101_hrsid").MODEL.RESNETS.DEPTH, sep="\\n")
"""
    package, paper, depth = run(sys.executable, "-c", program, **there).splitlines()
    assert Path(package).is_relative_to(site) and Path(paper).is_relative_to(site) and depth == "101"


def test_the_manuals_ten_lines_train_a_twin_head():
    [lines] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-model.md").read_text(), re.DOTALL)
    assert len([line for line in lines.splitlines() if line]) <= 10
    torch.manual_seed(0)
    anchors = 9 * (8 * 8 + 4 * 4)
    positive = torch.rand(2, anchors) < 0.1
    names = {
        "features": [torch.randn(2, 256, 8, 8), torch.randn(2, 256, 4, 4)],
        "positive": positive,
        "score_targets": positive[..., None].float(),
        "box_targets": torch.randn(int(positive.sum()), 4),
        "own_loss": lambda logits, deltas: logits.square().mean(),
    }
    exec(lines, names)
    names["loss"].backward()
    assert all(parameter.grad.any() for parameter in names["head"].parameters())
    assert names["scores"].shape == (2, anchors, 1) and names["offsets"].shape == (2, anchors, 4)
