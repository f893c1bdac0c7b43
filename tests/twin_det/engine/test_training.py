import json
import shutil
import subprocess
import sys
from argparse import Namespace

import cv2
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from twin_det import ShipDetector
from twin_det.deploy import export_weights, load_model
from twin_det.engine.run import run
from twin_det.engine.trainer import Trainer
from twin_det.files.errors import InputError
from twin_det.modeling.dense import DenseDetector
from twin_det.runtime.compiled import to_graph
from twin_det.runtime.weights import is_counter, load_weights, read_graph, save_weights
from twin_det.simulate import scatter_ships, simulated_picture
from twin_det.weights import GRAPH, KIND, SHIPPED


@pytest.fixture(scope="module")
def train(configs, tiny_run):
    def call(folder, settings="", resume=False, eval_only=False):
        opts = ["OUTPUT_DIR", str(folder), *tiny_run, *settings.split()]
        file = str(configs / "twin_lite_ssdd.yaml")
        results = run(Namespace(config_file=file, opts=opts, resume=resume, eval_only=eval_only))
        return next(iter(results.values()))["bbox"]

    return call


@pytest.fixture(scope="module")
def trained(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    quick = "INPUT.SAR.CROP_SIZE 64 MODEL.RESNETS.MIDDLE_CHANNELS [16,16,16,16,16,16] SOLVER.WARMUP_ITERS 50"
    return folder, train(folder, f"{quick} SOLVER.MAX_ITER 350 TEST.INT8_EXAMPLES 8 TEST.THRESHOLD 0.3")


def test_training_reaches_an_ap_that_an_untrained_model_cannot(train, trained, tmp_path):
    untrained = train(
        tmp_path, "SOLVER.MAX_ITER 1 SOLVER.BASE_LR 1e-12 MODEL.RETINANET.SCORE_THRESH_TEST 0.005"
    )
    assert untrained["AP50"] < 5
    assert trained[1]["AP50"] > 75 and trained[1]["AP"] > 20


def test_eval_only_repeats_the_last_evaluation_and_tensorboard_has_the_losses(train, trained):
    folder, metrics = trained
    assert train(folder, eval_only=True)["AP"] == pytest.approx(metrics["AP"])
    assert {"loss_rrc", "loss_cml"} <= set(EventAccumulator(str(folder)).Reload().Tags()["scalars"])


def test_a_users_checkpoint_and_its_small_copy_detect_in_int8_by_themselves(trained, tmp_path, hits):
    checkpoint, copy = trained[0] / "model_final.safetensors", tmp_path / "small.safetensors"
    export_weights(checkpoint, copy)
    assert read_graph(copy, GRAPH) and copy.stat().st_size < checkpoint.stat().st_size / 3
    ships = scatter_ships(256, 256, 4, seed=5, lengths=(20, 30))
    for detector in (ShipDetector(checkpoint), ShipDetector(copy, exhaustive=True)):
        found = detector(simulated_picture(ships, 256, 256))
        assert all(hits(ships, found)) and all(0 < ship.uncertainty < 1 for ship in found)


def test_a_scout_is_taught_and_stored_and_skips_the_sea_but_no_ship(train, trained, tmp_path, hits):
    start = f"MODEL.WEIGHTS {trained[0] / 'model_final.safetensors'} SOLVER.MAX_ITER 1 SOLVER.BASE_LR 1e-9"
    with pytest.raises(InputError, match="SCOUT_STEPS needs"):
        train(tmp_path, f"{start} TEST.INT8_EXAMPLES 0 TEST.SCOUT_STEPS 1")
    train(tmp_path, f"{start} TEST.INT8_EXAMPLES 8 TEST.SCOUT_STEPS 200 TEST.THRESHOLD 0.3")
    export_weights(tmp_path / "model_final.safetensors", tmp_path / "small.safetensors")
    detector = ShipDetector(tmp_path / "small.safetensors", device="cpu")
    ships = scatter_ships(256, 256, 4, seed=5, lengths=(20, 30))
    picture = simulated_picture(ships, 256, 256)
    (cells,) = detector.network.scout([(picture, np.ones((8, 8), bool))], detector.threshold)
    assert all(hits(ships, detector(picture))) and cells.mean() < 0.3


def test_weights_from_before_voting_and_uncertainty_still_detect(trained, tmp_path, hits):
    checkpoint = trained[0] / "model_final.safetensors"
    stored, example = load_weights(checkpoint, KIND), np.zeros((2, 1, 64, 96), np.uint8)
    del stored.config["MODEL"]["TWIN"]["VOTE_OVERLAP"], stored.config["MODEL"]["TWIN"]["RRC"]["START_ITER"]
    graph = to_graph(DenseDetector(load_model(checkpoint)[1]), (example,), [(-1, 1, -1, -1)])
    save_weights(tmp_path / "old", stored.state, stored.config, KIND, graphs={GRAPH: graph})
    ships = scatter_ships(256, 256, 4, seed=5, lengths=(20, 30))
    for exhaustive in (False, True):
        found = ShipDetector(tmp_path / "old", device="cpu", exhaustive=exhaustive)(
            simulated_picture(ships, 256, 256)
        )
        assert all(hits(ships, found)) and (found[0].uncertainty is not None) == exhaustive


@pytest.mark.parametrize(
    "settings",
    [
        "SEED 3 SOLVER.OPTIMIZER Muon INPUT.SAR.PASTED_SHIPS 2",
        "SEED 3 MODEL.META_ARCHITECTURE RetinaNet SOLVER.OPTIMIZER SGD SOLVER.AVERAGE_DECAY 0.0",
    ],
)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(train, tmp_path, monkeypatch, settings):
    settings += " SOLVER.CHECKPOINT_PERIOD 3"
    train(tmp_path / "unbroken", settings)
    step = Trainer.run_step

    def stop_at_4(trainer):
        if trainer.iter == 4:
            raise KeyboardInterrupt
        step(trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "run_step", stop_at_4)
        train(tmp_path / "broken", settings)
    with pytest.raises(InputError, match="--resume"):
        train(tmp_path / "broken", settings)
    train(tmp_path / "broken", settings.replace("SEED 3", "SEED -1"), resume=True)
    a, b = (
        load_weights(tmp_path / name / "model_final.safetensors", KIND) for name in ("unbroken", "broken")
    )
    assert all(torch.equal(a.state[name], b.state[name]) for name in a.state)


def test_a_resumed_run_takes_a_new_rate_and_keeps_its_anchors(train, tmp_path):
    constant = "SEED 1 SOLVER.LR_SCHEDULER_NAME WarmupMultiStepLR SOLVER.STEPS () SOLVER.AVERAGE_DECAY 0.0"
    train(tmp_path, f"{constant} SOLVER.MAX_ITER 2 MODEL.ANCHOR_GENERATOR.SIZES [[20]]")
    before = load_weights(tmp_path / "model_final.safetensors", KIND).state
    train(tmp_path, f"{constant} SOLVER.MAX_ITER 4 SOLVER.BASE_LR 1e-7", resume=True)
    after = load_weights(tmp_path / "model_final.safetensors", KIND)
    assert 0 < max((after.state[k] - before[k]).abs().max() for k in before if k.endswith("weight")) < 1e-6
    assert after.config["MODEL"]["ANCHOR_GENERATOR"]["SIZES"] == [[20]]
    with pytest.raises(InputError, match="trained with AdamW"):
        train(tmp_path, "SOLVER.OPTIMIZER SGD", resume=True)


@pytest.mark.parametrize("eval_only", [False, True])
def test_a_dataset_with_no_split_is_not_scored_on_its_training_images(train, tmp_path, eval_only):
    (data := tmp_path / "data").mkdir()
    cv2.imwrite(str(data / "a.png"), simulated_picture([], 96, 96))
    (data / "a.txt").write_text("0 .3 .3 .2 .2")
    settings = f"DATASETS.TRAIN ['{data}'] DATASETS.TEST ['{data}'] MODEL.WEIGHTS {SHIPPED}"
    with pytest.raises(InputError, match="1 of its 1 test images are training images"):
        train(tmp_path / "out", settings, eval_only=eval_only)


def test_a_yolo_dataset_of_two_classes_trains_with_no_python_written(train, tmp_path):
    for split in ("train", "val"):
        (tmp_path / split).mkdir()
        cv2.imwrite(str(tmp_path / split / "a.png"), simulated_picture([], 96, 96))
        (tmp_path / split / "a.txt").write_text("0 .3 .3 .2 .2\n1 .7 .7 .2 .2")
    (data := tmp_path / "data.yaml").write_text("train: train\nval: val\nnames: [tug, barge]")
    settings = f"DATASETS.TRAIN ['{data}'] DATASETS.TEST ['{data}'] MODEL.RETINANET.SCORE_THRESH_TEST 0.001"
    assert {"AP-tug", "AP-barge"} <= train(tmp_path / "out", settings).keys()
    assert ShipDetector(tmp_path / "out/model_final.safetensors").network.classes == ["tug", "barge"]


def test_a_diverging_loss_stops_with_advice(train, tmp_path):
    with pytest.raises(InputError, match="BASE_LR"):
        train(tmp_path, "SOLVER.BASE_LR 1e30 SOLVER.OPTIMIZER SGD")


def test_a_run_does_not_write_over_its_own_inputs(train, trained, tmp_path):
    weights = shutil.copy(trained[0] / "model_final.safetensors", tmp_path)
    with pytest.raises(InputError, match="also an input"):
        train(tmp_path, f"MODEL.WEIGHTS {weights}")
    config = shutil.copy(trained[0] / "config.yaml", tmp_path)
    with pytest.raises(InputError, match=r"config\.yaml: is also an input"):
        run(Namespace(config_file=config, opts=["OUTPUT_DIR", str(tmp_path)], resume=False, eval_only=False))


def test_evaluation_refuses_missing_or_ill_fitting_weights(train, trained, tmp_path):
    with pytest.raises(InputError, match="no checkpoint"):
        train(tmp_path, eval_only=True)
    with pytest.raises(InputError, match="does not fit"):
        train(trained[0], "MODEL.FPN.OUT_CHANNELS 16", eval_only=True)


def test_the_hrsid_command_trains_and_evaluates_on_real_chips(shared, configs, tmp_path, monkeypatch):
    monkeypatch.setenv("DETECTRON2_DATASETS", str(shared / "datasets"))
    short = "SOLVER.MAX_ITER 2 SOLVER.IMS_PER_BATCH 1 INPUT.SAR.CROP_SIZE 128 INPUT.MIN_SIZE_TEST 128"
    short += " MODEL.FPN.OUT_CHANNELS 32"
    short += (
        " TEST.INT8_EXAMPLES 0 MODEL.RETINANET.SCORE_THRESH_TEST 0.0 MODEL.RETINANET.TOPK_CANDIDATES_TEST 50"
    )
    command = [
        sys.executable,
        configs.parent / "train_net.py",
        "--config-file",
        configs / "twin_r50_hrsid.yaml",
    ]
    done = subprocess.run([*command, *short.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stdout + done.stderr, done.stderr
    results = json.loads((tmp_path / "output/twin_r50_hrsid/inference/results.json").read_text())
    assert results["hrsid_test"]["bbox"]["AP"] < 1  # two steps teach nothing
    scored = tmp_path / "output/twin_r50_hrsid/inference/hrsid_test"
    truth, found = (
        json.loads((scored / f"{name}.json").read_text())
        for name in ("ground_truth", "coco_instances_results")
    )
    assert (len(truth["images"]), len(truth["annotations"])) == (144, 399)
    assert {box["image_id"] for box in found} == {image["id"] for image in truth["images"]}


def test_fine_tuning_keeps_the_shipped_layers_and_learns_hulls_only_from_outlines(train, tmp_path):
    settings = f"MODEL.WEIGHTS {SHIPPED} SOLVER.MAX_ITER 2 SOLVER.BASE_LR 1e-6 SOLVER.FIXED_NORMS_FROM 0"
    assert train(tmp_path / "boxes", settings)["AP50"] > 95
    train(tmp_path / "outlines", f"{settings} DATASETS.TRAIN ['simulated']")
    shipped = load_weights(SHIPPED, KIND).state
    for name, hulls in (("boxes", False), ("outlines", True)):
        tuned = load_weights(tmp_path / name / "model_final.safetensors", KIND)
        assert tuned.config["INPUT"]["SAR"]["WIDE_RANGE"]
        layers = {key for key in shipped if hulls or "hull_pred" not in key}
        assert all(map(is_counter, tuned.state.keys() ^ layers))
        assert all(torch.equal(tuned.state[key], shipped[key]) for key in shipped if "running_mean" in key)
