"""Detectron2's own tools on our configs and models."""

import subprocess
import sys
from types import ModuleType

import cv2
import numpy as np
import pytest
import torch
import torchvision
from detectron2.config import get_cfg
from detectron2.data import DatasetCatalog
from detectron2.engine import DefaultPredictor, DefaultTrainer
from detectron2.modeling import build_model
from detectron2.structures import Boxes
from torch.testing import assert_close

from twin_det import ShipDetector, add_twin_config
from twin_det.config import load_config
from twin_det.data.datasets import load_dataset
from twin_det.deploy import load_model
from twin_det.export_stock import export_stock
from twin_det.files.errors import InputError
from twin_det.runtime import imagenet
from twin_det.runtime.weights import save_weights
from twin_det.simulate import scatter_ships, simulated_picture
from twin_det.weights import KIND, SHIPPED


def stock_config(file):
    cfg = get_cfg()
    add_twin_config(cfg)
    cfg.merge_from_file(str(file))
    cfg.MODEL.DEVICE = "cpu"
    return cfg


def picture(width, height):
    ships = scatter_ships(width, height, 4, seed=2, lengths=(20, 40))
    return cv2.cvtColor(simulated_picture(ships, width, height), cv2.COLOR_GRAY2BGR)


def two_class_weights(path):
    """The shipped detector, with a second class that scores a little under the first."""
    cfg, model = load_model(SHIPPED)
    cfg.MODEL.CLASS_NAMES, cfg.MODEL.RETINANET.NUM_CLASSES = ["barge", "tug"], 2
    state = model.state_dict()
    for name in [name for name in state if "cls_score" in name]:
        state[name] = torch.cat([state[name] - 0.2 * name.endswith("bias"), state[name]])
    save_weights(path, state, cfg, KIND)
    return path


@pytest.mark.parametrize("classes", [1, 2])
def test_default_predictor_gives_the_commands_boxes_each_ship_once(tmp_path, classes):
    weights = SHIPPED if classes == 1 else two_class_weights(tmp_path / "two.safetensors")
    image = picture(301, 230)  # not a multiple of the stride
    ships = ShipDetector(weights, device="cpu", exhaustive=True)(image[..., ::-1])
    found = DefaultPredictor(stock_config(export_stock(weights, tmp_path / "ships.pth")))(image)["instances"]
    assert len(ships) == 4 and {ship.label for ship in ships} == {"ship" if classes == 1 else "tug"}
    corners = torch.tensor([(s.x, s.y, s.x + s.w, s.y + s.h) for s in ships])
    assert_close(found.pred_boxes.tensor, corners, atol=0.01, rtol=0)
    assert found.scores.tolist() == pytest.approx([ship.score for ship in ships], abs=1e-4)
    assert found.pred_classes.tolist() == [classes - 1] * 4


def test_an_export_replaces_its_own_config_and_no_other(tmp_path):
    export_stock(SHIPPED, tmp_path / "ships.pth")
    config = export_stock(SHIPPED, tmp_path / "ships.pth")
    config.write_text("SEED: 1")
    with pytest.raises(InputError, match=r"ships\.yaml"):
        export_stock(SHIPPED, tmp_path / "ships.pth")
    assert config.read_text() == "SEED: 1"


def test_add_twin_config_brings_the_datasets():
    program = (
        "from twin_det import add_twin_config; import detectron2.data as d; d.DatasetCatalog['ssdd_test']"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.filterwarnings("ignore")
def test_default_trainer_trains_from_imagenet_weights(configs, generated, tmp_path, monkeypatch):
    resnet = imagenet.rename_resnet(torchvision.models.resnet50(zero_init_residual=True).state_dict())
    monkeypatch.setattr(imagenet, "imagenet_resnet", {"timm/resnet50.tv_in1k": resnet}.get)
    monkeypatch.setattr(imagenet, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setitem(
        DatasetCatalog.data, "mine", lambda: load_dataset(str(generated / "val.json"), "").records
    )
    cfg = stock_config(configs / "twin_r50_hrsid.yaml")
    assert (cfg.SOLVER.MAX_ITER, cfg.SOLVER.STEPS) == (10926, (7284, 10016))
    cfg.DATASETS.TRAIN, cfg.DATASETS.TEST, cfg.OUTPUT_DIR = ["mine"], [], str(tmp_path)
    cfg.INPUT.MIN_SIZE_TRAIN, cfg.DATALOADER.NUM_WORKERS = [64], 0
    trainer = DefaultTrainer(cfg)
    trainer.resume_or_load(resume=False)
    backbone = trainer.model.backbone.bottom_up
    assert all(
        torch.equal(value, resnet[name]) for name, value in backbone.state_dict().items() if value.ndim
    )
    before = trainer.model.head.branches[1].cls_score.bias.clone()
    trainer.max_iter = 2
    trainer.train()
    assert not torch.equal(before, trainer.model.head.branches[1].cls_score.bias)
    assert trainer.storage.history("loss_cml").latest() > 0


@pytest.fixture(params=["exported", "twin_r50_hrsid", "twin_foveabox_r50_hrsid", "twin_pisa_r50_hrsid"])
def model(request, tmp_path):
    if request.param == "exported":
        return DefaultPredictor(stock_config(export_stock(SHIPPED, tmp_path / "ships.pth"))).model
    torch.manual_seed(0)
    narrow = "MODEL.RESNETS.DEPTH 18 MODEL.RESNETS.RES2_OUT_CHANNELS 64 MODEL.FPN.OUT_CHANNELS 16"
    few = "MODEL.DEVICE cpu MODEL.RETINANET.SCORE_THRESH_TEST 0.0 TEST.DETECTIONS_PER_IMAGE 5"
    return build_model(load_config(request.param, f"{narrow} {few}".split())).eval()


def tensor(width, height):
    return torch.tensor(picture(width, height)).permute(2, 0, 1).float()


@pytest.mark.filterwarnings("ignore")
@torch.no_grad()
def test_a_trace_serves_another_image_size(model):
    class Plain(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, image):
            found = self.model([{"image": image}])[0]["instances"]
            return found.pred_boxes.tensor, found.scores, found.pred_classes

    traced, larger = torch.jit.trace(Plain(), tensor(200, 170), check_trace=False), tensor(301, 230)
    assert len(traced(larger)[0]) >= 4
    assert_close(traced(larger), Plain()(larger))


@pytest.mark.filterwarnings("ignore")
@torch.no_grad()
def test_a_model_scripts(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "detectron2.export.api", ModuleType("api"))  # in 0.6 it needs caffe2
    from detectron2 import export

    fields = {"pred_boxes": Boxes, "scores": torch.Tensor, "pred_classes": torch.Tensor}
    inputs = [{"image": tensor(301, 230)}]
    expected = model(inputs)[0]["instances"]
    [found] = export.scripting_with_instances(model, fields)(inputs)
    limit = torch.tensor(np.tile([301, 230], 2))
    assert_close(found.pred_boxes.tensor.clip(0).minimum(limit), expected.pred_boxes.tensor)
    assert_close(found.scores, expected.scores)
