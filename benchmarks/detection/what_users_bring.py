"""The shipped detector beside earlier weights and a CFAR test, on real and simulated radar images.

python benchmarks/detection/what_users_bring.py scratch/ [--previous FILE] [--weights FILE] [--split val]

SHIPWATCH_SHARED names the folder with samples/sar. A row whose data is missing says so.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import rasterio
import scenes
from accuracy import score
from cfar import cfar
from rasterio.transform import from_origin

from twin_det import ShipDetector
from twin_det.data import load_dataset, opensarship
from twin_det.data.datasets import opensarship_index
from twin_det.detections import Ship
from twin_det.files.errors import InputError
from twin_det.files.images import read_image, to_grey
from twin_det.simulate import SimulatedShip, render_rows
from twin_det.weights import SHIPPED

PORT_SHIPS = np.array([(321, 240), (346, 236)])  # the brightest, and its neighbour on its side lobe
CELL = 192  # pixels of simulated sea around each chip of OpenSARShip


class Method:
    """A weights file, or with none the CFAR test. `unit` says what a raster's values are."""

    def __init__(self, weights: Path | None) -> None:
        self.detector = ShipDetector(weights) if weights else None
        self.ranking = ShipDetector(weights, threshold=0.02) if weights else None

    def __call__(
        self, path: Path, unit: str = "picture", pixel_m: float = 10, ranked: bool = False
    ) -> list[Ship]:
        if self.detector and self.ranking:
            return (self.ranking if ranked else self.detector)(path)
        if unit == "picture":
            return cfar(to_grey(read_image(path))[None].astype(np.float32) ** 2)
        with rasterio.open(path) as file:
            values = file.read(out_dtype=np.float32)
        if unit == "decibels":
            return cfar(10 ** (values / 10) * (values != 0), pixel_m)
        return cfar(np.square(values, out=values) if unit == "amplitude" else values, pixel_m)


def nearest(places: np.ndarray, found: list[Ship], reach: np.ndarray | float) -> list[Ship | None]:
    """For each place, the detection whose centre is nearest, if that is within reach."""
    centres = np.array([(ship.x + ship.w / 2, ship.y + ship.h / 2) for ship in found] + [(-1e9, -1e9)])
    distances = np.linalg.norm(places[:, None] - centres, axis=-1)
    return [
        found[i] if near else None
        for i, near in zip(distances.argmin(1), distances.min(1) < reach, strict=True)
    ]


def on_ships(ships: list[SimulatedShip], found: list[Ship]) -> list[Ship | None]:
    reach = np.array([max(ship.length / 2, 3) for ship in ships])
    return nearest(np.array([(ship.x, ship.y) for ship in ships]), found, reach)


def write_scene(path: Path, values: np.ndarray, pixel_m: float) -> Path:
    count, height, width = values.shape
    place = {"crs": "EPSG:32624", "transform": from_origin(400_000, 4_000_000, pixel_m, pixel_m)}
    with rasterio.open(
        path, "w", width=width, height=height, count=count, dtype=values.dtype, **place
    ) as file:
        file.write(values)
    return path


def average_precision(dataset: str, method: Method) -> str:
    labels = load_dataset(dataset, "val")
    images = [{"id": r["image_id"], "file_name": r["file_name"]} for r in labels.records]
    annotations = [
        {"image_id": image["id"], "category_id": 1, "bbox": [s.x, s.y, s.w, s.h], "score": s.score}
        for image in images
        for s in method(Path(image["file_name"]), ranked=True)
    ]
    stats = score(labels.records, labels.classes, {"images": images, "annotations": annotations}).stats
    return f"AP50 {100 * stats[1]:.1f}, AP {100 * stats[0]:.1f}"


