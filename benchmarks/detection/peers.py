"""Other detectors, for timing only: their weights are random, so they have no boxes to merge.

pip install ultralytics sahi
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


def yolo_int8(
    folder: Path, calibration: Sequence[np.ndarray], size: tuple[int, int] | None = (TILE, TILE)
) -> Path:
    """YOLO11n with one class, exported to OpenVINO int8 by Ultralytics itself. With no `size`: for any."""
    folder /= "{}x{}".format(*size) if size else "any"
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
        shape = {"imgsz": list(size)} if size else {"dynamic": True}
        YOLO(folder / "yolo11n.pt").export(format="openvino", int8=True, data=str(data), **shape)
    return exported


def yolo(exported: Path, size: tuple[int, int] | None = None) -> Detect:
    """On one picture, at `size` or at its own."""
    from ultralytics import YOLO

    model = YOLO(exported, task="detect")
    return lambda picture: model(
        picture, imgsz=list(size or (-(-side // 32) * 32 for side in picture.shape[:2])), verbose=False
    )


def sahi_yolo(exported: Path) -> Detect:
    """SAHI slicing a whole picture for YOLO11n, with its default overlap."""
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    model = AutoDetectionModel.from_pretrained(
        model_type="ultralytics", model_path=str(exported), device="cpu", image_size=TILE
    )

    def sliced(picture: np.ndarray) -> object:
        return get_sliced_prediction(
            picture, model, slice_height=TILE, slice_width=TILE, perform_standard_pred=False, verbose=0
        )

    sliced(np.zeros((TILE, TILE, 3), np.uint8))
    return sliced
