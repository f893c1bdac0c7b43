"""The report, in Chromium."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from rasterio.transform import Affine

from twin_det.context.explain import make_ids_unique
from twin_det.detections import Detections, Ship
from twin_det.geography.masks import Exclusions
from twin_det.outputs.report import write_report
from twin_det.simulate import SimulatedShip, render_rows


def chip(folder, name, boxes):
    cv2.imwrite(str(folder / name), np.full((300, 400), 30, np.uint8))
    ships = [Ship(*box, 0.9 - 0.8 * n / len(boxes), id=f"{name[0]}{n}") for n, box in enumerate(boxes)]
    return Detections(ships, str(folder / name), 400, 300)


@pytest.fixture
def show(page, tmp_path):
    def open_report(results, failures=(), exclusions=Exclusions):
        write_report(
            tmp_path / "a.html", [Path(result.source) for result in results], results, exclusions, failures
        )
        page.goto((tmp_path / "a.html").as_uri())
        return page

    return open_report


def click(page, x, y, size=(400, 300), **options):
    """At a pixel of the scene, while all of it is in view."""
    box = page.locator("#map").bounding_box()
    zoom = min(box["width"] / size[0], box["height"] / size[1])
    at = {"x": box["width"] / 2 + (x - size[0] / 2) * zoom, "y": box["height"] / 2 + (y - size[1] / 2) * zoom}
    page.locator("#map").click(position=at, **options)


def chosen(page):
    return page.locator("figure[aria-selected=true]")


def download(page, kind):
    with page.expect_download() as waiting:
        page.click(f"#{kind}")
    return Path(waiting.value.path()).read_text()


def test_overlapping_marks_open_their_own_ships_and_the_scene_stays_in_view(show, tmp_path):
    boxes = [(100 + 9 * n, 100, 14, 60) for n in range(20)] + [(60, 60, 260, 140)]
    page = show([chip(tmp_path, "a.png", boxes)])
    for number in (1, 19, 0, 20):
        x, y, w, h = boxes[number]
        click(page, x + w / 2, y + h / 2 + 60 * (number == 20))
        expect(chosen(page)).to_have_id(f"a{number}")
        expect(chosen(page)).to_be_in_viewport()
        expect(page.locator("#map")).to_be_in_viewport(ratio=1)


def test_work_by_keyboard_is_undone_kept_over_a_reload_and_downloaded(show, tmp_path):
    page = show([chip(tmp_path, "a.png", [(20 + 60 * n, 50, 30, 10) for n in range(4)])])
    for key in ("j", "a", "r", "r", "z", "ArrowDown", "n"):
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("#progress")).to_have_text("3 of 5 reviewed")
    rows = [feature["properties"] for feature in json.loads(download(page, "geojson"))["features"]]
    assert [row["review"] for row in rows] == ["accepted", "rejected", "", "", "added"]
    assert (rows[-1]["x"], rows[-1]["w"]) == (195, 10) and rows[-1]["y"] > 160
    page.click("#undo")
    page.click("#rest")
    table = list(csv.DictReader(download(page, "csv").splitlines()))
    assert [row["review"] for row in table] == ["accepted", "rejected", "accepted", "accepted"]


def test_sorting_and_filtering_go_across_images_and_back_restores_them(show, tmp_path):
    results = [
        chip(tmp_path, "a.png", [(9, 9, 30, 9), (90, 9, 10, 9)]),
        chip(tmp_path, "b.png", [(9, 9, 50, 9)]),
    ]
    page = show(results, ["<b>c.png</b>: not a readable image"])
    expect(page.locator("#failures")).to_contain_text("<b>c.png</b>: not a readable image")
    for sort, order in (("size-", ["b0", "a0", "a1"]), ("size+", ["a1", "a0", "b0"])):
        page.select_option("#sort", sort)
        expect(page.locator("figcaption")).to_contain_text(order)
    page.go_back()
    expect(page.locator("#sort")).to_have_value("size-")
    expect(page.locator("figcaption")).to_contain_text(["b0", "a0", "a1"])
    page.select_option("#images", "1")
    expect(page.locator("figure")).to_have_count(1)
    expect(page.locator("h2")).to_contain_text("b.png")


def test_the_weakest_of_thousands_can_be_reached(show, tmp_path):
    page = show([chip(tmp_path, "a.png", [(n % 390, n % 290, 5, 5) for n in range(2500)])])
    page.select_option("#sort", "score+")
    page.keyboard.press("j")
    expect(chosen(page)).to_have_id("a2499")


def test_names_stay_text(show, tmp_path):
    result = chip(tmp_path, "<img src=x onerror=alert(1)>.png", [(9, 9, 30, 9)])
    result[0] = Ship(9, 9, 30, 9, 0.9, id="a", vessel_name="=1+1</script><img src=x>")
    page = show([result])
    expect(page.locator("figcaption")).to_contain_text("=1+1</script><img src=x>")
    expect(page.locator("img")).to_have_count(0)
    assert next(csv.DictReader(download(page, "csv").splitlines()))["vessel_name"].startswith("'=")


def test_a_large_scene_has_real_pixels_a_mask_a_scale_north_and_places(show, geotiff, detector):
    turned = (
        Affine.translation(400_000, 200_000) * Affine.rotation(90) * Affine.scale(10, -10)
    )  # north is to the right
    scene = geotiff(render_rows([SimulatedShip(900, 150, 20, 0)], 5000, 0, 300, 0), transform=turned)
    [ship] = found = detector(scene)
    make_ids_unique([found])
    page = show([found], exclusions=lambda: Exclusions(aoi="2,1.7,2.3,2.1"))
    expect(page.locator("#map")).to_have_attribute("data-north", "90")
    expect(page.locator("#map")).to_have_attribute("data-scale", "5 km")

    def colour(right):
        return page.evaluate(
            f"[...map.getContext('2d').getImageData(map.width / 2 + {right}, map.height / 2, 1, 1).data]"
        )

    page.wait_for_timeout(200)
    assert colour(300)[0] > colour(300)[2] + 20 and colour(-100)[0] == colour(-100)[2]
    click(page, ship.x + ship.w / 2, ship.y + ship.h / 2, (5000, 300), modifiers=["Shift"])
    expect(page.locator("#map")).to_have_attribute("data-scale", "200 m")
    added = json.loads(download(page, "geojson"))["features"][1]
    assert added["geometry"]["coordinates"] == pytest.approx([ship.lon, ship.lat], abs=1e-3)
    page.click(f"#{ship.id}")
    page.wait_for_timeout(200)
    assert max(colour(right)[0] for right in range(-30, -20)) > 200 > 2 * colour(-70)[0]
