from pathlib import Path

import pytest
import torch
from detectron2.layers import ShapeSpec
from detectron2.modeling import RetinaNet, build_model
from detectron2.structures import Boxes, Instances
from detectron2.utils.events import EventStorage
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from twin_det import TwinHead, cml_loss, rrc_loss
from twin_det.config import load_config
from twin_det.engine.trainer import Trainer
from twin_det.files.errors import InputError
from twin_det.modeling.assignment import assign_aligned
from twin_det.modeling.dense import DenseDetector
from twin_det.modeling.fusion import FusedTwinHead, for_inference

CONFIGS = Path(__file__).parents[3] / "configs"
PAPER = "MODEL.TWIN.ASSIGNMENT iou MODEL.RETINANET.BBOX_REG_LOSS_TYPE smooth_l1 MODEL.TWIN.BOX_WEIGHT 1.0"
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")),
]


def small(settings="", device="cpu"):
    torch.manual_seed(0)
    return build_model(
        load_config(CONFIGS / "twin_lite_ssdd.yaml", ["MODEL.DEVICE", device, *settings.split()])
    )


def example(boxes=((10, 12, 30, 26),), classes=None, channels=1):
    truth = Instances((64, 64), gt_boxes=Boxes(torch.tensor(boxes).reshape(-1, 4)))
    truth.gt_classes = torch.tensor(classes or [0] * len(boxes), dtype=torch.long)
    image = torch.randint(255, (channels, 64, 64), generator=torch.Generator().manual_seed(1))
    return {"image": image.byte(), "instances": truth}


def losses_of(model, *examples):
    with EventStorage():
        return model(list(examples))


def test_head_works_alone_with_independent_towers():
    head = TwinHead(input_shape=[ShapeSpec(channels=8)] * 2, num_classes=3, num_anchors=2, conv_dims=[8])
    logits, deltas = head([torch.randn(5, 8, 4, 4), torch.randn(5, 8, 2, 2)])
    assert (logits.shape, deltas.shape) == ((2, 5, 40, 3), (2, 5, 40, 4))
    first, second = ([p for p in branch.parameters() if p.dim() > 1] for branch in head.branches)
    assert len(first) == 4 and not any(map(torch.equal, first, second))


def test_the_fused_head_computes_what_the_four_towers_do():
    head = TwinHead(input_shape=[ShapeSpec(channels=8)] * 2, num_classes=2, num_anchors=1, conv_dims=[6, 6])
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    features, fused = [torch.randn(2, 8, 4, 5), torch.randn(2, 8, 2, 3)], for_inference(head)
    assert isinstance(fused, FusedTwinHead)
    assert_close(fused(features), head(features))


def test_each_branch_has_retinanets_losses_and_the_twin_losses_share_their_normaliser():
    settings = f"{PAPER} MODEL.RETINANET.NUM_CLASSES 3 MODEL.TWIN.RRC.WEIGHT 0.5 MODEL.TWIN.CML.WEIGHT 2.0"
    twin, batch = small(settings), [example([(10, 12, 30, 26), (30, 30, 60, 50)], [2, 0]), example([])]
    losses = losses_of(twin, *batch)
    for number, branch in enumerate(twin.head.branches, 1):
        plain = small(f"{settings} MODEL.META_ARCHITECTURE RetinaNet")
        assert type(plain) is RetinaNet
        plain.backbone, plain.head = twin.backbone, branch
        for name, value in losses_of(plain, *batch).items():
            assert_close(losses[f"{name}_{number}"], value)

    features = list(twin.backbone(twin.preprocess_image(batch).tensor).values())
    logits, deltas = twin.head(features)
    anchors = twin.anchor_generator(features)
    labels, boxes = map(torch.stack, twin.label_anchors(anchors, [item["instances"] for item in batch]))
    assert (labels == -1).any()
    target = torch.nn.functional.one_hot(labels[labels >= 0], 4)[:, :3]
    cml = cml_loss(*logits[:, labels >= 0].sigmoid(), target, "l2")
    assert_close(losses["loss_cml"], 2 * cml / twin.loss_normalizer)
    positive = (labels[0] >= 0) & (labels[0] < 3)
    offsets = twin.box2box_transform.get_deltas(Boxes.cat(anchors).tensor[positive], boxes[0, positive])
    assert_close(losses["loss_rrc"], 0.5 * rrc_loss(*deltas[:, 0, positive], offsets) / twin.loss_normalizer)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("settings", ["", PAPER])
@pytest.mark.parametrize("boxes", [[], [(10, 12, 30, 26), (40, 40, 42, 41)]])
@pytest.mark.parametrize("mixed", [False, True])
def test_every_parameter_gets_a_finite_gradient(device, settings, boxes, mixed):
    model = small(settings, device)
    with torch.autocast(device, enabled=mixed):
        losses = losses_of(model, example(boxes), example([]))
    sum(losses.values()).backward()
    assert all(loss.dtype == torch.float32 and loss.isfinite() for loss in losses.values())
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)
    assert (losses["loss_box_reg_1"] > 0) == bool(boxes)


def test_rrc_waits_for_its_first_step():
    model = small("MODEL.TWIN.RRC.START_ITER 5")
    for step in (4, 5):
        with EventStorage(step):
            assert ("loss_rrc" in model([example()])) == (step == 5)


def test_the_dense_form_carries_each_branchs_boxes():
    images = torch.stack([example()["image"], example()["image"].flip(1)])
    with torch.no_grad():
        together = DenseDetector(small().eval(), branches=True)(images)[1]
        for source, boxes in zip(("mean", "first", "second"), together.split(4, -1), strict=True):
            assert_close(boxes, DenseDetector(small(f"MODEL.TWIN.BOXES_FROM {source}").eval())(images)[1])


