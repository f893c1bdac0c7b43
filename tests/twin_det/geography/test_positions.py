import json

import cv2
import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Geod
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import from_origin

from twin_det import ShipDetector
from twin_det.detections import record
from twin_det.files.errors import InputError
from twin_det.geography.georeference import Georeference
from twin_det.geography.locating import locate
from twin_det.geography.masks import Exclusions, SceneMask
from twin_det.rasters.raster import open_raster
from twin_det.simulate import render_rows, scatter_ships, simulated_picture

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

EARTH = Geod(ellps="WGS84")
SHIPS = scatter_ships(400, 320, 4, seed=2, lengths=(20, 40))
DN = np.rint(render_rows(SHIPS, 400, 0, 320, seed=0) * 100).astype(np.uint16)


def metres(a, b):
    return np.array(EARTH.inv(*np.transpose(a).tolist(), *np.transpose(b).tolist())[2])


def swath(lon, lat, columns, rows, heights):
    """Of a pass to the north with 1 km pixels: the incidence, and the place of what lies at `heights`."""
    earth, orbit = 6371e3, 7075e3
    arc = 0.0581 + columns * 1e3 / earth
    slant = earth**2 + orbit**2 - 2 * earth * orbit * np.cos(arc)
    true_arc = np.arccos(((earth + heights) ** 2 + orbit**2 - slant) / (2 * (earth + heights) * orbit))
    ones = np.ones_like(arc)
    near = EARTH.fwd(lon * ones, lat * ones, 0 * ones, rows * 1e3)[:2]
    incidence = np.degrees(np.arctan2(np.sin(arc), np.cos(arc) - earth / orbit))
    return incidence, np.column_stack(EARTH.fwd(*near, 90 * ones, (true_arc - 0.0581) * earth)[:2])


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize(("lon", "lat", "water"), [(-40, 30, 0), (-85, 42, 176), (76, 9.5, 0)])
def test_ships_lie_at_their_waters_height_and_not_the_terrains(geotiff, tmp_path, annotated, lon, lat, water):
    columns, rows = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 250, 21), np.linspace(0, 100, 6)))
    heights = np.where(columns < 30, water, water + np.random.default_rng(0).uniform(0, 2000, len(rows)))
    heights[-1] = 20  # a valley far below the lake
    incidence, places = swath(lon, lat, columns, rows, heights)
    (tmp_path / "a.SAFE/measurement").mkdir(parents=True)
    points = list(map(GroundControlPoint, rows, columns, *places.T, heights))
    path = geotiff(DN[:101, :251], "a.SAFE/measurement/a.tiff", gcps=points, crs="EPSG:4326")
    if annotated:
        names = ("line", "pixel", "longitude", "latitude", "height", "incidenceAngle")
        grid = np.column_stack([rows - 0.5, columns - 0.5, places, heights, incidence])
        items = ("".join(f"<{n}>{v}</{n}>" for n, v in zip(names, row, strict=True)) for row in grid)
        xml = "".join(f"<geolocationGridPoint>{item}</geolocationGridPoint>" for item in items)
        ((path := tmp_path / "a.SAFE") / "annotation").mkdir()
        (path / "annotation/a.xml").write_text(f"<product>{xml}</product>")
    ships = np.array([(3.0, 8), (15, 33), (22, 10)])
    with open_raster(path) as raster:
        found = locate(record(3, box=np.tile(ships, 2), axis=np.ones(2)), raster.geo)
    truth = swath(lon, lat, *ships.T, np.full(3, water))[1]
    assert metres(np.column_stack([found["lon"], found["lat"]]), truth).max() < 50


def test_the_real_coast_fits_the_real_band(shared):
    with open_raster(shared / "samples/sar/grd_gcps_vv.tiff") as raster:
        values = np.log(raster.bands[0].read(0, 0, 1280, 837).clip(1))
        land = SceneMask(Exclusions(), raster.geo)._land
    sea = ~rasterio.features.rasterize(land, values.shape, dtype="uint8").view(bool)
    offsets = []
    for row in range(150, 830):
        shore = np.flatnonzero(~sea[row, :1240])[-1] + 1
        across = values[row, shore - 5 : shore + 5]
        if shore < 1230 and across[:2].mean() - across[-2:].mean() > 0.5:  # the land's edge is plain
            offsets.append(((across - across[-2:].mean()) / np.ptp(across[[0, -1]])).clip(0, 1).sum() - 5)
    assert len(offsets) > 200 and abs(np.median(offsets)) * raster.geo.pixel_m[0] < 50


def test_a_band_of_another_size_than_its_annotation_is_refused(shared, tmp_path, geotiff, detector):
    (tmp_path / "a.SAFE/measurement").mkdir(parents=True)
    (tmp_path / "a.SAFE/annotation").symlink_to(next((shared / "samples/sar").glob("*.SAFE")) / "annotation")
    geotiff(DN, "a.SAFE/measurement/a.tiff")
    with pytest.raises(InputError, match="400×320 pixels, but its annotation is for 25788×16685"):
        detector(tmp_path / "a.SAFE")


