"""Times each command and Python entry point on a tiny input and on ten times a usual one, all simulated.

python benchmarks/detection/entry_points.py WORK_DIR [--only WORD]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import rasterio
from rasterio.transform import from_origin

from siamol.simulation.drawn import drawn_crossing
from twin_det.simulate import render_rows, scatter_ships, simulated_picture
from twin_det.weights import SHIPPED

# Chips in a folder, images in a dataset, side of a raster, and its ships. SSDD has 232 and 928 images.
SIZES = {"tiny": (1, 4, 128, 1), "large": (2320, 9280, 12_650, 4000)}
DATA = "DATASETS.TRAIN ['train.json'] DATASETS.TEST {} OUTPUT_DIR out"
TRAIN = "train --config-file twin_lite_ssdd_stage2 MODEL.WEIGHTS {weights} "
TIME = "2024-03-09T05:50:00"
COMMANDS = {
    "detect, a folder of chips": "detect chips -o out/ships.csv",
    "the same again, all finished": "detect chips -o out/ships.csv",
    "detect, a raster": "detect scene.tif -o out/ships.gpkg",
    "the same with --draw and --report": "detect scene.tif -o out/ships.gpkg --draw out --report out/a.html",
    "the same with --ais, 50 reports a ship": "detect scene.tif -o out/ships.gpkg --ais ais.csv --time "
    + TIME,
    "detect --weights camera, 1080p frames": "detect frames -o out/ships.csv --weights camera",
    "eval": "eval scene.tif --truth truth.geojson",
    "train --labels, one step": "train --labels truth.geojson -o out/a.safetensors SOLVER.MAX_ITER 1",
    "train, one step": TRAIN + DATA.format("[]") + " SOLVER.MAX_ITER 1 TEST.INT8_EXAMPLES 0",
    "train --eval-only, 232 chips or 1": TRAIN + DATA.format("['test.json']") + " --eval-only",
}
UNSIZED = {
    "--help": "--help",
    "export to ONNX": "export -o out/a.onnx",
    "export to safetensors": "export -o out/a.safetensors",
}
PROGRAMS = {
    "ShipDetector on an array": "import numpy, twin_det; twin_det.ShipDetector()(numpy.load('scene.npy'))",
    "TwinHead and both losses, one step": """
import torch, twin_det as t, detectron2.layers as l
head = t.TwinHead(input_shape=[l.ShapeSpec(channels=256)], num_classes=1, num_anchors=9, conv_dims=[256] * 4)
logits, deltas = head([torch.randn(1, 256, {side} // 125, {side} // 125)])
(t.rrc_loss(*deltas, 0 * deltas[0]) + t.cml_loss(*logits.sigmoid(), 0 * logits[0])).backward()
""",
}


def make_inputs(folder: Path, chips: int, images: int, side: int, ships: int) -> None:
    (folder / "chips").mkdir(parents=True, exist_ok=True)
    rng, boxes, sizes = np.random.default_rng(0), [], []
    for seed in range(chips):
        width, height = rng.integers(300, 600), rng.integers(250, 450)
        afloat = scatter_ships(width, height, 2, seed)
        cv2.imwrite(str(folder / f"chips/{seed}.jpg"), simulated_picture(afloat, width, height, seed))
        boxes.append([ship.box().tolist() for ship in afloat])
        sizes.append({"file_name": f"{seed}.jpg", "width": int(width), "height": int(height)})
    for name, count in (("train", images), ("test", max(chips // 10, 1))):
        labels = {
            "categories": [{"id": 1, "name": "ship"}],
            "images": [sizes[n % chips] | {"id": n} for n in range(count)],
            "annotations": [
                {"image_id": n, "category_id": 1, "bbox": box}
                for n in range(count)
                for box in boxes[n % chips]
            ],
        }
        (folder / f"{name}.json").write_text(json.dumps(labels))
    afloat = scatter_ships(side, side, ships, 0)
    strips = (render_rows(afloat, side, top, min(top + 1024, side), 0) for top in range(0, side, 1024))
    values = np.vstack([(100 * strip).astype(np.uint16) for strip in strips])
    place = {"crs": "EPSG:32624", "transform": from_origin(400_000, 4_000_000, 10, 10)}
    with rasterio.open(
        folder / "scene.tif", "w", width=side, height=side, count=1, dtype="uint16", **place
    ) as file:
        file.write(values, 1)
    make_context(folder, max(chips // 10, 1))
    np.save(folder / "scene.npy", values)


def make_context(folder: Path, frames: int) -> None:
    """Truth and AIS reports for the scene's ships, and a camera's frames."""
    measure(["-m", "twin_det.cli", "detect", "scene.tif", "-o", "truth.geojson"], folder)
    ships = json.loads((folder / "truth.geojson").read_text())["features"]
    with (folder / "ais.csv").open("w") as file:
        file.write("MMSI,BaseDateTime,LON,LAT,SOG,COG\n")
        for moment in np.datetime64(TIME) + np.timedelta64(30, "s") * np.arange(-25, 25):
            for mmsi, ship in enumerate(ships, 300_000_000):
                file.write("{},{},{},{},0,0\n".format(mmsi, moment, *ship["geometry"]["coordinates"]))
    (folder / "frames").mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    shots = islice(cycle(drawn_crossing("full", rng).shots(rng)), frames)
    for number, shot in enumerate(shots):
        cv2.imwrite(str(folder / f"frames/f{number}.jpg"), cv2.resize(shot.frame[..., ::-1], (1920, 1080)))


def measure(arguments: list[str], folder: Path, keep: bool = False) -> str:
    if not keep:
        shutil.rmtree(folder / "out", ignore_errors=True)
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return f"{time.perf_counter() - start:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, help="a folder for the inputs, 1 GB")
    parser.add_argument("--only", default="", help="the rows that have this in their name")
    args = parser.parse_args()
    for name, size in SIZES.items():
        if not (args.work / name / "scene.npy").exists():
            make_inputs(args.work / name, *size)
    print(f"| On {len(os.sched_getaffinity(0))} cores, start-up included | Tiny | Large |\n|---|---|---|")
    for row, line in (UNSIZED | COMMANDS | PROGRAMS).items():
        if args.only not in row:
            continue
        cells = []
        for name in ["tiny"] if row in UNSIZED else SIZES:
            words = [word.format(weights=SHIPPED) for word in line.split()] if row not in PROGRAMS else []
            program = ["-m", "twin_det.cli", *words] if words else ["-c", line.format(side=SIZES[name][2])]
            cells.append(measure(program, args.work / name, keep="again" in row))
        print(f"| {row} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
