import sys

import pytest

from siamol import cli as siamol
from twin_det import cli as twin_det

ADDRESSES = [
    "rtsp:/admin:hunter2@camera/live",
    "rtsp//admin:hunter2@camera/live",
    "rtps://admin:hunter2@camera//live/",
    "admin:hunter2@camera:554/live",
    " rtsp://admin:hun ter2/hunter2@camera",
    "camera:554/user=admin&password=hunter2",
    "ftp://camera/a.tif?signature=hunter2",
]
COMMANDS = [
    (siamol, "track {} --box 1,1,9,9 -o a.csv"),
    (siamol, "track a.mp4 {} -o a.csv"),
    (siamol, "track a.mp4 --boxes={} -o a.csv"),
    (siamol, "watch {} -o out"),
    (siamol, "{}"),
    (twin_det, "detect {} -o a.csv"),
    (twin_det, "detect . --threshold {} -o a.csv"),
]


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(("tool", "command"), COMMANDS)
def test_a_misplaced_or_mistyped_address_keeps_its_secret(
    monkeypatch, capsys, tmp_path, tool, command, address
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["tool", *(part.format(address) for part in command.split())])
    with pytest.raises(SystemExit) as ending:
        tool.main()
    assert ending.value.code.startswith("error: ") and "ter2" not in ending.value.code + str(
        capsys.readouterr()
    )
