import numpy as np
import pytest
import rasterio

from twin_det import ShipDetector

# Model-labelled, and checked against the picture: the 27 large ships outside the breakwater.
ANCHORAGE = np.array(
    [
        [320, 324, 340, 362, 371, 372, 389, 447, 491, 507, 513, 518, 525, 532,
         546, 553, 568, 575, 575, 590, 592, 594, 618, 620, 637, 654, 654],
        [323, 369, 417, 315, 388, 355, 290, 387, 530, 319, 446, 279, 344, 420,
         375, 515, 345, 406, 479, 310, 375, 509, 417, 341, 376, 418, 460],
    ]
).T  # fmt: skip
# Model-labelled too.
NORTH_SEA = np.array(
    [
        [508, 538, 596, 633, 707, 740, 743, 774, 810, 827, 847, 890, 909, 939, 981, 994],
        [182, 323, 150, 390, 302, 153, 421, 566, 262, 437, 335, 127, 566, 681, 349, 228],
    ]
).T


def centres(found):
    return np.array([(ship.x + ship.w / 2, ship.y + ship.h / 2) for ship in found]).reshape(-1, 2)


def near(places, found, reach):
    return (np.linalg.norm(places[:, None] - centres(found), axis=-1) < reach).sum(1)


@pytest.fixture(scope="module")
def port(shared):
    return shared / "samples/sar/port_of_la_db.tif"


@pytest.mark.parametrize("divisor", [None, 10, 20], ids=["decibels", "power", "amplitude"])
def test_the_port_of_los_angeles(detector, port, geotiff, divisor):
    path = port
    if divisor:
        with rasterio.open(port) as file:
            linear = (10 ** (file.read(1, masked=True) / divisor)).filled(0).astype(np.float32)
            path = geotiff(linear, crs=file.crs, transform=file.transform)
    found = detector(path)
    assert near(ANCHORAGE, found, 8).tolist() == [1] * 27
    np.testing.assert_allclose(np.sort(centres(found), 0), np.sort(centres(detector(port)), 0), atol=0.5)
    x, y = centres(found).T
    assert not (y < 100).any() and not ((x < 130) & (y < 310)).any()  # the city and the peninsula


def test_the_ports_brightest_ship_and_its_neighbour_are_found_and_no_ship_is_too_long(detector, port):
    found = detector(port)
    assert near(np.array([(321, 240), (346, 236)]), found, 6).tolist() == [1, 1]
    assert max(ship.length_m for ship in found) < 420


def test_the_north_seas_ships_are_each_found_once(detector, shared):
    found = detector(shared / "samples/sar/north_sea_10m.tiff")
    assert near(NORTH_SEA, found, 10).tolist() == [1] * 16 and len(found) <= 16 + 3  # and three faint targets


@pytest.mark.parametrize("name", ["boats_18dB", "hulls_30m"])
def test_boats_of_another_simulator(detector, shared, name):
    found = detector(shared / f"faults/{name}.tif")
    assert len(found) == 64 and np.median([ship.length_m for ship in found]) < 40


def test_the_fast_path_finds_all_that_the_full_pass_scores_clear_of_the_threshold(detector, shared, port):
    """The full pass is in float. Int8 rounds a score by up to 0.03, and differently on each kind of CPU, so
    a ship that near the threshold may fall on either side even where nothing was skipped."""
    full = ShipDetector(exhaustive=True, threshold=detector.threshold + 0.03)
    for path in (port, shared / "samples/sar/grd_gcps_vv.tiff"):
        assert near(centres(full(path)), detector(path), 3).all()
