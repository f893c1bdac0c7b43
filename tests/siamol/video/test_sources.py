import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from siamol.video.sources import read_frames
from twin_det.files.errors import InputError


def test_a_folders_frames_sort_as_numbers(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"{number}.PNG"), np.full((4, 6), number, np.uint8))
    frames = [(frame.number, frame.time, frame.pixels[0, 0].tolist()) for frame in read_frames(tmp_path, 2)]
    assert frames == [(0, 0, [1] * 3), (1, 0.5, [2] * 3), (2, 1, [10] * 3)]
    cv2.imwrite(str(tmp_path / "11.png"), np.zeros((5, 6), np.uint8))
    with pytest.raises(InputError, match=r"11.png: is 6×5"):
        list(read_frames(tmp_path))


def test_a_video_keeps_its_timestamps_and_colours(clip, crossing):
    frames = list(read_frames(clip))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 10)
    assert np.abs(frames[7].pixels.astype(int) - crossing[7].frame).mean() < 5


def test_a_phone_video_is_turned_upright(tmp_path):
    pixels = np.zeros((32, 64, 3), np.uint8)
    pixels[:, :16] = 255
    with av.open(tmp_path / "phone.mp4", "w") as video:
        stream = video.add_stream("libx264", 25, width=64, height=32)
        if not hasattr(stream, "set_display_rotation"):
            pytest.skip("this PyAV cannot write a rotation")
        stream.set_display_rotation(-90)  # clockwise, so the left edge goes to the top
        video.mux([*stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")), *stream.encode()])
    upright = next(read_frames(tmp_path / "phone.mp4")).pixels
    assert upright.shape == (64, 32, 3) and upright[:12].min() > 200


@pytest.mark.parametrize("share", [0, 0.01])
def test_a_video_cut_before_its_first_frame_is_refused(clip, tmp_path, share):
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[: int(share * clip.stat().st_size)])
    with pytest.raises(InputError, match=r"cut.mp4"):
        list(read_frames(tmp_path / "cut.mp4"))


def test_the_real_samples_have_a_frame_for_each_label(shared, caplog):
    folder = shared / "samples" / "video" / "tld_pedestrian2"
    times = [frame.time for frame in read_frames(folder / "pedestrian2.mpg")]
    assert len(times) == len((folder / "gt.txt").read_text().split()) and (np.diff(times) > 0).all()
    assert not caplog.text


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGB", ".JPG"), ("CMYK", ".jpeg"), ("RGBA", ".png"), ("P", ".PNG"), ("LA", ".png"), ("RGB", ".Tiff")],
)
def test_frames_as_cameras_and_editors_save_them(tmp_path, mode, suffix):
    pixels, tags = np.zeros((16, 32, 3), np.uint8), Image.Exif()
    pixels[:, :8], tags[ExifTags.Base.Orientation] = 255, 6  # clockwise
    (folder := tmp_path / "Łódź 船 100%" / "IMG").mkdir(parents=True)
    Image.fromarray(pixels).convert(mode).save(folder / f"kép 1{suffix}", exif=tags)
    (folder / f"._kép 1{suffix}").write_text("macOS leaves these")
    (frame,) = read_frames(folder.parent)
    assert frame.pixels.shape == (32, 16, 3) and frame.pixels[:6].min() > 230 > 25 > frame.pixels[10:].max()


@pytest.mark.parametrize("layout", ["rgba", "pal8", "gray", "rgb48be"])
def test_videos_with_alpha_a_palette_or_deep_pixels(tmp_path, layout):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, :8] = 255
    picture = av.VideoFrame.from_ndarray(pixels, "rgb24")
    if layout == "pal8":
        picture = av.VideoFrame.from_ndarray(
            (pixels[..., 0].copy(), np.arange(256, dtype=np.uint8).repeat(4).reshape(-1, 4)), layout
        )
    with av.open(f"file:{tmp_path}/rtsp: 船 %d.MOV", "w", format="mov") as video:
        stream = video.add_stream("png", 25, width=32, height=16, pix_fmt=layout)
        video.mux([*stream.encode(picture), *stream.encode()])
    (frame,) = read_frames(tmp_path / "rtsp: 船 %d.MOV")
    assert np.abs(frame.pixels.astype(int) - pixels).max() <= 2
