"""YOLO text labels."""

import re
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError, blame
from ..images import image_size, list_images
from ..text import split_fields, text_lines, to_number
from .records import LabelSet, Record, annotation, bounds, child, record

_SPLIT_NAMES = {"train": ("train",), "val": ("val", "valid", "test")}
_DESCRIPTIONS = ("data.yaml", "data.yml", "dataset.yaml")
_MAX_UNNAMED_CLASSES = 10_000


def read_yolo(path: Path, split: str = "train") -> LabelSet:
    """Read a `data.yaml`, the folder that holds it, or one split's folder.

    An image with no label file has no objects.
    """
    path = path.absolute()
    description = path if path.is_file() else child(path, *_DESCRIPTIONS)
    if description:
        images = _described_images(description, split)
    else:
        folder = child(path, "images") or path
        images = list_images(child(folder, *_SPLIT_NAMES[split]) or folder, recursive=True)
    names = _class_names(description or path)
    label_files = [_label_file(image) for image in images]
    if not any(label_files):
        raise InputError(f"{path}: found no VOC or YOLO labels here; for COCO, name the JSON file itself")

    records = []
    for number, (image, labels) in enumerate(zip(images, label_files, strict=True)):
        size = image_size(image)
        objects = _objects(labels, size, len(names) or _MAX_UNNAMED_CLASSES) if labels else []
        records.append(record(image, number, size, objects))
    highest = max((item["category_id"] for r in records for item in r["annotations"]), default=0)
    return LabelSet(records, names or [str(index) for index in range(highest + 1)])


def _description(path: Path) -> dict[str, Any]:
    with blame(path, "not a YOLO data.yaml", yaml.YAMLError, AttributeError):
        return {str(key).lower(): value for key, value in yaml.safe_load(path.read_bytes()).items()}


def _described_images(path: Path, split: str) -> list[Path]:
    data = _description(path)
    entries = next((data[key] for key in _SPLIT_NAMES[split] if data.get(key)), None)
    if entries is None:
        raise InputError(f"{path}: names no '{split}' images")
    images = []
    for entry in entries if isinstance(entries, list) else [entries]:
        entry = str(entry).replace("\\", "/")
        # Roboflow writes ../train/images for a folder that lies beside the file.
        places = (path.parent / entry.removeprefix("../"), path.parent / str(data.get("path") or "") / entry)
        found = next((place for place in (*places[::-1], path.parent / entry) if place.exists()), None)
        if found is None:
            raise InputError(f"{path}: its '{split}' images are not at {places[1]}")
        if found.is_dir():
            images += list_images(found, recursive=True)
        else:
            images += [found.parent / line for _, line in text_lines(found)]
    return images


def _class_names(path: Path) -> list[str]:
    for folder in (path, *path.parents[:2]):
        if description := folder if folder.is_file() else child(folder, *_DESCRIPTIONS):
            names = _description(description).get("names") or []
            if isinstance(names, dict):
                names = [names[key] for key in sorted(names)]
            return [str(name) for name in (names if isinstance(names, list) else [names])]
        if listing := child(folder, "classes.txt", "obj.names"):
            return [line for _, line in text_lines(listing)]
    return []


def _label_file(image: Path) -> Path | None:
    """Beside the image, or at the same place under `labels` as the image has under `images`."""
    places = [image]
    if top := next((parent for parent in image.parents if parent.name.lower() == "images"), None):
        places.insert(0, (child(top.parent, "labels") or top) / image.relative_to(top))
    files = (place.with_suffix(suffix) for place in places for suffix in (".txt", ".TXT"))
    return next((file for file in files if file.is_file()), None)


def _objects(path: Path, size: tuple[int, int], classes: int) -> list[Record]:
    objects = []
    for position, (number, line) in enumerate(text_lines(path)):
        if position == 0 and not re.search(r'\d["\s,;|]+[\d.]', line):
            continue  # a title or header
        with blame(f"{path}, line {number}", "expected class, x, y, w, h as shares of the image"):
            category, *values = map(to_number, split_fields(line))
            if not category.is_integer() or not 0 <= category < classes:
                raise ValueError(f"class {category:g} is not one of 0 to {classes - 1}")
            if any(not -0.5 <= value <= 1.5 for value in values):
                raise ValueError("a value is far outside 0 to 1; these may be pixels")
            pixels = [value * size[axis % 2] for axis, value in enumerate(values)]
            if len(values) in (4, 5):  # a fifth is a confidence
                x, y, w, h = pixels[:4]
                objects.append(annotation((x - w / 2, y - h / 2, w, h), int(category)))
            elif len(values) >= 6 and len(values) % 2 == 0:  # a polygon or an oriented box
                objects.append(annotation(bounds(pixels), int(category), outlines=[pixels]))
            else:
                raise ValueError(f"got {len(values) + 1} numbers")
    return objects
