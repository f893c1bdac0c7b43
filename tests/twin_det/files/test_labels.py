import json

import pytest
from PIL import Image

from twin_det.files.errors import InputError
from twin_det.files.labels import read_labels

BOX = [20.0, 10.0, 40.0, 20.0]
VOC = "<annotation><object><name>Ship</name><bndbox><xmin>21</xmin><ymin>11</ymin><xmax>60</xmax><ymax>30</ymax></bndbox></object></annotation>"  # noqa: E501


def put(path, text=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if text is None:
        Image.new("L", (100, 50)).save(path, "PNG")
    else:
        path.write_bytes(text.encode())
    return path


def boxes(labels):
    return [[[round(v, 6) for v in a["bbox"]] for a in r["annotations"]] for r in labels.records]


def coco(names=("a.png",), **changes):
    images = [{"id": n, "file_name": name, "width": 100, "height": 50} for n, name in enumerate(names)]
    annotations = [{"image_id": 0, "category_id": 0, "bbox": BOX} | changes]
    return json.dumps(
        {"images": images, "annotations": annotations, "categories": [{"id": 0, "name": "ship"}]}
    )


@pytest.mark.parametrize(
    ("labels", "folder"),
    [
        ("_annotations.coco.json", "."),
        ("annotations/instances_val2017.json", "val2017"),
        ("annotations/train.json", "images/train"),
        ("annotations/train2017.json", "JPEGImages"),
        ("labels.json", "images"),
    ],
)
def test_coco_images_are_found_in_the_usual_places(tmp_path, labels, folder):
    image = put(tmp_path / folder / "a.png")
    found = read_labels(put(tmp_path / labels, "\ufeff" + coco()))
    assert boxes(found) == [[BOX]] and found.records[0]["file_name"] == str(image)


def test_coco_images_in_two_folders_are_told_apart_by_name_or_refused(tmp_path):
    put(tmp_path / "train/a.png"), put(tmp_path / "val/a.png")
    assert "val" in read_labels(put(tmp_path / "val.json", coco())).records[0]["file_name"].split("/")
    with pytest.raises(InputError, match="both"):
        read_labels(put(tmp_path / "labels.json", coco()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not a COCO"),
        ("[]", "not a COCO"),
        (coco(image_id=9), "image_id 9"),
        (coco(bbox=[0, 0, -1, 5]), "negative"),
    ],
)
def test_bad_coco_names_the_file_and_the_cause(tmp_path, text, cause):
    put(tmp_path / "a.png")
    with pytest.raises(InputError, match=f"bad.json.*{cause}"):
        read_labels(put(tmp_path / "bad.json", text))


def test_voc_counts_from_one_and_follows_its_image_sets(tmp_path):
    for name in "abc":
        put(tmp_path / f"jpegimages/{name}.PNG")
    put(tmp_path / "Annotations/a.xml", VOC)
    assert boxes(read_labels(tmp_path)) == [[BOX], [], []]
    put(tmp_path / "ImageSets/Main/train.txt", "\ufeffa\r\n\r\nb.PNG\r\n")
    listing = put(tmp_path / "ImageSets/Main/val.txt", "c\n")
    assert boxes(read_labels(tmp_path)) == [[BOX], []] and read_labels(tmp_path).classes == ["ship"]
    assert boxes(read_labels(tmp_path, "val")) == boxes(read_labels(listing)) == [[]]


@pytest.mark.parametrize(
    "text",
    [
        "1 0.4 0.4 0.4 0.4",
        "\ufeff\r\n1\t0.4\t0.4\t0.4\t0.4\r\n\r\n",
        "class,x,y,w,h\n1,0.4,0.4,0.4,0.4\n",
        "1, 0.4, 0.4, 0.4, 0.4",
        "1;0,4;0,4;0,4;0,4\n;;;;\n",
        "1 0.2 0.2 0.6 0.2 0.6 0.6 0.2 0.6",
    ],
)
def test_yolo_spellings_give_the_same_box(tmp_path, text):
    put(tmp_path / "train/images/a.png"), put(tmp_path / "train/images/b.png")
    put(tmp_path / "train/labels/a.txt", text)
    description = put(tmp_path / "data.yaml", "train: ../train/images\nnames: {0: tug, 1: barge}")
    for path in (description, tmp_path, tmp_path / "train", tmp_path / "train/images"):
        labels = read_labels(path)
        assert boxes(labels) == [[BOX], []] and labels.classes == ["tug", "barge"]
        assert labels.records[0]["annotations"][0]["category_id"] == 1


@pytest.mark.parametrize(
    ("text", "cause"), [("0 40 20 40 20", "pixels"), ("0 0.5 0.5", "3 numbers"), ("2 .5 .5 .1 .1", "class 2")]
)
def test_bad_yolo_names_the_line_and_the_cause(tmp_path, text, cause):
    put(tmp_path / "a.png"), put(tmp_path / "classes.txt", "ship"), put(tmp_path / "a.txt", f"\n{text}")
    with pytest.raises(InputError, match=f"a.txt, line 2.*{cause}"):
        read_labels(tmp_path)


def test_coco_numbers_saved_as_text_mean_the_same(tmp_path):
    Image.new("L", (60, 50)).save(tmp_path / "a.png")
    ship = {"image_id": "1", "category_id": "1", "bbox": ["1", "2", "3", "4"], "iscrowd": "0", "area": "9.5"}
    images, categories = [{"id": "1", "file_name": "a.png"}], [{"id": "1", "name": " ship "}]
    (file := tmp_path / "a.json").write_text(
        json.dumps({"images": images, "categories": categories, "annotations": [ship]})
    )
    labels = read_labels(file)
    [read] = labels.records[0]["annotations"]
    assert (labels.classes, read["bbox"], read["iscrowd"], read["area"]) == (["ship"], [1, 2, 3, 4], 0, 9.5)


@pytest.mark.parametrize(("degrees", "box"), [(0, [50, 140, 200, 20]), (90, [140, 50, 20, 200])])
def test_cvats_rotation_turns_a_box_about_its_centre(tmp_path, degrees, box):
    Image.new("L", (300, 300)).save(tmp_path / "a.png")
    label = {"image_id": 1, "category_id": 1, "bbox": [50, 140, 200, 20], "attributes": {"rotation": degrees}}
    coco = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "ship"}]}
    (tmp_path / "a.json").write_text(json.dumps(coco | {"annotations": [label]}))
    (tmp_path / "a.xml").write_text(
        "<annotation><object><name>ship</name>"
        "<bndbox><xmin>51</xmin><ymin>141</ymin><xmax>250</xmax><ymax>160</ymax></bndbox><attributes>"
        f"<attribute><name>rotation</name><value>{degrees}</value></attribute></attributes></object></annotation>"
    )
    for path in (tmp_path / "a.json", tmp_path):
        assert read_labels(path).records[0]["annotations"][0]["bbox"] == box
