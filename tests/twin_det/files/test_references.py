"""No file reaches the network by reference. The references are to a port that the test holds, on loopback."""

import json
import select
import socket

import numpy as np
import pytest

from twin_det import ShipDetector
from twin_det.files.errors import InputError

VRT = '<VRTDataset rasterXSize="64" rasterYSize="64"><VRTRasterBand band="1">{}</VRTRasterBand></VRTDataset>'
SOURCE = '<SimpleSource><SourceFilename relativeToVRT="{}">{}</SourceFilename></SimpleSource>'
WMS = (
    '<GDAL_WMS><Service name="TMS"><ServerUrl>URL/${z}/${x}/${y}.png</ServerUrl></Service>'
    "<Timeout>1</Timeout><DataWindow><TileLevel>0</TileLevel><TileCountX>1</TileCountX>"
    "<TileCountY>1</TileCountY></DataWindow></GDAL_WMS>"
)
OGR = "<OGRVRTDataSource><OGRVRTLayer name='a'><SrcDataSource>URL</SrcDataSource></OGRVRTLayer>"
OGR += "</OGRVRTDataSource>"
LINK = json.dumps(
    {"type": "FeatureCollection", "features": [], "crs": {"type": "link", "properties": {"href": "URL"}}}
)


@pytest.fixture
def lay_out(tmp_path, monkeypatch):
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:

        def write(files):
            for name, text in files.items():
                (tmp_path / name).write_text(
                    text.replace("URL", f"http://127.0.0.1:{server.getsockname()[1]}/a")
                )
            return tmp_path / next(iter(files))

        yield write
        assert not select.select([server], [], [], 0)[0]


@pytest.mark.parametrize(
    "files",
    [
        {"a.vrt": VRT.format(SOURCE.format(0, "/vsicurl/URL"))},
        {"a.tif": VRT.format(SOURCE.format(0, "URL"))},
        {"a.vrt": VRT.format('<SimpleSource SourceFilename="URL"/>')},
        {"a.vrt": VRT.format(SOURCE.format(1, "b.png")), "b.png": VRT.format(SOURCE.format(0, "URL"))},
        {"a.vrt": VRT.format(SOURCE.format(1, "b.tif")), "b.tif": WMS},
        {"a.tif": WMS},
        {"scene.tif.msk": VRT.format(SOURCE.format(0, "URL"))},
    ],
)
def test_a_raster_that_points_to_the_web_is_refused(detector, geotiff, lay_out, files):
    scene, path = geotiff(np.ones((64, 64), np.uint16)), lay_out(files)
    with pytest.raises(InputError):
        detector(scene if path.suffix == ".msk" else path)


@pytest.mark.parametrize(
    "files",
    [
        *({f"a.{kind}": OGR} for kind in ("geojson", "gpkg", "shp", "kml", "fgb")),
        {"a.kml": f"<!-- {OGR} --><kml/>"},
        {"a.geojson": LINK},
        {"a.tif": VRT.format(SOURCE.format(0, "URL"))},
    ],
)
def test_a_mask_that_points_to_the_web_is_refused(lay_out, files):
    with pytest.raises(InputError):
        ShipDetector(aoi=lay_out(files))
