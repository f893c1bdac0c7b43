"""Recordings on a web server that these tests run on loopback."""

import http.server
import itertools
import shutil
import ssl
import subprocess
import threading
from functools import partial

import av
import numpy as np
import pytest

from siamol.video.live import LiveSource
from twin_det.files.errors import InputError


class Files(http.server.SimpleHTTPRequestHandler):
    def send_header(self, name, value):
        if name != "Content-Length" or "nolength" not in self.path:
            super().send_header(name, value)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path):
    for name in ("a.ts", "a.m3u8"):
        with av.open(str(tmp_path / name), "w") as video:
            stream = video.add_stream("libx264", 25, width=64, height=48)
            for number in range(30):
                picture = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 8 * number, np.uint8), "rgb24")
                video.mux(stream.encode(picture))
            video.mux(stream.encode())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path)) as server:
        yield server
        server.shutdown()


def numbers(server, address):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    frames = LiveSource(address.format(f"127.0.0.1:{server.server_port}"), 5, 5, False).frames(
        threading.Event()
    )
    return [frame.number for frame in itertools.islice(frames, 100)]


@pytest.mark.parametrize("name", ["a.ts", "a.ts?nolength"])
def test_a_file_is_tracked_once(site, name):
    assert numbers(site, "http://{}/" + name) == list(range(30))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
@pytest.mark.parametrize(("name", "trusted"), [("a.ts", True), ("a.m3u8", True), ("a.ts", False)])
def test_https_trusts_the_systems_certificates_and_no_others(site, tmp_path, monkeypatch, name, trusted):
    pem = tmp_path / "site.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    site.socket = context.wrap_socket(site.socket, server_side=True)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert numbers(site, "https://{}/" + name) == list(range(30))
    else:
        with pytest.raises(InputError, match="gave no frame"):
            numbers(site, "https://{}/" + name)
