"""AIS matching beside nearest neighbours, fixed objects, fine-tuning, and a day of AIS. All simulated.

    python benchmarks/detection/dark_vessels.py FOLDER [--seeds FIRST COUNT] [--only PART]

The scenes are rendered and searched with the shipped detector. A ship is right if it has its own MMSI, or if
it does not report and is `dark`. Ships that were not detected are counted apart.
"""

import argparse
import resource
import subprocess
import sys
import time
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy.optimize import linear_sum_assignment

from twin_det import ShipDetector
from twin_det.context.fixed import mark_fixed
from twin_det.context.reports import AisFiles, Query
from twin_det.detections import Detections
from twin_det.simulate import traffic

DAWN = 1_709_963_400.0  # 2024-03-09T05:50Z
TRAFFIC = {"A lane": (traffic.lane, 60, 20e3), "A crowded anchorage": (traffic.anchorage, 120, 9e3)}


def detected(pixels: np.ndarray, found: Detections) -> dict[int, int]:
    """Each true object's detection, if one lies within 10 pixels."""
    away = np.linalg.norm(pixels[:, None] - [(s.x + s.w / 2, s.y + s.h / 2) for s in found], axis=2)
    return {i: j for i, j in zip(*linear_sum_assignment(away.clip(max=10)), strict=True) if away[i, j] < 10}


def nearest_neighbours(ais: Path, found: Detections, within_m: float) -> list[int]:
    """Each vessel's place is interpolated to the pass, and the closest pairs are taken first."""
    rows, project = (
        AisFiles([ais]).read(Query(DAWN - 3600, DAWN + 3600, 2, 1.5, 2, 2)).rows,
        traffic.MIDDLE,
    )
    numbers = np.unique(rows["mmsi"])
    places = [
        [np.interp(DAWN, own["time"], own[axis]) for axis in ("lon", "lat")]
        for own in (rows[rows["mmsi"] == n] for n in numbers)
    ]
    ships, vessels = (
        np.column_stack(project(*np.transpose(points)))
        for points in ([(s.lon, s.lat) for s in found], places)
    )
    away, chosen = np.linalg.norm(ships[:, None] - vessels, axis=2), [0] * len(found)
    while away.min() < within_m:
        ship, vessel = np.unravel_index(away.argmin(), away.shape)
        chosen[ship], away[ship], away[:, vessel] = numbers[vessel], np.inf, np.inf
    return chosen


def matching(folder: Path, seeds: range) -> None:
    print("| Traffic | Ships | Detected | Right | Wrong vessel | Wrongly dark | `unknown` |", end=" ")
    print("Nearest within 200, 500, 1000 m |\n" + "|---" * 8 + "|")
    for name, (make, count, side_m) in TRAFFIC.items():
        tally = Counter[object]()
        for seed in seeds:
            rng = np.random.default_rng(seed)
            voyages = make(count, side_m, rng)
            traffic.write_ais(ais := folder / "ais.csv", voyages, DAWN, rng)
            scene, pixels = traffic.write_pass(folder, voyages, side_m, DAWN, rng)
            found = ShipDetector(ais=ais)(scene)
            peers = {within: nearest_neighbours(ais, found, within) for within in (200, 500, 1000)}
            tally["ships"] += len(voyages)
            for true, index in detected(pixels, found).items():
                ship, mmsi = found[index], voyages[true].mmsi
                right = ship.status != "unknown" and int(ship.mmsi or 0) == mmsi
                tally.update(
                    [
                        "detected",
                        "right" if right else ship.status,
                        *(w for w in peers if peers[w][index] == mmsi),
                    ]
                )
        share = {key: f"{100 * tally[key] / tally['detected']:.1f}%" for key in ("right", *peers)}
        cells = (
            tally["ships"],
            tally["detected"],
            share.pop("right"),
            tally["matched"],
            tally["dark"],
            tally["unknown"],
        )
        print(f"| {name} | {' | '.join(map(str, cells))} | {', '.join(share.values())} |")


def fixed(folder: Path, seeds: range) -> None:
    """Ten passes 12 days apart, with no AIS. Ships take 30 of the same 36 berths each time."""
    tally, detector = Counter[tuple[str, bool]](), ShipDetector()
    towers = [complex(x, y) for x in range(-3500, -400, 750) for y in range(-3000, 3100, 1000)]
    for seed in seeds:
        rng, passes = np.random.default_rng(seed), []
        berths = [complex(x, y) for x in range(800, 3700, 700) for y in range(-2800, 2900, 800)][:36]
        for number in range(10):
            voyages = traffic.anchorage(0, 0, rng, list(rng.permutation(berths)[:30]))
            scene, pixels = traffic.write_pass(folder, voyages, 9e3, DAWN + 12 * 86400 * number, rng, towers)
            passes.append((detector(scene), pixels))
        mark_fixed([found for found, _ in passes])
        for found, pixels in passes:
            tally.update(
                ("Ships" if true < 30 else "Turbines", found[index].status == "fixed")
                for true, index in detected(pixels, found).items()
            )
    for kind, count in (("Turbines", len(towers)), ("Ships", 30)):
        found = tally[kind, True] + tally[kind, False]
        print(f"{kind}: {tally[kind, True]} `fixed` of {found} detected, of {10 * count * len(seeds)}")


