import pytest

from siamol.evaluation.sequences import find_sequences
from twin_det.files.errors import InputError

BOX = "11,21,30,40\n"


def lay_out(root, frames, texts):
    for folder, count in frames.items():
        (root / folder).mkdir(parents=True)
        for number in range(1, count + 1):
            (root / folder / f"{number}.jpg").touch()
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return {sequence.name: sequence for sequence in find_sequences(root)}


def stems(sequence):
    return [int(path.stem) for path in sequence.frames]


def test_otb(tmp_path):
    texts = {"Two/groundtruth_rect.1.txt": "", "Two/groundtruth_rect.2.txt": BOX * 11}
    found = lay_out(
        tmp_path, {"Two/img": 11, "David/img": 302}, texts | {"David/groundtruth_rect.txt": BOX * 3}
    )
    assert {name: stems(s) for name, s in found.items()} == {
        "David": [300, 301, 302],
        "Two-2": [*range(1, 12)],
    }
    assert found["David"].boxes[0].tolist() == [10, 20, 30, 40]


def test_lasot(tmp_path):
    texts = {
        "groundtruth": BOX * 3 + "0,0,0,0",
        "full_occlusion": "0,1,0,0",
        "out_of_view": "0,0,0,1",
        "nlp": "boat",
    }
    found = lay_out(tmp_path, {"boat/boat-1/img": 4}, {f"boat/boat-1/{k}.txt": v for k, v in texts.items()})
    assert found["boat-1"].present.tolist() == [True, False, True, False]


def test_got10k(tmp_path):
    texts = {"val/list.txt": "V1", "val/V1/groundtruth.txt": BOX * 3, "val/V1/absence.label": "0\n0\n1\n"}
    sequence = lay_out(tmp_path, {"val/V1": 3}, texts)["V1"]
    assert sequence.present.tolist() == [True, True, False] and sequence.boxes[0].tolist() == [11, 21, 30, 40]


def test_uav123_parts_follow_each_other(tmp_path):
    texts = {"car1_1": BOX * 2, "car1_2": BOX * 2 + "NaN,NaN,NaN,NaN", "car1_s": BOX, "att/car1_1": "0,1"}
    frames = {"data_seq/UAV123/car1": 4, "data_seq/UAV123/car1_s": 1}
    found = lay_out(tmp_path, frames, {f"anno/UAV123/{name}.txt": text for name, text in texts.items()})
    assert {name: stems(s) for name, s in found.items()} == {
        "car1_1": [1, 2],
        "car1_2": [2, 3, 4],
        "car1_s": [1],
    }


def test_uav123_parts_with_a_gap_need_the_datasets_index(tmp_path):
    texts = {"anno/UAV123/bird1_1.txt": BOX * 2, "anno/UAV123/bird1_2.txt": BOX * 2}
    with pytest.raises(InputError, match="configSeqs"):
        lay_out(tmp_path, {"data_seq/UAV123/bird1": 9}, texts)
    index = r"struct('name','bird1_2','path','.\data_seq\UAV123\bird1\','startFrame',7,'endFrame',8)"
    assert stems(lay_out(tmp_path, {}, {"configSeqs.m": index})["bird1_2"]) == [7, 8]


def test_tld(tmp_path):
    sequence = lay_out(tmp_path, {}, {"car/car.mpg": "", "car/gt.txt": "11,21,40,60\nNaN,NaN,NaN,NaN"})["car"]
    assert sequence.frames.name == "car.mpg" and sequence.boxes[0].tolist() == [10, 20, 30, 40]


def test_missing_frames_are_refused(tmp_path):
    with pytest.raises(InputError, match="3 boxes for 2 frames"):
        lay_out(tmp_path, {"A/img": 2}, {"A/groundtruth_rect.txt": BOX * 3})


def test_uav123s_root_is_uav123_and_uav20l_has_the_same_frames(tmp_path):
    texts = {"anno/UAV123/bike1.txt": BOX * 2, "anno/UAV20L/bike1.txt": BOX * 3}
    assert stems(lay_out(tmp_path, {"data_seq/UAV123/bike1": 3}, texts)["bike1"]) == [1, 2]
    assert [stems(sequence) for sequence in find_sequences(tmp_path / "anno/UAV20L")] == [[1, 2, 3]]
