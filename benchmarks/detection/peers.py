"""Other detectors, for timing only: their weights are random, so they have no boxes to merge.

YOLO11n and SAHI are optional: pip install ultralytics sahi
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

TILE = 800
Detect = Callable[[np.ndarray], object]

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_VERBOSE": "false", "OPENVINO_TELEMETRY_OPTOUT": "1"}


def stock_retinanet() -> Detect:
    """Detectron2's RetinaNet with ResNet-50, on one RGB tile."""
    from detectron2.engine import DefaultPredictor

    from twin_det.config import load_config

    file = Path(__file__).parents[2] / "configs/retinanet_r50_hrsid.yaml"
    # Without batch statistics random layers overflow; this keeps the scores at their prior.
    settings = ["MODEL.WEIGHTS", "", "MODEL.DEVICE", "cpu", "MODEL.PIXEL_STD", "[1e4, 1e4, 1e4]"]
    return DefaultPredictor(load_config(file, settings))


def yolo_int8(folder: Path, calibration: Sequence[np.ndarray]) -> Path:
    """YOLO11n with one class, exported to OpenVINO int8 by Ultralytics itself."""
    exported = folder / "yolo11n_int8_openvino_model"
    if not exported.exists():
        from ultralytics import YOLO
        from ultralytics.nn.tasks import DetectionModel

        (folder / "images").mkdir(parents=True, exist_ok=True)
        for number, tile in enumerate(calibration):
            cv2.imwrite(str(folder / f"images/{number}.png"), tile)
        (data := folder / "data.yaml").write_text("train: images\nval: images\nnames: [ship]\n")
        yolo = YOLO("yolo11n.yaml")
        yolo.model = DetectionModel("yolo11n.yaml", nc=1, verbose=False)
        yolo.model.args, yolo.model.task = {}, "detect"
        yolo.save(folder / "yolo11n.pt")
        YOLO(folder / "yolo11n.pt").export(format="openvino", int8=True, imgsz=TILE, data=str(data))
    return exported


def sahi_yolo(exported: Path) -> tuple[Detect, Detect]:
    """YOLO11n on one chip, and SAHI slicing a whole picture for it with its default overlap."""
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    model = AutoDetectionModel.from_pretrained(
        model_type="ultralytics", model_path=str(exported), device="cpu", image_size=TILE
    )

    def sliced(picture: np.ndarray) -> object:
        return get_sliced_prediction(
            picture, model, slice_height=TILE, slice_width=TILE, perform_standard_pred=False, verbose=0
        )

    return lambda chip: model.model(chip, imgsz=TILE, verbose=False), sliced