def test_inference_takes_the_mean_of_probabilities_or_one_branch():
    logits, deltas = torch.tensor([[0.0], [2.0]]), torch.tensor([[1.0], [3.0]])
    scores, offsets = small().merge_branches((logits, deltas))
    assert (scores.item(), offsets.item()) == pytest.approx(((0.5 + 0.880797) / 2, 2))
    scores, offsets = small("MODEL.TWIN.SCORES_FROM first MODEL.TWIN.BOXES_FROM second").merge_branches(
        (logits, deltas)
    )
    assert (scores.item(), offsets.item()) == (0.5, 3)
    with pytest.raises(InputError, match="SCORES_FROM"):
        small("MODEL.TWIN.SCORES_FROM third")


def test_there_is_no_cap_of_100_detections():
    model = small("MODEL.RETINANET.SCORE_THRESH_TEST 0.0").eval()
    assert len(model([{"image": torch.zeros(1, 128, 128)}])[0]["instances"]) > 100


def test_aligned_assignment_picks_the_best_predictions_and_reaches_a_tiny_ship():
    centres = torch.cartesian_prod(torch.arange(2.0, 64, 4), torch.arange(2.0, 64, 4))
    anchors = torch.cat([centres - 8, centres + 8], 1)
    truth = example([(10, 10, 26, 26), (47.5, 47.5, 48.5, 48.5)], [1, 0])["instances"]
    scores = torch.full((1, 256, 2), 0.5)
    (labels,), (boxes,), (quality,) = assign_aligned(anchors, scores, anchors[None], [truth], top_k=5)
    assert (labels == 1).sum() == 5 and (labels == 0).any()
    assert anchors[quality.argmax()].tolist() == [10, 10, 26, 26] and quality.max() == 1
    assert (boxes[labels == 1, :4] == truth.gt_boxes.tensor[0]).all() and not quality[labels == 2].any()


@given(st.integers(0, 1000), st.lists(st.integers(0, 6), min_size=1, max_size=4))
def test_each_image_of_a_batch_is_assigned_as_it_is_alone(seed, counts):
    torch.manual_seed(seed)
    centres = torch.cartesian_prod(torch.arange(2.0, 64, 4), torch.arange(2.0, 64, 4))
    anchors = torch.cat([centres - 8, centres + 8], 1)
    corners = [torch.rand(count, 2, 2).mul(32).cumsum(1).reshape(-1, 4) for count in counts]
    truth = [example(ships.tolist(), [1] * len(ships))["instances"] for ships in corners]
    scores, boxes = torch.rand(len(counts), 256, 2), anchors + torch.randn(len(counts), 256, 4)
    together = assign_aligned(anchors, scores, boxes, truth, top_k=5)
    for number, count in enumerate(counts):
        alone = assign_aligned(anchors, scores[None, number], boxes[None, number], [truth[number]], top_k=5)
        torch.testing.assert_close([part[None, number] for part in together], list(alone), equal_nan=True)
        assert min(count, 1) <= (alone[0] == 1).sum() <= 5 * count


@given(st.integers(0, 1000), st.sampled_from([0, 0.01, 0.2, 1]), st.sampled_from(["", "BN"]))
def test_offsets_at_chosen_anchors_have_the_values_and_gradients_of_the_whole_maps(seed, share, norm):
    torch.manual_seed(seed)
    shapes, options = [ShapeSpec(channels=4)] * 3, {"norm": norm, "tower_init": "kaiming"}
    head = TwinHead(input_shape=shapes, num_classes=1, num_anchors=3, conv_dims=[6] * 2, **options).double()
    features = [torch.randn(2, 4, *size).double().requires_grad_() for size in ((7, 9), (4, 5), (1, 2))]
    chosen = torch.rand(2, 3 * 85) < share
    few, whole = head.deltas_at(features, chosen), head(features)[1][:, chosen]
    inputs = features + [parameter for name, parameter in head.named_parameters() if "bbox" in name]
    assert_close(few, whole)
    assert_close(*(torch.autograd.grad(deltas.sin().sum(), inputs) for deltas in (few, whole)))


def test_cml_is_the_same_in_16_bits_while_the_branches_are_nearly_alike():
    settings = f"{PAPER} MODEL.TWIN.CML.DISTANCE l1 MODEL.RETINANET.NUM_CONVS 4"
    with torch.autocast("cpu", torch.bfloat16):
        rounded = losses_of(small(settings), example())["loss_cml"]
    assert_close(rounded, losses_of(small(settings), example())["loss_cml"], rtol=0.01, atol=0)


@pytest.mark.parametrize("architecture", ["RetinaNet", "TwinRetinaNet"])
@pytest.mark.parametrize(("start", "gain"), [("normal", 0.013), ("kaiming", 1)])
def test_how_much_of_their_input_the_towers_pass_on(architecture, start, gain):
    torch.manual_seed(0)
    settings = f"MODEL.META_ARCHITECTURE {architecture} MODEL.RETINANET.TOWER_INIT {start}"
    settings += " MODEL.DEVICE cpu MODEL.FPN.OUT_CHANNELS 256 MODEL.RETINANET.NUM_CONVS 4"
    head = Trainer.build_model(load_config("twin_lite_ssdd", settings.split())).head
    tower = getattr(head, "branches", [head])[-1].bbox_subnet
    assert tower(torch.randn(1, 256, 24, 24)).square().mean().sqrt().item() == pytest.approx(gain, rel=0.3)
