"""COCO evaluation on any dataset that `load_dataset` reads."""

import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data import MetadataCatalog, build_detection_test_loader
from detectron2.data import transforms as T
from detectron2.evaluation import COCOEvaluator, inference_on_dataset, print_csv_format
from detectron2.utils import comm
from torch import nn

from ..data.datasets import load_dataset, with_classes
from ..data.sources import read_record
from ..files.labels.records import Record
from ..files.outputs import write_text
from ..rasters.scenes import resampled


def evaluation_records(cfg: CfgNode, name: str) -> list[Record]:
    return with_classes(load_dataset(name, "val"), cfg.MODEL.CLASS_NAMES, name)


def evaluate(cfg: CfgNode, model: nn.Module) -> dict[str, Any]:
    """Box AP on each of `DATASETS.TEST`, by name. Each one's files go to a folder under `inference`."""
    results = {}
    for name in cfg.DATASETS.TEST:
        records = evaluation_records(cfg, name)
        folder = Path(cfg.OUTPUT_DIR, "inference", re.sub(r"\W+", "_", name).strip("_")[-80:])
        loader = build_detection_test_loader(records, mapper=EvaluationMapper(cfg))
        results[name] = inference_on_dataset(
            model, loader, _evaluator(records, cfg.MODEL.CLASS_NAMES, folder)
        )
        if comm.is_main_process():
            metrics = results[name]["bbox"]
            if math.isnan(metrics["AP"]) and any(record["annotations"] for record in records):
                metrics.update(AP=0.0, AP50=0.0, AP75=0.0)  # nothing was detected
            print_csv_format(results[name])
    return results


class EvaluationMapper:
    def __init__(self, cfg: CfgNode) -> None:
        self.settings = cfg.INPUT
        self.resize = T.ResizeShortestEdge([cfg.INPUT.MIN_SIZE_TEST] * 2, cfg.INPUT.MAX_SIZE_TEST)

    def __call__(self, record: Record) -> Record:
        image, zoom = read_record(record, self.settings)
        image = (
            self.resize.get_transform(image).apply_image(image)
            if zoom is None
            else np.atleast_3d(resampled(image, zoom))
        )
        return record | {"image": torch.tensor(image).permute(2, 0, 1)}


def _evaluator(records: list[Record], classes: list[str], folder: Path) -> COCOEvaluator:
    truth = folder / "ground_truth.json"
    if comm.is_main_process():
        write_text(truth, json.dumps(coco_ground_truth(records, classes)))
    comm.synchronize()
    if str(truth) in MetadataCatalog:
        MetadataCatalog.remove(str(truth))
    MetadataCatalog.get(str(truth)).set(
        json_file=str(truth),
        thing_classes=classes,
        thing_dataset_id_to_contiguous_id={place + 1: place for place in range(len(classes))},
    )
    # COCO's 100 detections an image would count the rest of a crowded image's ships as missed.
    crowd = max(len(record["annotations"]) for record in records)
    limit = 100 if crowd <= 100 else 10 * crowd
    return COCOEvaluator(
        str(truth), ("bbox",), output_dir=str(folder), max_dets_per_image=limit, use_fast_impl=False
    )


def coco_ground_truth(records: list[Record], classes: list[str]) -> dict[str, Any]:
    objects = [(record["image_id"], item) for record in records for item in record["annotations"]]
    return {
        "info": {},
        "categories": [{"id": place, "name": name} for place, name in enumerate(classes, 1)],
        "images": [
            {"id": r["image_id"], "file_name": r["file_name"], "width": r["width"], "height": r["height"]}
            for r in records
        ],
        "annotations": [
            {key: item[key] for key in ("bbox", "area", "iscrowd")}
            | {"id": number, "image_id": image_id, "category_id": item["category_id"] + 1}
            for number, (image_id, item) in enumerate(objects, 1)
        ],
    }
