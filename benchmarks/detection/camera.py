"""The camera detector beside YOLOX-nano, on cameras and views that training never saw.

    python benchmarks/detection/camera.py seaships_test livecams_val --yolox yolox_nano.onnx

SeaShips leaves distant ships unlabelled, so AP50 is also given without detections under 100 pixels long. The
last column is the labelled boats of 15 to 30 pixels at 1080p that have a detection that scores 0.4.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from accuracy import score

from twin_det import ShipDetector
from twin_det.data import load_dataset
from twin_det.files.images import read_image
from twin_det.files.labels.records import corners
from twin_det.runtime.boxes import iou, suppress
from twin_det.runtime.compiled import OpenVinoNetwork
from twin_det.runtime.weights import Graph

SIDE, BOAT, LOWEST = 416, 8, 0.02


def yolox(network: OpenVinoNetwork, picture: np.ndarray) -> np.ndarray:
    zoom = SIDE / max(picture.shape)
    small, padded = cv2.resize(picture[..., ::-1], None, fx=zoom, fy=zoom), np.full((SIDE, SIDE, 3), 114, "f")
    padded[: len(small), : small.shape[1]] = small
    rows = network(padded.transpose(2, 0, 1)[None].copy())[0][0]
    cells = np.array(
        [(x, y, step) for step in (8, 16, 32) for y in range(SIDE // step) for x in range(SIDE // step)]
    )
    centres, sizes = (
        (rows[:, :2] + cells[:, :2]) * cells[:, 2:] / zoom,
        np.exp(rows[:, 2:4]) * cells[:, 2:] / zoom,
    )
    found = np.column_stack([centres - sizes / 2, centres + sizes / 2, rows[:, 4] * rows[:, 5 + BOAT]])
    found = found[found[:, 4] > LOWEST]
    found = found[suppress(found, found[:, 4], 0.45)]
    found[:, 2:4] -= found[:, :2]
    return found


def small_boats(records: list[dict], ships: list[dict]) -> str:
    found = []
    for number, record in enumerate(records):
        sure = np.reshape(
            [corners(s) for s in ships if s["image_id"] == number and s["score"] >= 0.4], (-1, 4)
        )
        small = [a for a in record["annotations"] if 15 <= max(a["bbox"][2:]) * 1920 / record["width"] <= 30]
        found += [(iou(sure, np.array(corners(boat))) > 0.25).any() for boat in small]
    return f"{sum(found)} of {len(found)}" if found else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--yolox", type=Path)
    parser.add_argument("--weights", default="camera")
    args = parser.parse_args()
    ours = ShipDetector(args.weights, LOWEST)
    methods: dict[str, Callable] = {
        "Ours": lambda picture: [(s.x, s.y, s.w, s.h, s.score) for s in ours(picture)]
    }
    if args.yolox:
        methods["YOLOX-nano"] = partial(yolox, OpenVinoNetwork(Graph(args.yolox.read_bytes(), b"")))
    print(
        "| Set | Frames | Detector | AP | AP50 | AP50 without small ones | Small boats |\n" + "|---" * 7 + "|"
    )
    for dataset in args.datasets:
        records = load_dataset(dataset, "val").records
        images = [{"id": number, "file_name": record["file_name"]} for number, record in enumerate(records)]
        for name, method in methods.items():
            ships = [
                {"image_id": image["id"], "category_id": 1, "bbox": list(row[:4]), "score": row[4]}
                for image in images
                for row in method(read_image(image["file_name"]))
            ]
            every, large = (
                100 * score(records, ["ship"], {"images": images, "annotations": kept}).stats
                for kept in (ships, [ship for ship in ships if max(ship["bbox"][2:]) >= 100])
            )
            figures = f"{every[0]:.1f} | {every[1]:.1f} | {large[1]:.1f}"
            print(f"| {dataset} | {len(records)} | {name} | {figures} | {small_boats(records, ships)} |")


if __name__ == "__main__":
    main()
