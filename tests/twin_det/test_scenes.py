import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image
from pyproj import Geod
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine, from_origin
from rasterio.warp import transform

from twin_det import ShipDetector
from twin_det.files.errors import InputError
from twin_det.rasters.raster import open_raster
from twin_det.search.tiling import CORE
from twin_det.simulate import SimulatedShip, render_rows, scatter_ships, simulated_picture

SHIPS = scatter_ships(640, 480, 6, seed=2, lengths=(20, 40))
AMPLITUDE = render_rows(SHIPS, 640, 0, 480, seed=0)
DN = np.rint(AMPLITUDE * 100).astype(np.uint16)


def centres(found):
    return np.array(sorted((f.x + f.w / 2, f.y + f.h / 2) for f in found))


def with_border(values, blank):
    values = values.copy()
    values[:, -10:], values[:8] = blank, blank
    return values


STORAGE = {
    "float amplitude": (AMPLITUDE * 0.07, {}),
    "power": (AMPLITUDE.astype(float) ** 2 * 0.005, {}),
    "decibels with NaN": (with_border(20 * np.log10(AMPLITUDE) - 22, np.nan), {}),
    "decibels with no-data": (with_border(20 * np.log10(AMPLITUDE) - 22, -9999), {"nodata": -9999}),
    "uncalibrated decibels": (20 * np.log10(AMPLITUDE) + 40, {}),
    "hundredths of decibels": ((2000 * np.log10(AMPLITUDE) - 2200).astype(np.int16), {}),
    "8-bit amplitude": ((AMPLITUDE * 30).clip(0, 255).astype(np.uint8), {}),
    "8-bit decibels": ((140 * np.log10(AMPLITUDE) + 80).clip(1, 255).astype(np.uint8), {}),
    "clipped display": ((AMPLITUDE * 8000).clip(0, 30000).astype(np.uint16), {}),
    "two polarisations": (np.stack([DN, (render_rows(SHIPS, 640, 0, 480, 1) * 40).astype(np.uint16)]), {}),
    "COG with high no-data": (with_border(DN, 65535), {"driver": "COG", "nodata": 65535}),
}


@pytest.mark.parametrize("kind", STORAGE)
def test_a_scene_stored_another_way_gives_the_same_ships(detector, geotiff, hits, kind):
    values, profile = STORAGE[kind]
    reference, other = detector(geotiff(DN)), detector(geotiff(values, "other.tif", **profile))
    assert hits(SHIPS, reference) == [1] * 6 and len(reference) == 6
    np.testing.assert_allclose(centres(other), centres(reference), atol=1.5)


def test_arrays_and_deep_pngs_are_radar_values_too(detector, hits, tmp_path):
    Image.fromarray(DN).save(tmp_path / "deep.png")
    for source in (AMPLITUDE**2, tmp_path / "deep.png", simulated_picture(SHIPS, 640, 480)):
        found = detector(source)
        assert hits(SHIPS, found) == [1] * 6 and found[0].lon is None


@pytest.mark.parametrize("values", [np.zeros((70, 90)), np.full((70, 90), np.nan), np.ones((1, 1))])
def test_blank_rasters_have_no_ships(detector, geotiff, values):
    assert detector(geotiff(values)) == []


def test_ships_on_seams_come_out_once(detector, geotiff, hits):
    offsets = enumerate([-130, -17, -8, 0, 1, 15, 128])
    ships = [SimulatedShip(CORE + offset, 100 + 130 * row, 60, 10) for row, offset in offsets]
    ships += [SimulatedShip(CORE, CORE, 50, 45), SimulatedShip(300, CORE, 120, 80)]
    found = detector(geotiff((render_rows(ships, 1500, 0, 1400, 0) * 100).astype(np.uint16)))
    assert hits(ships, found) == [1] * 9 and len(found) == 9


def test_there_is_no_cap_on_the_number_of_ships(detector, hits):
    ships = scatter_ships(2600, 1200, 1200, seed=0, lengths=(14, 24))
    assert hits(ships, detector(simulated_picture(ships, 2600, 1200))).count(1) > 1150


