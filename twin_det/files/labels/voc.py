"""Pascal VOC XML."""

from pathlib import Path
from xml.etree import ElementTree

from ..errors import InputError, blame
from ..images import image_size, list_files, list_images
from ..text import text_lines, to_number
from .records import LabelSet, annotation, child, record, turned

_IMAGE_SETS = {"train": ("train.txt", "trainval.txt"), "val": ("val.txt", "test.txt")}


def is_voc(path: Path) -> bool:
    if path.is_dir():
        return bool(list_files(child(path, "Annotations") or path, {".xml"}))
    return any(parent.name.lower() == "imagesets" for parent in path.absolute().parents[:2])


def read_voc(path: Path, split: str | None = "train", origin: int = 1) -> LabelSet:
    """Read a VOC folder, or the part of it that a file under `ImageSets` lists.

    With no `split`, a folder is read whole. `origin` is the number of the first pixel: with VOC's own 1,
    `xmax` is the box's last pixel, and with 0 its right edge. An image with no XML file has no objects.
    """
    if path.is_dir():
        root = path
        sets = child(root, "ImageSets")
        listing = child(child(sets, "Main") or sets, *_IMAGE_SETS[split]) if sets and split else None
    else:
        root = next(p.parent for p in path.absolute().parents if p.name.lower() == "imagesets")
        listing = path
    images = {image.stem: image for image in list_images(child(root, "JPEGImages", "images") or root)}
    xmls = {xml.stem: xml for xml in list_files(child(root, "Annotations") or root, {".xml"})}
    stems = [_stem(line, images) for _, line in text_lines(listing)] if listing else list(images | xmls)

    classes: dict[str, int] = {}
    records = []
    for number, stem in enumerate(stems):
        if stem not in images:
            raise InputError(f"{listing or xmls[stem]}: there is no image named {stem} in {root}")
        objects = _objects(xmls[stem], classes, origin) if stem in xmls else []
        records.append(record(images[stem], number, image_size(images[stem]), objects))
    return LabelSet(records, list(classes))


def _stem(line: str, images: dict[str, Path]) -> str:
    return line if line in images else Path(line).stem


def _objects(xml: Path, classes: dict[str, int], origin: int) -> list[dict]:
    objects = []
    with blame(xml, "not a VOC annotation", ElementTree.ParseError):
        tree = ElementTree.parse(xml)
        for element in tree.iter():
            element.tag = element.tag.lower()
        for item in tree.iterfind("object"):
            corners = [item.findtext(f"bndbox/{key}") for key in ("xmin", "ymin", "xmax", "ymax")]
            name = item.findtext("name", "").strip().lower()
            if not name or not all(corners):
                raise ValueError("an object lacks its name or a corner of its bndbox")
            x1, y1, x2, y2 = (to_number(str(corner)) for corner in corners)
            x1, y1 = max(x1 - origin, 0), max(y1 - origin, 0)
            labelled = annotation((x1, y1, x2 - x1, y2 - y1), classes.setdefault(name, len(classes)))
            rotation = item.findtext("attributes/attribute[name='rotation']/value")
            objects.append(turned(labelled, to_number(rotation or "0")))
    return objects
