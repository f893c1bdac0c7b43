"""Against RTSP and HTTP servers that these tests run on loopback."""

import base64
import itertools
import re
import signal
import socketserver
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from siamol.video.live import LiveSource, StreamEnded
from siamol.video.sources import read_frames
from twin_det.files.addresses import public_name
from twin_det.files.errors import InputError

PASSWORD = "hunter2"
LOGIN = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
SDP = "v=0\r\ns=ships\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"


class Camera(socketserver.ThreadingTCPServer):
    """Serves 50 frames a second behind a password: H.264 over RTSP, or MJPEG over HTTP."""

    allow_reuse_address = True
    period = 0.02

    def __init__(self, pixels, port=0):
        super().__init__(("127.0.0.1", port), Viewer)
        self.pixels, self.port, self.on, self.frozen = pixels, self.server_address[1], True, False
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, scheme, password=PASSWORD):
        return f"{scheme}://admin:{password}@127.0.0.1:{self.port}/stream?key={password}"

    def ticks(self):
        for number in itertools.takewhile(lambda _: self.on, itertools.count()):
            if not self.frozen:
                yield number
            time.sleep(self.period)

    def stop(self):
        self.on = False
        self.shutdown()
        self.server_close()


class Viewer(socketserver.StreamRequestHandler):
    timeout = 5

    def handle(self):
        with suppress(OSError):
            while request := b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode():
                method = request.split()[0]
                if LOGIN not in request:
                    self.reply(request, "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n')
                elif method == "GET":
                    self.reply(
                        request, "200 OK", "Content-Type: multipart/x-mixed-replace;boundary=ffmpeg\r\n"
                    )
                    return self.send_mjpeg()
                elif method == "DESCRIBE":
                    self.reply(request, "200 OK", f"Content-Length: {len(SDP)}\r\n", SDP)
                else:
                    self.reply(request, "200 OK", "Session: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1\r\n")
                if method == "PLAY" and LOGIN in request:
                    return self.send_h264()

    def reply(self, request, status, headers, body=""):
        order = re.search(r"CSeq: \d+\r\n", request)
        head = f"RTSP/1.0 {status}\r\n{order[0]}" if order else f"HTTP/1.0 {status}\r\n"
        self.wfile.write(f"{head}{headers}\r\n{body}".encode())

    def send_mjpeg(self):
        jpeg = cv2.imencode(".jpg", self.server.pixels[..., ::-1])[1].tobytes()
        head = f"--ffmpeg\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n".encode()
        for _ in self.server.ticks():
            self.wfile.write(head + jpeg + b"\r\n")

    def send_h264(self):
        codec, picture = (
            av.CodecContext.create("libx264", "w"),
            av.VideoFrame.from_ndarray(self.server.pixels, "rgb24"),
        )
        codec.width, codec.height, codec.pix_fmt = picture.width, picture.height, "yuv420p"
        codec.time_base, codec.options = Fraction(1, 50), {"preset": "ultrafast", "tune": "zerolatency"}
        order = itertools.count()
        for picture.pts in self.server.ticks():
            units = re.split(b"\0?\0\0\1", b"".join(map(bytes, codec.encode(picture))))[1:]
            for unit in units:
                header = struct.pack(
                    ">BBHII", 0x80, 96 | 0x80 * (unit is units[-1]), next(order), 1800 * picture.pts, 1
                )
                self.wfile.write(b"$\0" + struct.pack(">H", len(header + unit)) + header + unit)


@pytest.fixture
def camera(crossing):
    server = Camera(cv2.resize(crossing[0].frame, (320, 180)))
    yield server
    server.stop()


def watch(url, timeout=5, patience=20, newest=False, fps=None):
    return LiveSource(url, timeout, patience, newest, fps).frames(threading.Event())


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_stream_goes_on_after_its_server_restarts(camera, scheme, caplog):
    frames = watch(camera.url(scheme))
    seen = list(itertools.islice(frames, 5))
    assert np.abs(seen[0].pixels.astype(int) - camera.pixels).mean() < 6
    camera.stop()
    time.sleep(1)
    again = Camera(np.zeros((90, 160, 3), np.uint8), camera.port)
    while seen[-1].pixels.max() > 50:
        seen.append(next(frames))
    frames.close()
    again.stop()
    assert [frame.number for frame in seen] == list(range(len(seen))) and seen[-1].pixels.shape == (
        180,
        320,
        3,
    )
    assert (np.diff([frame.time for frame in seen]) > 0).all() and seen[-1].time - seen[-2].time > 0.3
    assert "connecting again" in caplog.text and PASSWORD not in caplog.text


def test_newest_frame_mode_skips_what_a_slow_reader_missed(camera):
    frames = watch(camera.url("rtsp"), newest=True)
    assert next(frames).number == 0
    time.sleep(0.6)
    frame = next(frames)
    frames.close()
    assert frame.number > 5 and frame.time == pytest.approx(frame.number / 50, abs=0.05)


def test_a_silent_stream_times_out(camera):
    frames = watch(camera.url("http"), timeout=1, patience=0)
    next(frames)
    camera.frozen = True
    with pytest.raises(StreamEnded, match="stopped after frame"):
        list(frames)


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_wrong_password_is_reported_and_not_shown(camera, scheme):
    with pytest.raises(InputError, match="401") as error:
        next(watch(camera.url(scheme, "letmein")))
    assert "letmein" not in str(error.value)


@pytest.mark.parametrize(
    "rest", ["u:secret@host/a", "u:se@c/ret@host", "host/u=a&p=secret", "host?p=a@secret"]
)
def test_no_part_of_a_password_is_in_the_name(rest):
    assert public_name(f"rtsp://{rest}") in ("rtsp://host", "rtsp://...")


def test_a_webcam_gives_rgb_frames(monkeypatch):
    class Webcam:
        def __init__(self, index):
            self.left = 3 * (index == 2)

        def read(self):
            self.left -= 1
            return self.left >= 0, np.full((4, 4, 3), (1, 2, 3), np.uint8)

        def release(self):
            self.left = 0

    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    assert next(watch("webcam:2")).pixels[0, 0].tolist() == [3, 2, 1]
    with pytest.raises(InputError, match="does not answer"):
        next(watch("webcam"))


@pytest.mark.parametrize("ending", ["ctrl-c", "dead stream"])
def test_the_command_leaves_whole_files(camera, crossing, tmp_path, ending):
    table, video = tmp_path / "track.csv", tmp_path / "track.mp4"
    box = ",".join(map(str, crossing[0].box / 2))
    arguments = ["track", camera.url("rtsp"), "--box", box, "-o", table, "--video", video, "--reconnect", "0"]
    with subprocess.Popen(
        [sys.executable, "-m", "siamol", *arguments], stderr=subprocess.PIPE, text=True
    ) as job:
        while job.poll() is None and not (table.exists() and table.read_text().count("\n") > 10):
            time.sleep(0.05)  # rows appear while it runs
        job.send_signal(signal.SIGINT) if ending == "ctrl-c" else camera.stop()
        errors = job.communicate(timeout=60)[1]
    assert job.returncode == (130 if ending == "ctrl-c" else 1), errors
    assert PASSWORD not in errors and errors.count("\n") <= 1
    rows = table.read_text().splitlines()[1:]
    assert all(row.endswith(",visible") for row in rows) and len(rows) == len(list(read_frames(video))) >= 10


@pytest.mark.parametrize("fps", [None, 2])
def test_mjpeg_is_timed_by_its_arrival_or_by_the_given_rate(camera, fps):
    camera.period = 0.2
    times = [frame.time for frame in itertools.islice(watch(camera.url("http"), fps=fps), 8)]
    assert times == [number / 2 for number in range(8)] if fps else np.median(np.diff(times)) > 0.15


@pytest.mark.parametrize("kind", ["mp4", "mkv"])
def test_live_runs_keep_each_others_files_and_a_killed_one_leaves_its_video(camera, tmp_path, command, kind):
    table, video = tmp_path / "track.csv", tmp_path / f"track.{kind}"
    table.write_text("earlier")
    arguments = ["track", camera.url("rtsp"), "--box", "50,50,40,20", "-o", table, "--video", video]
    with subprocess.Popen([sys.executable, "-m", "siamol", *arguments, "--every-frame"]) as job:
        while job.poll() is None and not (video.exists() and table.read_text().count("\n") > 120):
            time.sleep(0.05)
        second = command(*arguments)
        job.kill()
    assert "track.csv: another run is writing it" in second
    assert (tmp_path / "track.1.csv").read_text() == "earlier" and "\0" not in table.read_text()
    assert len(list(read_frames(video))) >= table.read_text().count("\n") - 55  # all but the last second