def fine_tuning(folder: Path, seeds: range) -> None:
    """An analyst rejects a row of fish cages in one pass. Another pass shows what was learned."""
    rng, cages = np.random.default_rng(seeds[0]), [complex(x, 9000) for x in range(-9000, 9100, 600)]
    scenes = []
    for number in range(2):
        voyages = traffic.lane(60, 20e3, rng)
        scene, pixels = traffic.write_pass(
            folder, voyages, 20e3, DAWN + 12 * 86400 * number, rng, rafts=cages
        )
        found = ShipDetector()(scene)
        ships = {index for true, index in detected(pixels, found).items() if true < len(voyages)}
        rows = [
            f"{scene},{s.x},{s.y},{s.w},{s.h},{'' if n in ships else 'rejected'}" for n, s in enumerate(found)
        ]
        (folder / f"{number}.csv").write_text("\n".join(["source,x,y,w,h,review", *rows]))
        scenes.append(scene)
    command, tuned, start = (
        [sys.executable, "-m", "twin_det.cli"],
        folder / "tuned.safetensors",
        time.perf_counter(),
    )
    subprocess.run(
        [*command, "train", "--labels", folder / "0.csv", "-o", tuned], check=True, capture_output=True
    )
    print(f"Fine-tuning took {time.perf_counter() - start:.0f} s. Before and after:", flush=True)
    for weights in ("radar", tuned):
        subprocess.run([*command, "eval", scenes[1], "--truth", folder / "1.csv", "--weights", weights])
        subprocess.run(
            [
                sys.executable,
                Path(__file__).with_name("accuracy.py"),
                "ssdd_val",
                "hrsid_val",
                "--weights",
                weights,
            ]
        )


def speed(folder: Path, _: range) -> None:
    """Ten million rows of 15,000 vessels in MarineCadastre's 17 columns. A tenth are near the scene."""
    day, rng = folder / "day.csv", np.random.default_rng(0)
    if not day.exists():
        homes = rng.uniform(-1, 1, (15_000, 2)) * np.where(rng.random((15_000, 1)) < 0.1, 0.3, 20) + (2, 1.5)
        with day.open("wb") as file:
            for part in range(100):
                vessels = rng.integers(15_000, size=100_000)
                times = (
                    np.datetime64("2024-03-09T00:00:00")
                    + np.timedelta64(864 * part, "s")
                    + np.sort(rng.integers(864, size=len(vessels))).astype("timedelta64[s]")
                )
                lon, lat = (homes[vessels] + rng.normal(0, 1e-4, (len(vessels), 2))).round(5).T
                names = np.char.add("SIMULATED ", vessels.astype(str))
                columns = {
                    "MMSI": 300_000_000 + vessels,
                    "BaseDateTime": times.astype(str),
                    "LAT": lat,
                    "LON": lon,
                    "SOG": 0.1 * (vessels % 3),
                }
                columns |= {
                    "COG": rng.uniform(0, 360, len(lon)).round(1),
                    "Heading": vessels % 360,
                    "VesselName": names,
                    "IMO": names,
                    "CallSign": vessels,
                }
                columns |= dict.fromkeys(
                    ("VesselType", "Status", "Length", "Width", "Draft", "Cargo", "TransceiverClass"),
                    vessels % 90,
                )
                csv.write_csv(
                    pa.table(columns), file, csv.WriteOptions(include_header=not part, quoting_style="none")
                )
        with zipfile.ZipFile(folder / "day.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(day, day.name)
    scene, _ = traffic.write_pass(folder, traffic.lane(60, 20e3, rng), 20e3, DAWN, rng)
    for ais in ([], ["--ais", day], ["--ais", folder / "day.zip"]):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "twin_det.cli", "detect", scene, "-o", folder / "a.csv", *ais], check=True
        )
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        print(f"{ais[-1].name if ais else 'No AIS'}: {time.perf_counter() - start:.1f} s, {peak:.2f} GiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the simulated files, about 1.5 GB")
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 10), help="0 to 99 were used for tuning")
    parser.add_argument("--only", default="", help="matching, fixed, tuning or speed")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for part in (matching, fixed, fine_tuning, speed):
        if args.only in part.__name__:
            part(args.folder, range(args.seeds[0], sum(args.seeds)))


if __name__ == "__main__":
    main()
