"""The paper's pictures from any twin checkpoint: offsets, the branches' densities, scores and losses.

python benchmarks/detection/figures.py CHECKPOINT DATASET OUTPUT.png
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from detectron2.structures import Boxes, pairwise_iou
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from twin_det.deploy import load_model
from twin_det.engine.evaluation import EvaluationMapper, evaluation_records
from twin_det.files.errors import InputError
from twin_det.modeling import TwinRetinaNet

MIN_SCORE = 0.3
COLOURS = ("tab:red", "tab:green")


@torch.no_grad()
def predictions_on_ships(checkpoint: Path, dataset: str) -> tuple[np.ndarray, np.ndarray]:
    """Each branch's score and offsets less the label's, for the confident anchors on a ship, before NMS."""
    cfg, model = load_model(checkpoint)
    if not isinstance(model, TwinRetinaNet):
        raise InputError(f"{checkpoint}: has no twin head")
    scores, residuals = [], []
    for example in map(EvaluationMapper(cfg), evaluation_records(cfg, dataset)):
        if not example["annotations"]:
            continue
        ships = torch.tensor([item["bbox"] for item in example["annotations"]])
        ships[:, 2:] += ships[:, :2]
        ships *= example["image"].shape[2] / example["width"]
        pyramid = model.backbone(model.preprocess_image([example]).tensor)
        features = [pyramid[name] for name in model.head_in_features]
        logits, deltas = (output[:, 0] for output in model.head(features))
        probabilities = logits.sigmoid().amax(-1)
        confident = probabilities.mean(0) > MIN_SCORE
        anchors, deltas = Boxes.cat(model.anchor_generator(features)).tensor[confident], deltas[:, confident]
        boxes = model.box2box_transform.apply_deltas(deltas.mean(0), anchors)
        overlap, ship = pairwise_iou(Boxes(ships), Boxes(boxes)).max(0)
        scores.append(probabilities[:, confident][:, overlap > 0.5])
        residuals.append(
            (deltas - model.box2box_transform.get_deltas(anchors, ships[ship]))[:, overlap > 0.5]
        )
    if sum(part.shape[1] for part in scores) < 10:
        raise InputError(f"{checkpoint}: finds too few ships in {dataset} to plot")
    return torch.cat(scores, 1).numpy(), torch.cat(residuals, 1).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkpoint", type=Path, help="the loss curves come from the metrics.json beside it")
    parser.add_argument("dataset")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    scores, residuals = predictions_on_ships(args.checkpoint, args.dataset)

    figure = Figure(figsize=(15, 9), layout="constrained")
    offsets, centres, sizes, histogram, curves = figure.subplot_mosaic("abc;dee").values()
    reach = np.percentile(np.abs(residuals), 98)
    for name, values in zip(("Δx", "Δy", "Δw", "Δh"), residuals.mean(0).T, strict=True):
        offsets.hist(values, 50, (-reach, reach), histtype="step", label=name)
    offsets.set(title="Offsets before NMS, mean of the branches", xlabel="offset − label", ylabel="anchors")

    grid = np.mgrid[-reach:reach:60j, -reach:reach:60j]
    for number, colour in enumerate(COLOURS[: len(scores)]):
        for axes, pair in ((centres, residuals[number, :, :2]), (sizes, residuals[number, :, 2:])):
            density = gaussian_kde(pair.T)(grid.reshape(2, -1)).reshape(grid.shape[1:])
            axes.contour(*grid, density, 5, colors=colour)
        histogram.hist(
            scores[number], 20, (0, 1), histtype="step", color=colour, label=f"branch {number + 1}"
        )
    for axes, name, (x, y) in ((centres, "centres", "xy"), (sizes, "sizes", "wh")):
        axes.plot(0, 0, "ko", label="label")
        axes.set(title=f"Each branch's {name}", xlabel=f"Δ{x} − label", ylabel=f"Δ{y} − label")
    histogram.set(title="Scores on ships before NMS", xlabel="score", ylabel="anchors")

    metrics = args.checkpoint.with_name("metrics.json")
    steps = [json.loads(line) for line in metrics.read_text().splitlines()] if metrics.exists() else []
    for name in sorted({key for step in steps for key in step if key.startswith("loss_")}):
        curves.plot(
            *np.transpose([(s["iteration"], s[name]) for s in steps if name in s]), lw=0.7, label=name
        )
    curves.set(title="Losses" if steps else "Losses: no metrics.json beside the checkpoint", xlabel="step")
    for axes in (offsets, centres, histogram, *([curves] if steps else [])):
        axes.legend()
    figure.savefig(args.output)
    opposite = ((residuals[0] * residuals[-1]).sum(-1) < 0).mean()
    print(f"{args.output}: the branches lie on opposite sides of the label at {opposite:.0%} of the anchors")


if __name__ == "__main__":
    main()