def test_rpcs_and_world_files_place_ships(detector, geotiff, tmp_path, capsys):
    cv2.imwrite(str(picture := tmp_path / "a.png"), simulated_picture(SHIPS, 400, 320))
    (tmp_path / "a.pgw").write_text("1e-4\n0\n0\n-1e-4\n-29.99995\n9.99995\n")
    assert detector(picture)[0].lon is None and "no .prj" in capsys.readouterr().err
    (tmp_path / "a.prj").write_text(CRS(4326).to_wkt("WKT1_ESRI"))
    one, lon, lat = np.eye(20)[:3].tolist()
    rpcs = RPC(
        0, 100, 10 - 0.016, 0.016, one, [-v for v in lat], 159.5, 160, -29.98, 0.02, one, lon, 199.5, 200
    )
    for path in (picture, geotiff(DN, crs=None, transform=None, rpcs=rpcs)):
        found = detector(path)
        expected = [(-30 + (s.x + s.w / 2) * 1e-4, 10 - (s.y + s.h / 2) * 1e-4) for s in found]
        assert len(found) == 4 and metres([(s.lon, s.lat) for s in found], expected).max() < 1


def kept(geo, lonlat, **exclusions):
    lonlat = np.array(lonlat, ndmin=2)
    found = record(len(lonlat), box=np.tile(geo.pixels(lonlat), 2), lon=lonlat[:, 0], lat=lonlat[:, 1])
    return len(SceneMask(Exclusions(land=False, **exclusions), geo).exclude(found))


@given(st.floats(-80, 80), st.floats(0, 360), st.sampled_from([0.97, 1.03]))
def test_a_radius_is_in_metres_in_every_direction(tmp_path_factory, lat, bearing, share):
    geo = Georeference((400, 400), "EPSG:4326", from_origin(179.9, lat + 0.1, 5e-4, 5e-4))
    (table := tmp_path_factory.mktemp("fixed") / "a.csv").write_text(f"lon,lat,radius_m\n180,{lat},1500")
    assert kept(geo, EARTH.fwd(180, lat, bearing, 1500 * share)[:2], ignore=table) == (share > 1)


@pytest.mark.parametrize("kind", ["geojson", "gpkg", "shp", "fgb"])
@pytest.mark.parametrize(("epsg", "x", "y"), [(32660, 736_000, 4_990_000), (3413, 0, -900_000)])
def test_an_area_keeps_its_edges_across_longitude_180_and_around_the_pole(tmp_path, kind, epsg, x, y):
    geo = Georeference((400, 400), epsg, from_origin(x - 2000, y + 2000, 10, 10))
    area = np.array([shapely.box(x - 4e5, y, x + 4e5, y + 15e5).wkb], object)
    pyogrio.raw.write(
        path := tmp_path / f"a.{kind}", area, [], [], geometry_type="Polygon", crs=f"EPSG:{epsg}"
    )
    inside, outside = (geo.lonlat(np.array([(10.0, row), (390, row)])) for row in (198, 202))
    assert (kept(geo, inside, aoi=path), kept(geo, outside, aoi=path)) == (2, 0)
    assert SceneMask(Exclusions(False, path), geo).share() == pytest.approx(0.5, abs=0.02)


def test_kml_and_geojson_as_people_save_them(tmp_path):
    geo = Georeference((400, 400), "EPSG:4326", from_origin(1, 2, 1e-4, 1e-4))
    ring = [["1", "1"], ["2", "1"], ["2", "3"], ["1", "3"], ["1", "1"]]
    (path := tmp_path / "a.GeoJSON").write_text(
        json.dumps({"type": "Polygon", "coordinates": [ring]}), "utf-8-sig"
    )
    pyogrio.raw.write(
        tmp_path / "a.kml",
        np.array([shapely.box(1, 1, 2, 3).wkb], object),
        [],
        [],
        driver="KML",
        geometry_type="Polygon",
        crs="EPSG:4326",
    )
    assert kept(geo, (1.01, 1.99), aoi=path) == kept(geo, (1.01, 1.99), aoi=tmp_path / "a.kml") == 1
    path.write_text(path.read_text("utf-8-sig").replace('"3"', "NaN", 1))
    with pytest.raises(InputError, match="not a number"):
        ShipDetector(aoi=path)


@pytest.mark.parametrize("text", ['lon,lat,radius_m\n-118.11,33.68,"1,500"', "lon;lat;radius\n4,5;52;1.500"])
def test_a_radius_that_may_be_thousands_is_refused(tmp_path, text):
    (table := tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match="is ambiguous"):
        ShipDetector(ignore=table)
