"""Public datasets as their makers ship them, simulated ones, and users' own datasets by path."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.structures import BoxMode

from ..files.errors import InputError
from ..files.images import list_images
from ..files.labels import LabelSet, read_coco, read_labels, read_voc
from ..files.labels.records import Record, annotation, child
from .camera_sets import CAMERA_SETS
from .empty import empty_records
from .folders import find_dataset
from .outlines import with_outlines

_SSDD = "https://github.com/TianwenZhang0825/Official-SSDD"
_VALIDATION_STRIDE = 12  # every 12th training image of SSDD is held out as `ssdd_val`
_HRSID_STRIDE, _HRSID_HELD_OUT = 16, 12  # `hrsid_val` is the scenes P0012, P0028 and so on
_SIMULATED_IMAGES = 5000


def _ssdd(split: str, layouts: tuple[str, ...] = ("coco_style", "voc_style")) -> LabelSet:
    tops = ("Official-SSDD-OPEN/BBox_SSDD", "BBox_SSDD")
    places = [f"{top}/{layout}" for layout in layouts for top in tops]
    root = find_dataset("SSDD", _SSDD, *places)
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
        find_dataset("HRSID", source, *(f"{top}/{file}" for top in ("HRSID_JPG", "HRSID_png", "HRSID")))
    )


def _ssdd_outlined() -> LabelSet:
    places = ("Official-SSDD-OPEN/PSeg_SSDD/coco_style/annotations/train.json", "ssdd_polygons/train.json")
    return _ships(
        with_outlines(_ssdd_part(held_out=False).records, find_dataset("PSeg-SSDD", _SSDD, *places))
    )


def _hrsid_part(held_out: bool) -> LabelSet:
    """Chips of one scene overlap, so whole scenes are held out."""
    labels = _hrsid("annotations/train2017.json")
    keep = [r for r in labels.records if (_scene(r) % _HRSID_STRIDE == _HRSID_HELD_OUT) == held_out]
    return LabelSet(keep, labels.classes)


def _hrsid_unseen() -> LabelSet:
    seen = set(map(_scene, _hrsid_part(held_out=False).records))
    labels = _hrsid("annotations/test2017.json")
    return LabelSet([record for record in labels.records if _scene(record) not in seen], labels.classes)


def _scene(record: Record) -> int:
    return int(Path(record["file_name"]).name[1:5])


def _ships(records: list[Record]) -> LabelSet:
    return LabelSet(records, ["ship"])


def _sos(held_out: bool) -> LabelSet:
    """Neighbouring numbers are of one scene, so each radar's last sixth is held out."""
    root = find_dataset("SOS", "https://github.com/pradeepv777/Oilspill_DetectionSegNet", "SOS/train")
    files = []
    for radar in ("sentinel", "palsar"):
        chips = [file for file in list_images(root / radar) if file.stem.endswith("_sat")]
        files += chips[len(chips) * 5 // 6 :] if held_out else chips[: len(chips) * 5 // 6 : 2]
    return _ships(empty_records(files, screened=True))


def _csiro(held_out: bool) -> LabelSet:
    """The chips of the Java Sea are held out."""
    source = "https://github.com/SwetaAIS2024/ISY5004_ITSS_GC_Project_Team_20_Oil_Spill_Detection_System"
    root = find_dataset("CSIRO's oil slick chips", source, "CSIRO")
    files = [file for file in list_images(root, recursive=True) if ("_JAV_" in file.name) == held_out]
    return _ships(empty_records(files if held_out else files[::2], screened=True))


def _rivers() -> LabelSet:
    root = find_dataset(
        "The river pictures", "https://github.com/e-a-mansson/RCNN-SAR-Flood-Detection", "rivers"
    )
    files = [file for file in list_images(root, recursive=True) if file.parent.name != "Labels"]
    return _ships(empty_records(files, screened=False))


def _simulated() -> LabelSet:
    from .simulated import simulated_records

    return _ships(simulated_records(_SIMULATED_IMAGES))


def opensarship_index() -> Path:
    source = "https://github.com/fififtrh28-source/OpenSARShip-Classification"
    return find_dataset("OpenSARShip", source, "opensarship/index.csv")


def _opensarship() -> LabelSet:
    from .opensarship import opensarship_records

    return _ships(opensarship_records(opensarship_index()))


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
    "ssdd_fit_outlines": _ssdd_outlined,
    "hrsid_fit": partial(_hrsid_part, held_out=False),
    "hrsid_val": partial(_hrsid_part, held_out=True),
    "hrsid_test_unseen": _hrsid_unseen,
    "sos_fit": partial(_sos, held_out=False),
    "sos_val": partial(_sos, held_out=True),
    "csiro_fit": partial(_csiro, held_out=False),
    "csiro_val": partial(_csiro, held_out=True),
    "rivers": _rivers,
    **CAMERA_SETS,
}
# These have no files, so only this project's trainer can read them.
_RENDERED: dict[str, Callable[[], LabelSet]] = {"simulated": _simulated, "opensarship_fit": _opensarship}


def register_datasets() -> None:
    """Put the public datasets in Detectron2's catalog. Nothing is read until a dataset is used."""
    for name in _BUILT_IN.keys() - set(DatasetCatalog.list()):
        DatasetCatalog.register(name, partial(_catalog_records, name))
        MetadataCatalog.get(name).set(thing_classes=["ship"], evaluator_type="coco")


def _catalog_records(name: str) -> list[Record]:
    return with_classes(_BUILT_IN[name](), ["ship"], name)


def load_dataset(name: str, split: str) -> LabelSet:
    """A dataset of Detectron2's catalog, or the "train" or "val" part of the one at the path `name`."""
    if name in _BUILT_IN:
        return LabelSet(_catalog_records(name), ["ship"])
    if name in _RENDERED and split == "train":
        return _RENDERED[name]()
    if name in DatasetCatalog:
        records = [
            record | {"annotations": [_standard(item) for item in record.get("annotations", [])]}
            for record in DatasetCatalog.get(name)
        ]
        return LabelSet(records, list(MetadataCatalog.get(name).thing_classes))
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{name}: no such file or folder, and not one of {', '.join(_BUILT_IN)}")
    if path.suffix.lower() in (".geojson", ".gpkg", ".csv"):
        from ..review.dataset import read_reviewed

        return read_reviewed(path)
    return read_labels(path, split)


def _standard(item: Record) -> Record:
    box = BoxMode.convert(list(item["bbox"]), item["bbox_mode"], BoxMode.XYWH_ABS)
    return annotation(box, item["category_id"], item.get("iscrowd", False))


def load_training_set(names: Sequence[str]) -> LabelSet:
    """The named datasets as one, with their classes matched by name. A record's `dataset` is its place."""
    if not names:
        raise InputError("DATASETS.TRAIN is empty")
    sets = {name: load_dataset(name, "train") for name in names}
    classes = list({c.lower(): c for labels in sets.values() for c in labels.classes}.values())
    if not any(r["annotations"] or "render" in r for labels in sets.values() for r in labels.records):
        raise InputError(f"{', '.join(names)}: no image has a labelled object")
    records = [
        record | {"dataset": names.index(name)}
        for name, labels in sets.items()
        for record in with_classes(labels, classes, name)
    ]
    return LabelSet(records, classes)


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
