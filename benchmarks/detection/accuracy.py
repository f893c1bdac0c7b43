"""COCO AP of `twin-det detect` on labelled datasets, and the threshold with the best F1.

python benchmarks/detection/accuracy.py ssdd_test ssdd_test_inshore [--weights FILE] [--exhaustive]
"""

import argparse
import contextlib
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from twin_det.data import load_dataset
from twin_det.engine.evaluation import coco_ground_truth


def detect(files: list[str], options: list[str]) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "ships.json")
        command = [
            sys.executable,
            "-m",
            "twin_det.cli",
            "detect",
            *files,
            "-o",
            output,
            "--threshold",
            "0.02",
        ]
        subprocess.run([*command, *options], check=True, stderr=subprocess.DEVNULL)
        return json.loads(output.read_text())


def score(records: list[dict], classes: list[str], found: dict) -> COCOeval:
    by_name = {record["file_name"]: record["image_id"] for record in records}
    ids = {image["id"]: by_name.get(image["file_name"]) for image in found["images"]}
    ships = [item | {"image_id": ids[item["image_id"]]} for item in found["annotations"]]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = coco_ground_truth(records, classes)
        truth.createIndex()
        scoring = COCOeval(truth, truth.loadRes([s for s in ships if s["image_id"] is not None]), "bbox")
        scoring.evaluate()
        scoring.accumulate()
        scoring.summarize()
    return scoring


def operating_points(scoring: COCOeval) -> list[tuple[float, float, float, float]]:
    """F1, threshold, precision and recall at IoU 0.5, for thresholds in steps of 0.05."""
    images = [e for e in scoring.evalImgs if e and e["aRng"] == scoring.params.areaRng[0]]
    scores = np.concatenate([image["dtScores"] for image in images])
    right = np.concatenate([image["dtMatches"][0] > 0 for image in images])
    ships = sum(len(image["gtIds"]) for image in images)
    points = []
    for threshold in np.arange(1, 20) / 20:
        kept = right[scores >= threshold]
        points.append(
            (
                2 * kept.sum() / (len(kept) + ships),
                threshold,
                kept.sum() / max(len(kept), 1),
                kept.sum() / ships,
            )
        )
    return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="+", help="names or paths; other options go to twin-det detect")
    parser.add_argument("--curve", action="store_true", help="print precision and recall at each threshold")
    args, options = parser.parse_known_args()
    sets = {name: load_dataset(name, "val") for name in args.datasets}
    found = detect(sorted({r["file_name"] for labels in sets.values() for r in labels.records}), options)
    print("| Dataset | Images | AP | AP50 | AP75 | APs | APm | APl |\n" + "|---" * 8 + "|")
    for name, labels in sets.items():
        scoring = score(labels.records, labels.classes, found)
        figures = " | ".join(f"{100 * value:.1f}" if value >= 0 else "" for value in scoring.stats[:6])
        print(f"| {name} | {len(labels.records)} | {figures} |")
        for f1, threshold, precision, recall in operating_points(scoring) if args.curve else ():
            print(
                f"    threshold {threshold:.2f}: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}"
            )


if __name__ == "__main__":
    main()
