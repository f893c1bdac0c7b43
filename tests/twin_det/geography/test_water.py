import numpy as np
import pytest
import rasterio
from rasterio.transform import Affine, from_origin

from twin_det import ShipDetector
from twin_det.geography.coastline import land_polygons
from twin_det.geography.georeference import Georeference
from twin_det.simulate import SimulatedShip, render_rows

WATERS = {
    "Superior": (-87.5, 47.7),
    "IJsselmeer": (5.4, 52.8),
    "Yangtze": (114.3, 30.6),
    "St Lawrence": (-73.2, 46),
}


def at(lon, lat):
    return {"crs": "EPSG:4326", "transform": from_origin(lon, lat, 9e-5 / np.cos(np.radians(lat)), 9e-5)}


@pytest.mark.parametrize(("water", "width"), list(zip(WATERS, (1000, 600, 120, 60), strict=True)))
def test_ships_are_found_on_lakes_and_rivers_and_not_beside_them(detector, geotiff, hits, water, width):
    rows, columns = np.ogrid[:1000, :1000]
    land = np.abs(rows - 500 - (columns - 500) / 5) > width / 2
    ships = [SimulatedShip(x, 500 + (x - 500) / 5, 22, 11) for x in range(100, 1000, 160)]
    barns = [SimulatedShip(x, y, 22, 0, 25) for x in range(100, 1000, 200) for y in (60, 940) if land[y, x]]
    found = detector(geotiff(render_rows(ships + barns, 1000, 0, 1000, 0, land), **at(*WATERS[water])))
    assert hits(ships, found) == [1] * 6 and len(found) == 6
    assert found.masked == pytest.approx(land.mean(), abs=0.04)


def test_the_caspian_is_a_hole_in_the_land():
    geo = Georeference((100, 100), **{"crs": "EPSG:4326", "placement": at(51, 42)["transform"]})
    assert not len(geo.polygons_in_pixels(land_polygons(geo.bounds())))


def test_the_real_port_far_inland_is_a_lake_with_the_same_ships_at_anchor(detector, geotiff, shared):
    with rasterio.open(port := shared / "samples/sar/port_of_la_db.tif") as file:
        inland = geotiff(
            file.read(1), crs="EPSG:32614", transform=Affine.translation(0, 5e5) * file.transform
        )
    anchored = [ship for ship in detector(inland) if ship.y > 275 and ship.x > 300]
    assert len(anchored) >= 27 and all(ship.y > 130 for ship in detector(inland))
    assert detector(port).masked == pytest.approx(0.33, abs=0.015)
    assert ShipDetector(land=False)(port).masked == 0


@pytest.mark.parametrize(("name", "count"), [("caspian", 12), ("afsluitdijk", 20)])
def test_the_shared_faults(detector, shared, name, count):
    assert len(detector(shared / f"faults/{name}.tif")) == count
