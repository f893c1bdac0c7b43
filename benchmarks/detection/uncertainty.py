"""Whether a ship's `uncertainty` predicts its box's error or a false alarm, beside its score.

python benchmarks/detection/uncertainty.py DATASET [--weights FILE] [--threshold 0.2]
"""

import argparse

import numpy as np
from pycocotools.mask import iou
from scipy.stats import mannwhitneyu, rankdata, spearmanr

from twin_det import ShipDetector
from twin_det.data import load_dataset


def detections(detector: ShipDetector, dataset: str) -> np.ndarray:
    """Rows of IoU with the nearest label, score and uncertainty."""
    rows = []
    for record in load_dataset(dataset, "val").records:
        labels = [[0, 0, 0, 0], *(item["bbox"] for item in record["annotations"])]
        for ship in detector(record["file_name"]):
            overlap = iou([[ship.x, ship.y, ship.w, ship.h]], labels, [0] * len(labels)).max()
            rows.append((overlap, ship.score, ship.uncertainty))
    return np.array(rows, float)


def beyond(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What is left of the ranks of `values` once those of `known` have explained what they can."""
    ranks, given = rankdata(values), rankdata(known)
    return ranks - np.polyval(np.polyfit(given, ranks, 1), given)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("--weights")
    parser.add_argument("--threshold", type=float, default=0.2, help="low, so that there are false alarms")
    args = parser.parse_args()
    overlap, score, uncertainty = detections(ShipDetector(args.weights, args.threshold), args.dataset).T
    right = overlap >= 0.5
    error = 1 - overlap[right]
    print(f"{right.sum()} detections of ships and {(~right).sum()} false alarms\n")
    print(
        "| Predictor | Spearman with 1 - IoU | Given the other | AUROC for false alarms |\n"
        + "|---" * 4
        + "|"
    )
    for name, values, other in (("Uncertainty", uncertainty, score), ("Low score", -score, uncertainty)):
        alone = spearmanr(values[right], error).statistic
        given = np.corrcoef(beyond(values[right], other[right]), beyond(error, other[right]))[0, 1]
        auroc = mannwhitneyu(values[~right], values[right]).statistic / (right.sum() * (~right).sum())
        print(f"| {name} | {alone:.2f} | {given:.2f} | {auroc:.2f} |")
    print("\nMedian, 90th percentile:", np.percentile(uncertainty[right], [50, 90]).round(3))


if __name__ == "__main__":
    main()
