import csv
import shutil
import signal
import subprocess
import sys
from itertools import groupby

import av
import pytest

from siamol.demo import demo
from siamol.video.counting import Line


def read(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_help_does_not_import_torch():
    code = "import sys, siamol.cli; siamol.cli.app(['--help'], standalone_mode=False)"
    code += "; sys.exit('torch' in sys.modules)"
    assert (
        "track"
        in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    )


def test_tracking_with_the_shipped_weights_does_not_import_torch(clip, first_box, tmp_path):
    code = "import sys, siamol.cli; siamol.cli.app(standalone_mode=False); sys.exit('torch' in sys.modules)"
    arguments = ["track", clip, "--box", first_box, "-o", tmp_path / "a.csv", "--device", "cpu"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)
    assert len(read(tmp_path / "a.csv")) == 20


def test_track_writes_the_csv_a_video_a_plot_and_counts(command, clip, first_box, crossing, tmp_path, capsys):
    middle = crossing[10].box[0] + crossing[10].box[2] / 2
    arguments = [
        "track",
        clip,
        "--box",
        "200,100,80,40@5",
        "--box",
        first_box,
        "--line",
        f"{middle},0,{middle},360",
    ]
    outputs = ["-o", tmp_path / "new" / "a.csv", "--video", tmp_path / "a.mp4", "--plot", tmp_path / "a.png"]
    assert command(*arguments, *outputs) == 0
    rows = read(tmp_path / "new" / "a.csv")
    assert list(rows[0]) == ["frame", "time_s", "id", "x", "y", "w", "h", "score", "state"]
    expected = [(frame, ship) for frame in range(20) for ship in (1, 2) if ship == 2 or frame >= 5]
    assert [(int(row["frame"]), int(row["id"])) for row in rows] == expected
    assert [float(rows[0][key]) for key in "xywh"] == crossing[0].box.tolist()
    assert [float(rows[-1][key]) for key in "xywh"] == pytest.approx(crossing[19].box, abs=6)
    assert rows[-1]["time_s"] == "1.900" and (tmp_path / "a.png").stat().st_size
    with av.open(tmp_path / "a.mp4") as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.frames) == (
            "h264",
            "yuv420p",
            20,
        )
    assert capsys.readouterr().out.startswith(f"line {middle},0,{middle},360: left ")

    assert command(*arguments, "-o", tmp_path / "b.csv") == 0
    assert read(tmp_path / "b.csv") == rows


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--box", "700,10,20,20"], "outside the 640×360 frame"),
        (["--box", "1,2,3"], "expected X,Y,W,H"),
        (["--box", "1,2,30,30@x"], "frame number"),
        (["--box", "1,2,30,30@20"], "the last frame is 19"),
        (["--boxes", "absent.csv"], "absent.csv"),
        (["--box", "1,2,30,30", "--video", "out.gif"], ".mp4"),
        (["--box", "1,2,30,30", "--line", "5,5,5,5"], "two different points"),
        (["--box", "1,2,30,30", "--weights", "absent.safetensors"], "absent.safetensors"),
        (["--box", "1,2,30,30", "--set", "SIAMOL.TYPO=1"], "SIAMOL.TYPO"),
        (["--box", "1,2,30,30", "--set", "SIAMOL.ONLINE.WEIGHT=2.0"], "0 to 1"),
        (["--box", "1,2,30,30", "--set", "SIAMOL.TEMPLATE.UPDATE=lineal"], "linear"),
        (["--box", "1,2,30,30"] * 65, "the limit is 64"),
    ],
)
def test_bad_input_gets_one_line_and_clobbers_nothing(command, clip, tmp_path, arguments, cause):
    (tmp_path / "track.csv").write_text("earlier")
    message = command("track", clip, "-o", tmp_path / "track.csv", *arguments)
    assert cause in message and "\n" not in message
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("track.csv", "earlier")]


def test_an_input_is_never_an_output(command, clip, tmp_path):
    source = shutil.copy(clip, tmp_path)
    assert "also an input" in command(
        "track", source, "--box", "1,1,9,9", "-o", tmp_path / "a.csv", "--video", source
    )


def test_the_demo_follows_its_ship_through_an_occlusion(tmp_path, crossing):
    demo(tmp_path)
    rows = read(tmp_path / "track.csv")
    ship = min(rows[: len(rows) // 8], key=lambda row: abs(float(row["y"]) - crossing[0].box[1]))["id"]
    rows = [row for row in rows if row["id"] == ship]
    assert [state for state, _ in groupby(row["state"] for row in rows)] == ["visible", "occluded", "visible"]
    assert [float(rows[-1][key]) for key in "xywh"] == pytest.approx(crossing[-1].box, abs=10)


def test_odd_names_and_a_config_by_name_work_anywhere(command, clip, first_box, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, outputs = shutil.copy(clip, "Łódź 船.MP4"), ["é 1/a.CSV", "é 1/100% b.MP4", "é 1/$c_.PNG"]
    options = [f"--{name}={path}" for name, path in zip(("output", "video", "plot"), outputs, strict=True)]
    assert command("track", source, "--box", first_box, "--config", "rpn_r18", *options) == 0
    assert len(read(tmp_path / outputs[0])) == 20 and all(
        (tmp_path / path).stat().st_size for path in outputs
    )


def test_a_stopped_rerun_leaves_the_complete_track(command, clip, first_box, tmp_path, monkeypatch):
    (table := tmp_path / "track.csv").write_text("complete")
    monkeypatch.setattr(Line, "observe", lambda *_: signal.raise_signal(signal.SIGINT))
    assert command("track", clip, "--box", first_box, "-o", table, "--line", "1,1,9,9") == 130
    assert table.read_text() == "complete" and len(read(tmp_path / "track.partial.csv")) == 1
