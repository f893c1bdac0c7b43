"""Ships found in labelled chips as they are, stretched for the eye, and as decibel quicklooks.

python benchmarks/detection/pictures.py ssdd_test_offshore
"""

import argparse

import numpy as np

from twin_det import ShipDetector
from twin_det.data import load_dataset
from twin_det.files.images import read_image, to_grey


def stretched(grey: np.ndarray) -> np.ndarray:
    low, high = np.percentile(grey, (2, 98))
    return (grey - low) * 255 / max(high - low, 1)


LOOKS = {
    "As published": lambda grey: grey,
    "Stretched from 2 to 98%": stretched,
    "Decibels": lambda grey: 255 * np.log(grey.clip(1)) / np.log(255),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    records, detector = load_dataset(parser.parse_args().dataset, "val").records, ShipDetector()
    print("| Look | Ships found | Other boxes |\n|---|---|---|")
    for name, look in LOOKS.items():
        found = boxes = ships = 0
        for record in records:
            grey = look(to_grey(read_image(record["file_name"])).astype(float)).clip(0, 255).astype(np.uint8)
            centres = np.array([(s.x + s.w / 2, s.y + s.h / 2) for s in detector(grey)]).reshape(-1, 1, 2)
            truth = np.array([item["bbox"] for item in record["annotations"]]).reshape(-1, 4)
            inside = ((centres > truth[:, :2]) & (centres < truth[:, :2] + truth[:, 2:])).all(2)
            found, boxes, ships = found + inside.any(0).sum(), boxes + len(centres), ships + len(truth)
        print(f"| {name} | {found} of {ships} | {boxes - found} |")


if __name__ == "__main__":
    main()