@cache
def confirmed_ships(folder: Path, split: str, method: Method) -> list[tuple[opensarship.Chip, Ship | None]]:
    """Each chip in each polarisation that it has, and in both together."""
    results = []
    for number, chip in enumerate(opensarship.read_chips(opensarship_index(), split)):
        power = chip.power()
        sea = np.dstack([render_rows([], CELL, 0, CELL, 2 * number + band) ** 2 for band in (0, 1)])
        for bands in ([0], [1], [0, 1]) if power.shape[2] > 1 else ([0],):
            values = sea[..., bands].copy()
            ship = opensarship.set_in(values, power[..., bands], chip.ship, CELL // 2, CELL // 2)
            path = write_scene(folder / "chip.tif", values.transpose(2, 0, 1), opensarship.PIXEL_M)
            results.append((chip, on_ships([ship], method(path, "power"))[0]))
    return results


def confirmed_found(folder: Path, split: str, method: Method) -> str:
    results = confirmed_ships(folder, split, method)
    return f"{sum(ship is not None for _, ship in results)} of {len(results)}"


def confirmed_sizes(folder: Path, split: str, method: Method) -> str:
    errors = np.array(
        [
            (ship.length_m, ship.width_m or np.nan)
            - opensarship.PIXEL_M * np.array([chip.ship.length, chip.ship.width])
            for chip, ship in confirmed_ships(folder, split, method)
            if ship and chip.measured
        ]
    )
    mean, bias = np.abs(errors).mean(0), errors.mean(0)
    width = "" if np.isnan(mean[1]) else f"; width {mean[1]:.1f} m, bias {bias[1]:+.1f}"
    return f"{mean[0]:.1f} m, bias {bias[0]:+.1f}{width}"


def small_boats(folder: Path, method: Method) -> str:
    path, boats = scenes.scene("boats", folder)
    found = method(path, "amplitude")
    hits = sum(ship is not None for ship in on_ships(boats, found))
    return f"{hits} of {len(boats)}, and {len(found) - hits} false"


def long_hulls(folder: Path, method: Method) -> str:
    """Those found as one ship whose length is right to a tenth."""
    hulls = [
        SimulatedShip(256, 256, length, angle) for length in (50, 100, 200, 300, 400) for angle in (0, 90, 35)
    ]
    right = 0
    for seed, hull in enumerate(hulls):
        amplitude = render_rows([replace(hull, slenderness=7.5)], 512, 0, 512, seed)
        found = method(write_scene(folder / "hull.tif", amplitude[None], 2), "amplitude", 2)
        right += len(found) == 1 and abs((found[0].length_m or 0) / (2 * hull.length) - 1) < 0.1
    return f"{right} of {len(hulls)}"


def sample(name: str) -> Path:
    if not (path := Path(os.environ.get("SHIPWATCH_SHARED", ""), "samples/sar", name)).exists():
        raise InputError(f"{path} not found")
    return path


def port(method: Method) -> str:
    found = method(sample("port_of_la_db.tif"), "decibels", 30)
    both = sum(ship is not None for ship in nearest(PORT_SHIPS, found, 6))
    lengths = np.array([ship.length_m for ship in found])
    return f"{both} of 2; {len(found)} in all, {(lengths > 420).sum()} over 420 m"


def north_sea(method: Method) -> str:
    return f"{len(method(sample('north_sea_10m.tiff'), 'amplitude'))}"


@cache
def empty_chips(dataset: str) -> list[Path]:
    return [Path(record["file_name"]) for record in load_dataset(dataset, "val").records]


def false_alarms(dataset: str, method: Method) -> str:
    return f"{sum(len(method(chip)) for chip in empty_chips(dataset))} in {len(empty_chips(dataset))} chips"


def rows(folder: Path, split: str) -> Iterator[tuple[str, Callable[[Method], str]]]:
    for dataset in (
        ("ssdd_val", "hrsid_val") if split == "val" else ("ssdd_test", "hrsid_test", "hrsid_test_unseen")
    ):
        yield f"`{dataset}`", partial(average_precision, dataset)
    yield "OpenSARShip: ships found", partial(confirmed_found, folder, split)
    yield "OpenSARShip: mean error of the length", partial(confirmed_sizes, folder, split)
    yield "Simulated boats in a full scene", partial(small_boats, folder)
    yield "Simulated hulls of 50 to 400 px", partial(long_hulls, folder)
    yield "Port of Los Angeles: the brightest ship and its neighbour", port
    yield "North Sea: detections", north_sea
    for dataset in ("sos_val", "csiro_val"):
        yield f"`{dataset}`: false alarms", partial(false_alarms, dataset)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the simulated scenes, about 1 GB")
    parser.add_argument("--weights", type=Path, default=SHIPPED)
    parser.add_argument("--previous", type=Path, help="weights to compare with")
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--only", default="", help="the rows whose names hold this text")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    methods = {"Ours": Method(args.weights)}
    methods |= {"Previous weights": Method(args.previous)} if args.previous else {}
    methods["CFAR"] = Method(None)
    print(f"| On | {' | '.join(methods)} |\n" + "|---" * (len(methods) + 1) + "|")
    for name, measure in rows(args.folder, args.split):
        if args.only.lower() in name.lower():
            try:
                print(f"| {name} | {' | '.join(map(measure, methods.values()))} |", flush=True)
            except InputError as error:
                print(f"| {name} | Not run: {error} |")


if __name__ == "__main__":
    main()
