import json
from functools import partial
from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from detectron2.engine import SimpleTrainer

from siamol import SiamOL
from siamol.config import default_config
from siamol.geometry import Zoom, iou
from siamol.training.clips import Clips
from siamol.training.losses import plain_losses, rpn_losses
from siamol.training.objects import Collection, read_tracks
from siamol.weights import KIND, SHIPPED
from twin_det.runtime.device import fast_half_precision
from twin_det.runtime.weights import load_weights, read_graph

OUTLINE = [60, 100, 160, 100, 140, 130, 70, 130]


@pytest.fixture
def stills(tmp_path):
    """One white hull on black, labelled in both the COCO and the YOLO way."""
    root = tmp_path / "stills"
    root.mkdir()
    hull = cv2.fillPoly(np.zeros((200, 240, 3), np.uint8), [np.reshape(OUTLINE, (-1, 2))], (255, 255, 255))
    cv2.imwrite(str(root / "hull.png"), hull)
    (root / "hull.txt").write_text("0 " + " ".join(map(str, np.divide(OUTLINE, [240, 200] * 4))))
    label = {"image_id": 1, "category_id": 9, "bbox": [60, 100, 100, 30], "segmentation": [OUTLINE]}
    coco = {"images": [{"id": 1, "file_name": "hull.png"}], "annotations": [label]}
    (root / "coco.json").write_text(json.dumps(coco | {"categories": [{"id": 9, "name": "boat"}]}))
    return root


def options(**settings):
    settings = {"SOLVER__IMS_PER_BATCH": 2, "SOLVER__WARMUP_ITERS": 1, "MODEL__DEVICE": "cpu"} | settings
    settings.setdefault("SIAMOL__TRAIN__CALIBRATION_PAIRS", 0)
    return [f"--set={key.replace('__', '.')}={value}" for key, value in settings.items()]


def test_stills_and_sequences_become_tracks(stills, otb):
    for source in (stills, stills / "coco.json"):
        (sighting,) = read_tracks(source)[0].sightings
        assert sighting.box == pytest.approx([110, 115, 100, 30])
        assert sighting.outline[0].ravel() == pytest.approx(OUTLINE)
    assert [len(track.sightings) for track in read_tracks(otb)] == [8]


def test_a_views_box_fits_the_object_in_it(stills):
    cfg = default_config()
    cfg.SIAMOL.TRAIN.PATCH_TARGETS = cfg.SIAMOL.TRAIN.PASTED_TARGETS = 0.0
    torch.manual_seed(0)
    for clip in islice(Clips(cfg, Collection([stills]), Zoom(112, 0.5, 0.5), 224), 20):
        grey = clip.crops[0, ..., 1]
        count, _, spots, _ = cv2.connectedComponentsWithStats((grey > 0.62 * grey.max()).view(np.uint8))
        boxes = np.column_stack([spots[:, :2] + spots[:, 2:4] / 2 - 112, spots[:, 2:4]])
        assert count > 1 and iou(boxes, clip.boxes[0]).max() > 0.8 and clip.visible[0] == 1


@pytest.mark.parametrize("kind", [rpn_losses, partial(plain_losses, sizes=torch.tensor([100.0, 20]))])
def test_the_losses_want_a_peak_on_the_right_object_only(kind):
    cells = torch.arange(-40.0, 41, 8)
    centres = torch.stack(torch.meshgrid(cells, cells, indexing="xy"), 2)
    truth = torch.tensor([[8.0, 0, 100, 20]])
    boxes, silent = truth.expand(1, 1, 11, 11, 4), torch.full((1, 1, 11, 11, 2), -9.0)
    peaked = silent.clone()
    peaked[0, 0, 5, 5:8] = 9

    def losses(boxes, logits, same):
        return kind(boxes, logits, centres, truth, torch.ones(1), torch.tensor([same]))

    assert losses(boxes, peaked, True)["loss_score"] < losses(boxes, silent, True)["loss_score"]
    assert losses(boxes, peaked, False)["loss_score"] > 100 * losses(boxes, silent, False)["loss_score"]
    assert losses(boxes, peaked, True)["loss_box"] < 1e-4 < 0.1 < losses(boxes + 4, peaked, True)["loss_box"]


