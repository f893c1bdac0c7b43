"""Labelled pictures in the COCO, Pascal VOC and YOLO formats, as Detectron2 dataset dicts."""

from pathlib import Path

from ..errors import InputError
from .coco import read_coco
from .records import LabelSet
from .voc import is_voc, read_voc
from .yolo import read_yolo

__all__ = ["LabelSet", "read_coco", "read_labels", "read_voc", "read_yolo"]


def read_labels(path: Path, split: str = "train") -> LabelSet:
    """Read a COCO JSON file, a VOC folder or image-set file, or a YOLO folder or `data.yaml`.

    `split` is "train" or "val". It picks the part, where `path` names a dataset that has both.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix.lower() == ".json":
        labels = read_coco(path)
    elif is_voc(path):
        labels = read_voc(path, split)
    else:
        labels = read_yolo(path, split)
    if not labels.records:
        raise InputError(f"{path}: holds no images")
    return labels
