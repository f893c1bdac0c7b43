import json
from pathlib import Path

import pytest
import torch
from detectron2.modeling import ResNet, build_model
from detectron2.structures import Boxes, Instances
from detectron2.utils.events import EventStorage
from PIL import Image
from torch.testing import assert_close

from twin_det.config import load_config
from twin_det.deploy import export_onnx
from twin_det.engine.evaluation import evaluate
from twin_det.modeling.dense import DenseDetector
from twin_det.modeling.foveabox import SideDistances
from twin_det.modeling.pisa import importance
from twin_det.runtime.weights import save_weights
from twin_det.weights import KIND

CONFIGS = Path(__file__).parents[3] / "configs"
FILES = {file.stem: file for file in sorted([*CONFIGS.glob("[a-z]*.yaml"), *CONFIGS.glob("study/*.yaml")])}
NARROW = "MODEL.RESNETS.WIDTH_PER_GROUP 4 MODEL.RESNETS.RES2_OUT_CHANNELS 64 MODEL.FPN.OUT_CHANNELS 16"


@pytest.fixture(autouse=True)
def shallow(monkeypatch):
    """Two blocks to a stage. A third is a copy of the second, and only takes time."""
    make_stage = ResNet.make_stage

    def shorter(num_blocks, stride_per_block, **options):
        return make_stage(num_blocks=2, stride_per_block=stride_per_block[:2], **options)

    monkeypatch.setattr(ResNet, "make_stage", shorter)


def build(name):
    torch.manual_seed(0)
    cfg = load_config(FILES[name], f"MODEL.DEVICE cpu MODEL.RETINANET.SCORE_THRESH_TEST 0.0 {NARROW}".split())
    cfg.MODEL.PIXEL_STD = [1e2] * len(cfg.MODEL.PIXEL_STD)
    return cfg, build_model(cfg)


def truth(*boxes):
    classes = torch.zeros(len(boxes), dtype=torch.long)
    return Instances((64, 64), gt_boxes=Boxes(torch.tensor(boxes).reshape(-1, 4)), gt_classes=classes)


def losses_of(model, *boxes):
    image = torch.randint(255, (len(model.pixel_mean), 64, 64), generator=torch.Generator().manual_seed(0))
    with EventStorage():
        return model([{"image": image, "instances": truth(*boxes)}, {"image": image, "instances": truth()}])


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith("_2x")])  # see the next test
def test_every_config_builds_trains_evaluates_and_exports(name, tmp_path):
    cfg, model = build(name)
    losses = losses_of(model, (10, 12, 46, 46))
    sum(losses.values()).backward()
    assert all(loss.isfinite() for loss in losses.values())
    assert ("loss_rrc" in losses) == ("loss_cml" in losses) == name.startswith("twin")
    image = torch.randint(60, (len(model.pixel_mean), 64, 64), dtype=torch.uint8)
    image = image[:1].expand_as(image)
    with torch.no_grad():
        best = model.eval()([{"image": image}])[0]["instances"][:1]
        assert_close(DenseDetector(model)(image[None])[0].max(), best.scores[0])
    # One label is its best box, and one is where it can find nothing: half of the recall, at full precision.
    Image.fromarray(image[0].numpy()).save(tmp_path / "a.png")
    x1, y1, x2, y2 = best.pred_boxes.tensor[0].tolist()
    labels = [{"image_id": 1, "category_id": 1, "bbox": [x, y1, x2 - x1, y2 - y1]} for x in (x1, 100)]
    coco = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "ship"}]}
    (tmp_path / "a.json").write_text(json.dumps(coco | {"annotations": labels}))
    cfg.OUTPUT_DIR, cfg.DATASETS.TEST, cfg.INPUT.MIN_SIZE_TEST = str(tmp_path), [str(tmp_path / "a.json")], 64
    [results] = evaluate(cfg, model).values()
    assert results["bbox"]["AP"] == pytest.approx(100 * 51 / 101)
    save_weights(tmp_path / "w", model.state_dict(), cfg, KIND)
    assert export_onnx(tmp_path / "w", tmp_path / "w.onnx") < 1e-3


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith("_2x")])
def test_2x_configs_change_only_the_schedule(name):
    long, short = load_config(FILES[name]), load_config(FILES[name.removesuffix("_2x")])
    assert long.SOLVER.EPOCHS == 2 * short.SOLVER.EPOCHS == 24
    assert long.SOLVER.MAX_ITER == long.SOLVER.STOCK.MAX_ITER == 2 * short.SOLVER.MAX_ITER
    assert (long.MODEL, long.DATASETS) == (short.MODEL, short.DATASETS)


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith("twin") and "lite" not in name])
def test_the_papers_configs_have_the_papers_losses(name):
    twin = load_config(name).MODEL.TWIN
    assert (twin.RRC.WEIGHT, twin.RRC.DISTANCE, twin.CML.WEIGHT, twin.CML.DISTANCE) == (1, "l1", 1, "l1")


def test_foveabox_encodes_side_distances():
    cell, box = torch.tensor([[12.0, 12, 28, 28]]), torch.tensor([[4.0, 12, 52, 24]])
    deltas = SideDistances().get_deltas(cell, box)
    assert_close(deltas.exp(), torch.tensor([[1, 0.5, 2, 0.25]]))
    assert_close(SideDistances().apply_deltas(deltas, cell), box)


def test_foveabox_gives_a_cell_to_the_smaller_ship_on_the_level_of_its_size():
    _, model = build("foveabox_r50_hrsid")
    cells = Boxes(torch.tensor([[x - e, 20 - e, x + e, 20 + e] for e in (8.0, 32, 64) for x in (20, 28, 36)]))
    [labels], [boxes] = model.label_anchors([cells], [truth((0, 0, 50, 40), (10, 10, 30, 30))])
    assert labels.tolist() == [0, 0] + [1] * 7
    assert boxes[:2].tolist() == [[10, 10, 30, 30], [0, 0, 50, 40]]


def test_pisa_ranks_each_objects_best_before_any_second_best():
    iou, objects = torch.tensor([0.9, 0.8, 0.5, 0.6, 0.1]), torch.tensor([0, 0, 1, 1, 2])
    assert importance(iou, objects, torch.tensor([0, 0, 0, 0, 1])).tolist() == [1, 0.5, 0.25, 0.75, 1]


def test_pisa_keeps_the_classification_total_and_sends_box_error_to_the_scores():
    (_, pisa), (_, plain) = build("twin_pisa_r50_hrsid"), build("twin_r50_hrsid")
    ours, theirs = losses_of(pisa, (10, 12, 46, 46)), losses_of(plain, (10, 12, 46, 46))
    assert_close(ours["loss_cls_1"], theirs["loss_cls_1"])
    assert ours["loss_box_reg_1"].item() == pytest.approx(2 * theirs["loss_box_reg_1"].item(), rel=0.05)
    ours["loss_box_reg_1"].backward()
    assert pisa.head.branches[0].cls_score.weight.grad.any()
