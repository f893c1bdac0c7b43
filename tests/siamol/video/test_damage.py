from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamol.video.annotated import video_writer
from siamol.video.sources import read_frames


def record(path, times=range(60), matrix=None, aspect=None):
    """Noise, with each frame's number as the grey of its top-left corner. Returns the packets' places."""
    rng = np.random.default_rng(0)
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", 25, width=64, height=48, options={"g": "5", "crf": "10"})
        if matrix:
            stream.set_display_matrix(matrix)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for number, time in enumerate(times):
            pixels = rng.integers(100, 156, (48, 64, 1), np.uint8).repeat(3, 2)
            pixels[:16, :16] = 4 * number
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = time
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    with av.open(path) as video:
        return [packet.pos for packet in video.demux() if packet.size]


@pytest.mark.parametrize("kind", ["mp4", "mkv", "ts"])
def test_frames_keep_their_numbers_and_times_past_damage(tmp_path, caplog, kind):
    places = record(path := tmp_path / f"a.{kind}")
    data = bytearray(path.read_bytes())
    data[places[22] : places[25]] = bytes(places[25] - places[22])
    path.write_bytes(data)
    frames = list(read_frames(path))
    assert 35 <= len(frames) < 60 and frames[-1].number == 59
    assert all(frame.time == pytest.approx(frame.number / 25) for frame in frames)
    assert all(abs(frame.pixels[:12, :12].mean() - 4 * frame.number) < 2 for frame in frames[-10:])
    assert f"a.{kind}: is damaged: lost {60 - len(frames)} of its frames" in caplog.text


@pytest.mark.parametrize("kind", ["mp4", "mkv", "ts"])
def test_a_camera_that_pauses_has_lost_nothing(tmp_path, caplog, kind):
    record(path := tmp_path / f"a.{kind}", [*range(20), *range(50, 70)])
    frames = list(read_frames(path))
    assert [frame.number for frame in frames] == list(range(40)) and frames[20].time == pytest.approx(2)
    assert not caplog.text


def test_a_cut_recording_gives_its_frames_and_says_so(tmp_path, clip, caplog):
    record(tmp_path / "whole.mkv")
    for whole in (tmp_path / "whole.mkv", clip):
        (cut := tmp_path / f"cut{whole.suffix}").write_bytes(
            whole.read_bytes()[: whole.stat().st_size * 7 // 10]
        )
        last = list(read_frames(cut))[-1].number
        assert f"{cut.name}: is cut short" in caplog.text and f"after frame {last}" in caplog.text


@given(st.booleans(), st.sampled_from([-1, 1]), st.sampled_from([-1, 1]))
def test_turns_and_mirrors_are_shown_as_the_display_matrix_says(tmp_path_factory, turned, across, down):
    linear = np.diag([across, down])[:: -1 if turned else 1]
    (a, b), (c, d) = (linear << 16).tolist()
    record(path := tmp_path_factory.mktemp("turned") / "a.mp4", [0], [a, b, 0, c, d, 0, 0, 0, 1 << 30])
    [frame] = read_frames(path)
    x, y = np.array([-24, -16]) @ linear + np.array(frame.pixels.shape[1::-1]) // 2  # the dark corner
    assert frame.pixels.shape[:2] == ((64, 48) if turned else (48, 64)) and frame.pixels[y, x].max() < 20


@pytest.mark.parametrize("kind", ["mp4", "mkv"])
def test_the_video_keeps_the_shape_of_wide_pixels(tmp_path, kind):
    record(tmp_path / "a.mp4", range(3), aspect=Fraction(2))
    with video_writer(tmp_path / f"b.{kind}") as write:
        for frame in read_frames(tmp_path / "a.mp4"):
            write(frame, {})
    with av.open(tmp_path / f"b.{kind}") as video:
        assert video.streams.video[0].display_aspect_ratio == Fraction(128, 48)


@pytest.mark.parametrize(
    ("name", "count", "last", "message"),
    [
        ("one_bad_packet.mp4", 99, 99, "lost 1 of its frames (60)"),
        ("damaged.mkv", 126, 149, "lost 24 of its frames (101-124)"),
        ("cut.mkv", 50, 49, "lost its last 2.0 s"),
    ],
)
def test_the_shared_faults(shared, caplog, name, count, last, message):
    frames = list(read_frames(shared / "faults" / name))
    assert (len(frames), frames[-1].number) == (count, last) and message in caplog.text
