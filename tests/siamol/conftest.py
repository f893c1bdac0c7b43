import logging
import sys

import cv2
import numpy as np
import pytest

from siamol import cli
from siamol.simulation.drawn import drawn_crossing
from siamol.video.annotated import video_writer
from siamol.video.decoding import Frame


@pytest.fixture(autouse=True)
def warnings_are_logged(caplog):
    """NNCF's `set_log_level`, in an earlier test, also raises the level of pytest's handler."""
    caplog.set_level(logging.WARNING, "siamol")


@pytest.fixture(scope="session")
def tracker():
    from siamol import SiamOL

    return SiamOL(device="cpu")


@pytest.fixture(scope="session")
def crossing():
    """A drawn ship that passes behind a ferry."""
    rng = np.random.default_rng(0)
    return list(drawn_crossing("full", rng).shots(rng))


@pytest.fixture(scope="session")
def clip(crossing, tmp_path_factory):
    """The first 20 frames of the crossing, at 10 a second."""
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    with video_writer(path) as write:
        for number, shot in enumerate(crossing[:20]):
            write(Frame(number, number / 10, shot.frame), {})
    return path


@pytest.fixture(scope="session")
def first_box(crossing):
    return ",".join(f"{value:g}" for value in crossing[0].box)


@pytest.fixture(scope="session")
def otb(crossing, tmp_path_factory):
    """A dataset of one short sequence."""
    root = tmp_path_factory.mktemp("otb")
    (root / "Ship" / "img").mkdir(parents=True)
    for number, shot in enumerate(crossing[:8], 1):
        cv2.imwrite(str(root / "Ship" / "img" / f"{number}.jpg"), shot.frame[..., ::-1])
    boxes = np.array([shot.box for shot in crossing[:8]]) + np.array([1, 1, 0, 0])
    np.savetxt(root / "Ship" / "groundtruth_rect.txt", boxes, "%d", ",")
    return root


@pytest.fixture
def command(monkeypatch):
    """Run `siamol` in this process. It returns 0, an exit status, or the error line."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["siamol", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code

    return call


@pytest.fixture
def package():
    return "siamol"
