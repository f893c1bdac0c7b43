"""SSDD and HRSID as their makers ship them, and users' own datasets by path."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.structures import BoxMode

from ..files.errors import InputError
from ..files.images import list_images
from ..files.labels import LabelSet, read_coco, read_labels, read_voc
from ..files.labels.records import Record, annotation, child

_VALIDATION_STRIDE = 12  # every 12th training image of SSDD is held out as `ssdd_val`


def _find(name: str, source: str, *places: str) -> Path:
    root = Path(os.environ.get("DETECTRON2_DATASETS", "datasets")).expanduser()
    for place in places:
        if (root / place).exists():
            return root / place
    raise InputError(
        f"{name} not found: download it from {source} and unpack it so that {root.absolute() / places[0]} "
        "exists, or set DETECTRON2_DATASETS to the folder that holds it"
    )


def _ssdd(split: str, layouts: tuple[str, ...] = ("coco_style", "voc_style")) -> LabelSet:
    tops = ("Official-SSDD-OPEN/BBox_SSDD", "BBox_SSDD")
    places = [f"{top}/{layout}" for layout in layouts for top in tops]
    root = _find("SSDD", "https://github.com/TianwenZhang0825/Official-SSDD", *places)
    if root.name == "coco_style":
        return read_coco(root / "annotations" / f"{split}.json")
    # The official XML files hold the same corners as the official JSON files, so they count from 0.
    listing = root / "ImageSets" / "Main" / f"{split}.txt"
    if listing.exists():
        return read_voc(listing, origin=0)
    labels = read_voc(root, split=None, origin=0)
    if split in ("train", "test"):
        keep = [r for r in labels.records if (Path(r["file_name"]).stem[-1] in "19") == (split == "test")]
    elif folder := child(root, f"JPEGImages_{split}"):
        names = {image.name for image in list_images(folder)}
        keep = [r for r in labels.records if Path(r["file_name"]).name in names]
    else:
        raise InputError(f"{listing}: no such file, and no JPEGImages_{split} folder in {root}")
    return LabelSet(keep, labels.classes)


def _ssdd_part(held_out: bool) -> LabelSet:
    labels = _ssdd("train")
    ordered = sorted(labels.records, key=lambda record: record["file_name"])
    keep = [r for i, r in enumerate(ordered, 1) if (i % _VALIDATION_STRIDE == 0) == held_out]
    return LabelSet(keep, labels.classes)


def _hrsid(file: str) -> LabelSet:
    source = "https://github.com/chaozhong2010/HRSID"
    return read_coco(
        _find("HRSID", source, *(f"{top}/{file}" for top in ("HRSID_JPG", "HRSID_png", "HRSID")))
    )


_SSDD_SPLITS = ("train", "test", "test_inshore", "test_offshore")
_BUILT_IN: dict[str, Callable[[], LabelSet]] = {
    **{f"ssdd_{split}": partial(_ssdd, split) for split in _SSDD_SPLITS},
    **{f"ssdd_voc_{split}": partial(_ssdd, split, ("voc_style",)) for split in _SSDD_SPLITS},
    "ssdd_fit": partial(_ssdd_part, held_out=False),
    "ssdd_val": partial(_ssdd_part, held_out=True),
    "hrsid_train": partial(_hrsid, "annotations/train2017.json"),
    "hrsid_test": partial(_hrsid, "annotations/test2017.json"),
    "hrsid_test_inshore": partial(_hrsid, "inshore_offshore/inshore.json"),
    "hrsid_test_offshore": partial(_hrsid, "inshore_offshore/offshore.json"),
}


def register_datasets() -> None:
    """Put SSDD and HRSID in Detectron2's catalog. Nothing is read until a dataset is used."""
    for name in _BUILT_IN.keys() - set(DatasetCatalog.list()):
        DatasetCatalog.register(name, partial(_catalog_records, name))
        MetadataCatalog.get(name).set(thing_classes=["ship"], evaluator_type="coco")


def _catalog_records(name: str) -> list[Record]:
    return with_classes(_BUILT_IN[name](), ["ship"], name)


def load_dataset(name: str, split: str) -> LabelSet:
    """A dataset of Detectron2's catalog, or the "train" or "val" part of the one at the path `name`."""
    if name in _BUILT_IN:
        return LabelSet(_catalog_records(name), ["ship"])
    if name in DatasetCatalog:
        records = [
            record | {"annotations": [_standard(item) for item in record.get("annotations", [])]}
            for record in DatasetCatalog.get(name)
        ]
        return LabelSet(records, list(MetadataCatalog.get(name).thing_classes))
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{name}: no such file or folder, and not one of {', '.join(_BUILT_IN)}")
    return read_labels(path, split)


def _standard(item: Record) -> Record:
    box = BoxMode.convert(list(item["bbox"]), item["bbox_mode"], BoxMode.XYWH_ABS)
    return annotation(box, item["category_id"], item.get("iscrowd", False))


def load_training_set(names: Sequence[str]) -> LabelSet:
    """The named datasets as one, with their classes matched by name."""
    if not names:
        raise InputError("DATASETS.TRAIN is empty")
    sets = {name: load_dataset(name, "train") for name in names}
    classes = list({c.lower(): c for labels in sets.values() for c in labels.classes}.values())
    if not any(record["annotations"] for labels in sets.values() for record in labels.records):
        raise InputError(f"{', '.join(names)}: no image has a labelled object")
    return LabelSet(
        [r for name, labels in sets.items() for r in with_classes(labels, classes, name)], classes
    )


def with_classes(labels: LabelSet, classes: Sequence[str], source: str) -> list[Record]:
    """The records, with each `category_id` changed to its class's place in `classes`."""
    used = {item["category_id"] for record in labels.records for item in record["annotations"]}
    places = {name.lower(): place for place, name in enumerate(classes)}
    # One class matches one class, whatever each is called.
    only = 0 if len(classes) == 1 and len(used) == 1 else None
    moved = {old: places.get(labels.classes[old].lower(), only) for old in used}
    if unknown := [labels.classes[old] for old, new in moved.items() if new is None]:
        raise InputError(f"{source}: has the classes {unknown}, but the model's are {list(classes)}")
    return [
        record
        | {"annotations": [a | {"category_id": moved[a["category_id"]]} for a in record["annotations"]]}
        for record in labels.records
    ]
