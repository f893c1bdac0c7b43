"""`siamol watch` and its page, against a camera that these tests run on loopback."""

import http.client
import re
import signal
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest
from playwright.sync_api import expect

from siamol.video.counting import Line
from siamol.video.decoding import Frame
from siamol.watching.days import Days
from siamol.watching.server import Server, parse_address
from siamol.watching.watch import Watch

PASSWORD = "hunter2"


def camera_at(port, content_type, parts):
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {content_type}\r\n\r\n".encode())
                self.wfile.writelines(parts())

    server = ThreadingHTTPServer(("127.0.0.1", port), Camera)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    return server


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def get(port, path, host=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request("GET", path, headers={"Host": host} if host else {})
    response = connection.getresponse()
    return response.status, response.read()


def test_it_waits_for_a_camera_that_is_down_at_launch_and_keeps_the_password(
    spawn, finish, crossing, tmp_path
):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    url = f"http://admin:{PASSWORD}@127.0.0.1:{port}/live?key={PASSWORD}"
    process = spawn("watch", url, "-o", tmp_path, "--serve", "0", "--timeout", "1", offline=False)
    said = process.stderr.readline() + process.stderr.readline()
    served = int(re.search(r"at http://127.0.0.1:(\d+)/", said)[1])
    assert "waiting for it" in said and b'"live": false' in get(served, "/status.json")[1]
    assert "another run" in finish("watch", url, "-o", tmp_path)[1]
    until(lambda: b"camera lost" in get(served, "/status.json")[1])

    def pictures():
        jpeg = cv2.imencode(".jpg", crossing[0].frame[..., ::-1])[1].tobytes()
        while not time.sleep(0.05):
            yield b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)

    camera = camera_at(port, "multipart/x-mixed-replace;boundary=x", pictures)
    until(lambda: b'"arrival"' in get(served, "/status.json")[1])
    shown = b"".join(get(served, path)[1] for path in ("/", "/status.json"))
    process.send_signal(signal.SIGTERM)
    said += process.communicate(timeout=30)[1]
    camera.shutdown()
    written = b"".join(file.read_bytes() for file in tmp_path.rglob("*.*"))
    assert process.returncode == 0 and b"camera back" in written
    assert PASSWORD.encode() not in shown + written + said.encode()


def test_a_recording_is_refused_since_a_restart_would_count_it_again(command, clip, tmp_path):
    assert "track --auto" in command("watch", clip, "-o", tmp_path / "out")
    camera = camera_at(0, "video/mp4", lambda: [clip.read_bytes()])
    assert "is a recording" in command(
        "watch", f"http://127.0.0.1:{camera.server_port}/a.mp4", "-o", tmp_path
    )
    camera.shutdown()


def test_it_listens_on_loopback_unless_told_otherwise():
    assert parse_address("8080") == ("127.0.0.1", 8080)
    assert parse_address("0.0.0.0:80") == ("0.0.0.0", 80) and parse_address("[::1]:80") == ("::1", 80)


@pytest.fixture
def served(auto, harbour, tmp_path):
    line = Line((240, 0, 240, 240))
    watch = Watch(auto, Days(tmp_path, 1e9), {line.name: line}, None, 0, lambda _: None)

    def sail(first, last):
        for number in range(first, last):
            watch.see(Frame(number, number / 10, harbour.picture(red=(10 + 5 * number, 100, 60, 20))))

    with Server("127.0.0.1", 0) as server, server.showing(watch, "<b>rtsp://camera</b>"):
        yield server, sail


def test_it_serves_nothing_but_its_own_pages_and_to_no_other_site(served):
    server, sail = served
    port = server.server_address[1]
    sail(0, 12)
    assert [get(port, path)[0] for path in ("/", "/picture.jpg?1", "/snapshots/1.jpg")] == [200] * 3
    assert {
        get(port, path)[0] for path in ("/logbook.sqlite", "/snapshots/../logbook.sqlite", "/snapshots/9.jpg")
    } == {404}
    assert get(port, "/", f"localhost:{port}")[0] == 200 and get(port, "/", "camera.example")[0] == 403


def test_the_page_follows_the_watch_in_a_browser(served, page):
    server, sail = served
    page.goto(server.url)
    expect(page.locator("#state")).to_have_text("Waiting for the camera")
    expect(page.locator("h1")).to_have_text("<b>rtsp://camera</b>")
    sail(0, 60)
    expect(page.locator("#state")).to_have_text("Live: 1 ship")
    expect(page.locator("#counts")).to_contain_text("left 0, right 1")
    expect(page.locator("#latest tr")).to_contain_text(["line 240 0 240 240, right"])
    for picture in ("#picture", "#latest img"):
        expect(page.locator(picture)).to_have_js_property("naturalWidth", 480)
    server.watch.wait()
    expect(page.locator("#state")).to_have_text("Waiting for the camera")
    expect(page.locator("#latest tr").first).to_contain_text("camera lost")