@pytest.mark.parametrize(("pixel_m", "side"), [(1, 1200), (3, 600), (10, 300), (40, 200)])
@pytest.mark.parametrize("angle", [0, 60, 135])
def test_position_length_and_orientation_at_any_pixel_size(detector, geotiff, pixel_m, side, angle):
    ship = SimulatedShip(side / 2, side / 2, 300 / pixel_m, angle)
    placement = from_origin(500_000, 200_000, pixel_m, pixel_m)
    [found] = detector(geotiff(render_rows([ship], side, 0, side, 0), transform=placement))
    [lon], [lat] = transform(
        "EPSG:32631", "EPSG:4326", [500_000 + ship.x * pixel_m], [200_000 - ship.y * pixel_m]
    )
    assert (found.lon, found.lat) == pytest.approx((lon, lat), abs=4e-4)
    assert found.length_m == pytest.approx(300, abs=30 + 1.5 * pixel_m)
    assert abs((found.orientation_deg - angle) % 180 - 90) < (20 if pixel_m == 40 else 8)


def test_fine_pixels_show_the_longest_hulls_and_the_smallest_boats_once(detector, geotiff, hits):
    ships = [
        SimulatedShip(300, 150, 380, 0),
        SimulatedShip(300, 600, 300, 45),
        SimulatedShip(700, 400, 14, 30),
    ]
    found = detector(
        geotiff(render_rows(ships, 800, 0, 800, 0), transform=from_origin(500_000, 200_000, 1, 1))
    )
    assert hits(ships, found) == [1, 1, 1]
    assert sorted(ship.length_m for ship in found) == pytest.approx([14, 300, 380], abs=30)


@pytest.mark.parametrize("by_points", [False, True])
def test_longitudes_across_the_antimeridian(detector, geotiff, by_points):
    placement = Affine(1e-4, 0, 179.97, 0, -1e-4, -5)
    profile = {"transform": placement}
    if by_points:
        grid = [
            (row, column, *(placement * (column, row))) for row in (0, 240, 480) for column in (0, 320, 640)
        ]
        profile = {"gcps": [GroundControlPoint(r, c, (x + 180) % 360 - 180, y) for r, c, x, y in grid]}
    found = detector(geotiff(DN, crs="EPSG:4326", **profile))
    assert len(found) == 6 and {np.sign(ship.lon) for ship in found} == {-1, 1}
    for ship in found:
        assert (ship.lon % 360, ship.lat) == pytest.approx(
            placement * (ship.x + ship.w / 2, ship.y + ship.h / 2), abs=1e-5
        )


@pytest.mark.parametrize(("lon", "lat"), [(10, 25), (179.97, 67)])
def test_land_is_masked_by_default(detector, geotiff, lon, lat):
    barns = [replace(ship, amplitude=30) for ship in SHIPS]
    scene = geotiff(
        render_rows(barns, 640, 0, 480, seed=0, land=np.ones(DN.shape, bool)),
        crs="EPSG:4326",
        transform=from_origin(lon, lat, 1e-4 / np.cos(np.radians(lat)), 1e-4),
    )
    found = detector(scene)
    assert found == [] and found.masked == 1
    assert len(ShipDetector(land=False)(scene)) == 6


def test_own_mask_area_of_interest_and_fixed_objects(detector, geotiff, tmp_path):
    scene = geotiff(DN)
    first, *others = everything = detector(scene)
    around = shapely.Point(first.lon, first.lat).buffer(0.002)
    (area := tmp_path / "area.geojson").write_text(json.dumps(around.__geo_interface__))
    (table := tmp_path / "fixed.csv").write_text(
        f"Rigs\n\nName;Latitude;LON\nA;{first.lat};{first.lon}\n;;\n".replace(".", ",")
    )
    mask = np.zeros(DN.shape, np.uint8)
    mask[int(first.y) : int(first.y + first.h), int(first.x) : int(first.x + first.w)] = 1

    for options in ({"land": area}, {"land": geotiff(mask, "mask.tif")}, {"ignore": area}, {"ignore": table}):
        np.testing.assert_allclose(centres(ShipDetector(**options)(scene)), centres(others), atol=1)
    for aoi in (area, ",".join(map(str, around.bounds))):
        np.testing.assert_allclose(centres(ShipDetector(aoi=aoi)(scene)), centres(everything[:1]), atol=1)
    with pytest.raises(InputError, match="no georeferencing"):
        ShipDetector(aoi=area)(DN)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_sentinel1_product_as_folder_and_as_zip(detector, geotiff, tmp_path, hits):
    product = tmp_path / "S1A_IW_GRDH.SAFE"
    (product / "annotation").mkdir(parents=True), (product / "measurement").mkdir()
    geotiff(DN, f"{product.name}/measurement/s1a-iw-grd-vv-001.tiff", crs=None, transform=None)
    points = "".join(
        f"<geolocationGridPoint><line>{row}</line><pixel>{column}</pixel>"
        f"<latitude>{1 - row * 9e-5}</latitude><longitude>{2 - column * 9e-5}</longitude>"
        "</geolocationGridPoint>"
        for row in (0, 479)
        for column in (0, 639)
    )
    (product / "annotation/s1a-iw-grd-vv-001.xml").write_text(f"<product>{points}</product>")
    found = detector(product)
    assert hits(SHIPS, found) == [1] * 6
    assert found[0].lon == pytest.approx(2 - (found[0].x + found[0].w / 2 - 0.5) * 9e-5, abs=1e-6)
    assert detector(shutil.make_archive(product, "zip", tmp_path, product.name)) == found
    (product / "measurement/s1a-iw1-slc-vv-001.tiff").touch()
    with pytest.raises(InputError, match="SLC"):
        detector(product)