def test_the_rpn_trains_resumes_and_then_tracks(command, stills, otb, tmp_path, monkeypatch, crossing):
    run = tmp_path / "run"
    arguments = ["train", "rpn", stills / "coco.json", otb, "-o", run, "--weights", SHIPPED]
    arguments += options(SOLVER__MAX_ITER=4, SOLVER__CHECKPOINT_PERIOD=2, SOLVER__BASE_LR=0.0001)
    step = SimpleTrainer.run_step

    def interrupted(trainer):
        if trainer.iter == 3:
            raise KeyboardInterrupt
        step(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(SimpleTrainer, "run_step", interrupted)
        assert command(*arguments) == 130
    assert "--resume" in command(*arguments)
    assert command(*arguments, "--resume", "--set=SIAMOL.TRAIN.CALIBRATION_PAIRS=8") == 0
    optimizer = load_weights(run / "model_final.safetensors", KIND).training["trainer"]["optimizer"]
    assert {int(state["step"]) for state in optimizer["state"].values()} == {4}

    before, after = (load_weights(path, KIND).state for path in (SHIPPED, run / "siamol.safetensors"))
    assert {key.split(".")[0] for key in before if not torch.equal(before[key], after[key])} == {
        "neck",
        "head",
    }
    assert read_graph(run / "siamol.safetensors", "frame-224-res4")
    tracker = SiamOL(run / "siamol.safetensors", "cpu")
    tracker.init(crossing[0].frame, crossing[0].box)
    assert tracker.update(crossing[1].frame).box == pytest.approx(crossing[1].box, abs=8)


def test_updatenet_trains_in_stages_and_leaves_the_rpn_alone(command, stills, otb, tmp_path):
    settings = options(SOLVER__MAX_ITER=3, SIAMOL__TRAIN__CLIPS=3, SIAMOL__TRAIN__CLIP_LENGTH=6)
    assert "trained RPN" in command("train", "updatenet", otb, "-o", tmp_path / "run", *settings)
    assert (
        command("train", "updatenet", otb, stills, "-o", tmp_path / "run", "--weights", SHIPPED, *settings)
        == 0
    )
    before, after = (
        load_weights(path, KIND).state for path in (SHIPPED, tmp_path / "run" / "siamol.safetensors")
    )
    assert {key.split(".")[0] for key in before if not torch.equal(before[key], after[key])} == {"updatenet"}
    assert sorted(path.name for path in (tmp_path / "run").glob("stage*")) == ["stage1", "stage2", "stage3"]


def changes(folder):
    before, after = (load_weights(path, KIND).state for path in (SHIPPED, folder / "model_final.safetensors"))
    return torch.cat([(after[key] - before[key]).flatten() for key in before if key.endswith("weight")])


@pytest.mark.parametrize(("part", "stage", "likeness"), [("updatenet", "stage1", 0.999), ("rpn", "", 0.5)])
def test_two_processes_learn_what_one_does(command, otb, tmp_path, part, stage, likeness):
    """Both see the same batches. In the RPN each process has its own batch statistics and box noise."""
    settings = options(
        SOLVER__MAX_ITER=2,
        SOLVER__IMS_PER_BATCH=8,
        SOLVER__BASE_LR=0.0001,
        SOLVER__WEIGHT_DECAY=0,
        SIAMOL__TRAIN__CLIPS=2,
        SIAMOL__TRAIN__CLIP_LENGTH=6,
        SIAMOL__TRAIN__STAGES=1,
    )
    arguments = ["train", part, otb, "--weights", SHIPPED, *settings]
    assert "evenly" in command(*arguments, "-o", tmp_path / "3", "--processes", 3)
    for count in "12":
        assert command(*arguments, "-o", tmp_path / count, "--processes", count) == 0
    one, two = (changes(tmp_path / count / stage) for count in "12")
    assert torch.cosine_similarity(one, two, 0) > likeness
    assert (tmp_path / "2" / "siamol.safetensors").exists()


def test_the_papers_losses_train(command, otb, tmp_path):
    settings = ["--config", "paper", *options(SOLVER__MAX_ITER=2)]
    assert command("train", "rpn", otb, "-o", tmp_path, "--weights", SHIPPED, *settings) == 0
    assert 0 < changes(tmp_path).abs().max() < 0.1


def test_a_missing_dataset_is_named(command, tmp_path):
    assert "absent.json" in command(
        "train", "rpn", "absent.json", "-o", tmp_path / "run", "--weights", SHIPPED
    )
    assert not (tmp_path / "run").exists()


def test_each_process_can_have_loader_processes(command, otb, tmp_path):
    settings = options(SOLVER__MAX_ITER=2, DATALOADER__NUM_WORKERS=1)
    assert (
        command("train", "rpn", otb, "-o", tmp_path, "--weights", SHIPPED, "--processes", 2, *settings) == 0
    )
    assert changes(tmp_path).any()


def test_solver_settings_count_or_are_refused(command, otb, tmp_path):
    def train(folder, *flags, **settings):
        settings = {"SOLVER__MAX_ITER": 2, "SOLVER__WEIGHT_DECAY": 0} | settings
        return command(
            "train", "rpn", otb, "-o", tmp_path / folder, "--weights", SHIPPED, *flags, *options(**settings)
        )

    assert "SOLVER.MOMENTUM" in train("no", SOLVER__MOMENTUM=0.5)
    assert train("a") == train("b", SOLVER__AMP__ENABLED=False) == 0
    in_bfloat16 = fast_half_precision(torch.device("cpu")) is not None
    assert torch.equal(changes(tmp_path / "a"), changes(tmp_path / "b")) != in_bfloat16
    clip = {"SOLVER__CLIP_GRADIENTS__ENABLED": True, "SOLVER__CLIP_GRADIENTS__CLIP_VALUE": 1e-12}
    assert train("c", **clip) == 0  # far under Adam's epsilon
    assert changes(tmp_path / "c").abs().max() < 1e-6 < 1e-4 < changes(tmp_path / "a").abs().max()

    before = changes(tmp_path / "a")
    assert train("a", "--resume", SOLVER__MAX_ITER=6, SOLVER__BASE_LR=1e-7) == 0
    assert 0 < (changes(tmp_path / "a") - before).abs().max() < 1e-6
