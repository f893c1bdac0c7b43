import re
import subprocess

import pyogrio
import pytest
from rasterio.transform import from_origin

from twin_det import ShipDetector
from twin_det.simulate import SimulatedShip, render_rows


@pytest.fixture(scope="module")
def released(configs, tmp_path_factory):
    """The detector that release 0.2.0 shipped, in format 1."""
    command = ["git", "show", "cdecae3:twin_det/weights/twin_lite_ssdd.safetensors"]
    done = subprocess.run(command, cwd=configs, capture_output=True)
    if done.returncode:
        pytest.skip("needs the repository's history")
    (path := tmp_path_factory.mktemp("released") / "weights.safetensors").write_bytes(done.stdout)
    return path


def test_they_give_the_releases_results_in_the_port(released, shared):
    found = ShipDetector(released, device="cpu")(shared / "samples/sar/port_of_la_db.tif")
    [ship] = [ship for ship in found if abs(ship.x - 630) + abs(ship.y - 373) < 5]
    assert (ship.x, ship.y, ship.w, ship.h) == pytest.approx((630.2, 372.9, 13.3, 7.1), abs=0.3)
    assert len(found) == 41 and ship.length_m == pytest.approx(373.4, abs=1)
    assert all(ship.width_m is None for ship in found)


def test_they_keep_their_second_look_for_long_hulls_in_fine_pixels(released, geotiff):
    amplitude = render_rows([SimulatedShip(300, 200, 380, 0)], 600, 0, 400, 0)
    [ship] = ShipDetector(released)(geotiff(amplitude, transform=from_origin(500_000, 200_000, 1, 1)))
    assert ship.length_m == pytest.approx(380, abs=30)


def test_their_ships_have_no_outline_on_a_map_and_no_width_in_the_report(
    released, geotiff, finish, tmp_path, page
):
    scene = geotiff(render_rows([SimulatedShip(100, 100, 30, 20)], 200, 0, 200, 0))
    outputs = "-o", tmp_path / "a.gpkg", "--report", tmp_path / "a.html"
    assert finish("detect", scene, *outputs, "--weights", released)[0] == 0
    assert pyogrio.raw.read(tmp_path / "a.gpkg", layer="ship_hulls")[2].tolist() == [None]
    page.goto((tmp_path / "a.html").as_uri())
    assert re.search(r"\n\d+ m, axis", page.inner_text("figcaption"))