def test_truncated_complex_and_oversized_rasters_are_refused(detector, geotiff, tmp_path):
    truncated = geotiff(DN, "cut.tif")
    truncated.write_bytes(truncated.read_bytes()[:-5000])
    size = {"width": 100_000, "height": 100_000, "count": 1, "dtype": "uint16"}
    sparse = {"tiled": True, "sparse_ok": True, "bigtiff": "yes", "transform": from_origin(0, 0, 10, 10)}
    rasterio.open(huge := tmp_path / "huge.tif", "w", **size, **sparse).close()
    for path, cause in ((truncated, "truncated"), (geotiff(DN.astype(np.complex64)), "SLC"), (huge, "limit")):
        with pytest.raises(InputError, match=f"{path.name}.*{cause}"):
            detector(path)


def test_real_products_are_placed_by_their_control_points(shared):
    with open_raster(next((shared / "samples/sar").glob("*.SAFE"))) as raster:
        # The grid's first point is 2,322 m high and seen at 30.745°. Its lowest is 25 m high.
        lon, lat = raster.geo.lonlat(np.array([[0.5, 0.5]]))[0]
        bearing, _, metres = Geod(ellps="WGS84").inv(12.432669, 47.117028, lon, lat)
        assert metres == pytest.approx((2322 - 25) / np.tan(np.radians(30.745)), abs=1) and 95 < bearing < 105
        assert raster.geo.pixel_m == pytest.approx((10, 10), rel=0.2)
    with open_raster(shared / "samples/sar/grd_gcps_vv.tiff") as raster:
        pixels = np.array([[10.0, 20], [1000, 700]])
        np.testing.assert_allclose(raster.geo.pixels(raster.geo.lonlat(pixels)), pixels, atol=0.1)


def test_fishing_boats_are_found_with_their_size_and_speckle_is_not(detector, geotiff, hits):
    sizes = np.random.default_rng(0).uniform((2, 12), (4, 17), (100, 2))
    boats = [
        replace(boat, length=length, amplitude=10 ** (decibels / 20))
        for boat, (length, decibels) in zip(scatter_ships(2000, 2000, 100, seed=0), sizes, strict=True)
    ]
    found = detector(geotiff(render_rows(boats, 2000, 0, 2000, 0)))
    counts = hits([replace(boat, length=6) for boat in boats], found)
    assert counts.count(1) >= 95 and len(found) == counts.count(1)
    assert np.median([boat.length_m for boat in found]) == pytest.approx(30, abs=8)


@pytest.mark.parametrize("pixel_m", [2.9, 3, 3.1])
@pytest.mark.parametrize("angle", [0, 90, 40])
def test_the_longest_hull_is_one_ship_of_its_length_and_width(detector, geotiff, pixel_m, angle):
    ship = SimulatedShip(150, 150, 400 / pixel_m, angle, slenderness=7)
    placement = from_origin(500_000, 200_000, pixel_m, pixel_m)
    [found] = detector(geotiff(render_rows([ship], 300, 0, 300, 0), transform=placement))
    assert found.length_m == pytest.approx(400, rel=0.1) and found.width_m == pytest.approx(57, rel=0.25)
