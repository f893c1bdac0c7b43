"""COCO JSON."""

import json
from pathlib import Path

from ..errors import InputError, blame
from ..images import image_size
from .records import LabelSet, annotation, child, record, turned


def read_coco(path: Path) -> LabelSet:
    """Read a COCO file. Its images are looked for beside it, and in the folders around it."""
    with blame(path, "not a COCO annotation file", KeyError, TypeError, AttributeError):
        data = json.loads(path.read_bytes())
        categories = sorted(data["categories"], key=lambda category: category["id"])
        class_of = {category["id"]: index for index, category in enumerate(categories)}
        names = [image["file_name"].replace("\\", "/") for image in data["images"]]
        folder = _image_folder(path, names)
        records = {}
        for image, name in zip(data["images"], names, strict=True):
            if image["id"] in records:
                raise InputError(f"{path}: two images have the id {image['id']}")
            size = int(image.get("width") or 0), int(image.get("height") or 0)
            size = size if all(size) else image_size(folder / name)
            records[image["id"]] = record(folder / name, image["id"], size, [])
        for item in data.get("annotations", []):
            for key, known in (("image_id", records), ("category_id", class_of)):
                if item[key] not in known:
                    raise InputError(f"{path}: an annotation has {key} {item[key]!r}, which is not listed")
            details = (
                bool(float(item.get("iscrowd") or 0)),
                float(item.get("area") or 0),
                item.get("segmentation"),
            )
            labelled = annotation(item["bbox"], class_of[item["category_id"]], *details)
            attributes = item.get("attributes")
            rotation = attributes.get("rotation") if isinstance(attributes, dict) else None
            records[item["image_id"]]["annotations"].append(turned(labelled, float(rotation or 0)))
        return LabelSet(list(records.values()), [str(category["name"]).strip() for category in categories])


def _image_folder(path: Path, names: list[str]) -> Path:
    here = path.absolute().parent
    if not names or (here / names[0]).is_file():
        return here
    for root in (here, here.parent):
        nested = child(root, "images")
        candidates = [root, *root.iterdir(), *(nested.iterdir() if nested and nested.is_dir() else ())]
        holders = [folder for folder in candidates if all((folder / name).is_file() for name in names)]
        # instances_val2017.json goes with val2017/, and test_inshore.json with test_inshore/ before test/.
        named = [folder for folder in holders if folder.name.lower() in path.stem.lower()]
        if named:
            return max(named, key=lambda folder: len(folder.name))
        if len(holders) == 1:
            return holders[0]
        if holders:
            raise InputError(
                f"{path}: its image names are in both {holders[0]} and {holders[1]}; "
                "name the file after the right folder"
            )
    raise InputError(f"{path}: no folder in or under {here.parent} holds all its images, such as {names[0]}")
