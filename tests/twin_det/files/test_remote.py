"""COGs on a server that these tests run on loopback."""

import re
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import rasterio.shutil

from twin_det import ShipDetector
from twin_det.files import remote
from twin_det.files.errors import InputError
from twin_det.simulate import render_rows, scatter_ships

SECRET = "hunter2"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.paths.add(self.path)
        if server.fault == "silence":
            return time.sleep(4)
        if isinstance(server.fault, int) or (server.fault == "later" and server.sent > 100_000):
            return self.send_error(server.fault if isinstance(server.fault, int) else 403)
        asked = re.findall(r"\d+", self.headers.get("Range", ""))
        first, last = map(int, asked or (0, len(server.data)))
        part = server.data[first : last + 1]
        server.sent += len(part) * bool(asked)  # GDAL hangs up on the whole file once it has its length
        self.send_response(206 if asked else 200)
        if asked:
            self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(server.data)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(part)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(geotiff, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def start(pixels, fault=None):
        server.file = tmp_path / "S1A_20240309T055000.tif"
        rasterio.shutil.copy(
            geotiff((40 * pixels).astype("uint16")),
            server.file,
            driver="COG",
            overviews="NONE",
            compress="DEFLATE",
            level=1,
        )
        server.data, server.fault, server.sent, server.paths = server.file.read_bytes(), fault, 0, set()
        server.name = f"http://127.0.0.1:{server.server_port}/scenes/{server.file.name}"
        server.url = f"{server.name}?X-Amz-Signature={SECRET}&a=b%2Fc"
        return server

    yield start
    server.shutdown()


@pytest.fixture(scope="module")
def pixels():
    return render_rows(scatter_ships(700, 600, 5, seed=1, lengths=(15, 30)), 700, 0, 600, 0)


def test_an_address_gives_the_ships_of_its_file_and_keeps_its_signature(
    serve, pixels, detector, finish, tmp_path
):
    server, out = serve(pixels), tmp_path / "out"
    assert detector(server.url) == detector(server.file) and len(detector(server.file)) == 5
    outputs = "-o", out / "a.geojson", "--report", out / "a.html", "--draw", out
    status, said = finish("detect", server.url, server.file, *outputs)
    written = b"".join(file.name.encode() + file.read_bytes() for file in out.iterdir())
    assert status == 0 and server.name.encode() in written and SECRET.encode() not in written + said.encode()
    assert len(server.paths) == 1


def test_s3(serve, pixels, detector, monkeypatch):
    server = serve(pixels)
    settings = {
        "AWS_S3_ENDPOINT": f"127.0.0.1:{server.server_port}",
        "AWS_HTTPS": "NO",
        "AWS_VIRTUAL_HOSTING": "FALSE",
    }
    for name, value in (settings | {"AWS_NO_SIGN_REQUEST": "YES"}).items():
        monkeypatch.setenv(name, value)
    assert detector(f"s3://scenes/{server.file.name}") == detector(server.file)


def test_an_area_of_interest_fetches_a_part(serve, pixels):
    server = serve(np.tile(pixels[:512, :512], (16, 16)))
    detector = ShipDetector(aoi="2.3,1.5,2.35,1.55")
    found, local = detector(server.url), detector(server.file)
    middles = [np.array(sorted((s.x + s.w / 2, s.y + s.h / 2) for s in ships)) for ships in (found, local)]
    assert len(found) >= 3 and middles[0] == pytest.approx(middles[1], abs=2)
    assert server.sent < 0.25 * len(server.data)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (403, "refused"),
        (404, "no such file"),
        (500, "an error"),
        ("silence", "silent"),
        ("later", "failed to send"),
    ],
)
def test_a_failure_is_one_line_without_the_signature(
    serve, pixels, detector, monkeypatch, capfd, caplog, fault, cause
):
    monkeypatch.setattr(remote, "TIMEOUT_S", 1)
    caplog.set_level("DEBUG")
    url = serve(pixels, fault).url
    with pytest.raises(InputError, match=cause) as failure:
        detector(url)
    assert SECRET not in "".join(
        [*traceback.format_exception(failure.value), *capfd.readouterr(), caplog.text]
    )


def test_a_file_that_names_other_files_is_not_followed(serve, pixels, detector):
    server = serve(pixels)
    server.data = b'<VRTDataset rasterXSize="9" rasterYSize="9"></VRTDataset>'
    with pytest.raises(InputError, match="not a GeoTIFF"):
        detector(server.url)
