import pytest
import torch
from detectron2.layers import ShapeSpec
from detectron2.modeling import build_model
from detectron2.structures import Boxes, Instances
from detectron2.utils.events import EventStorage
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from twin_det import TwinHead
from twin_det.config import load_config
from twin_det.files.errors import InputError
from twin_det.modeling.fusion import FusedTwinHead
from twin_det.modeling.hulls import decode_hulls, encode_hulls


@given(st.floats(2, 400), st.floats(0.1, 1), st.floats(-7, 7))
def test_a_hull_comes_back_from_its_offsets_whichever_end_is_the_bow(length, share, turn):
    anchor, turn = torch.tensor([[0.0, 0, 32, 32]]), torch.tensor(turn)
    hull = torch.tensor([[length * turn.cos(), length * turn.sin(), length * share]])
    offsets = encode_hulls(hull, anchor)
    assert_close(encode_hulls(hull * torch.tensor([-1, -1, 1]), anchor), offsets)
    expected = [length, length * share, float((2 * turn).cos()), float((2 * turn).sin())]
    assert decode_hulls(offsets, anchor)[0].tolist() == pytest.approx(expected, rel=1e-4, abs=1e-5)


def test_the_fused_head_gives_the_mean_of_the_branches_hulls():
    shapes = [ShapeSpec(channels=8)] * 2
    head = TwinHead(input_shape=shapes, num_classes=1, num_anchors=2, conv_dims=[6, 6], hulls=True)
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    features = [torch.randn(2, 8, 4, 5), torch.randn(2, 8, 2, 3)]
    fused, whole = FusedTwinHead(head)(features)[1], head.offsets(features)
    assert_close(fused[..., :4], head.deltas(features))
    assert_close(whole[..., :4], head.deltas(features))
    assert_close(fused[0, ..., 4:], whole[..., 4:].mean(0))


@pytest.mark.parametrize("hull", [(20, 8, 4), (20, 8, torch.nan), None])
def test_both_branches_learn_a_known_hull_under_rrc_and_nothing_from_an_unknown_one(hull):
    model = build_model(load_config("twin_lite_radar", ["MODEL.DEVICE", "cpu"]))
    truth = Instances(
        (96, 96), gt_boxes=Boxes(torch.tensor([[10, 12, 30, 26]])), gt_classes=torch.tensor([0])
    )
    if hull:
        truth.gt_hulls = torch.tensor([hull]).float()
    with EventStorage():
        losses = model([{"image": torch.rand(1, 96, 96) * 255, "instances": truth}])
    sum(losses.values()).backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)
    learned = [bool(branch.hull_pred.weight.grad.any()) for branch in model.head.branches]
    assert [*learned, bool(losses["loss_hull_rrc"])] == [hull == (20, 8, 4)] * 3


def test_hulls_need_the_aligned_assignment():
    with pytest.raises(InputError, match="aligned"):
        build_model(load_config("twin_lite_radar", ["MODEL.DEVICE", "cpu", "MODEL.TWIN.ASSIGNMENT", "iou"]))


def test_evening_out_the_towers_for_int8_changes_no_output():
    shapes = [ShapeSpec(channels=8)]
    head = TwinHead(input_shape=shapes, num_classes=1, num_anchors=1, conv_dims=[6, 6], hulls=True)
    for name, parameter in head.named_parameters():
        torch.nn.init.normal_(parameter, std=0.5 if "cls" in name else 0.05)
    features, fused = [torch.randn(2, 8, 9, 9)], FusedTwinHead(head)
    before = fused(features)
    fused.even_out(features)
    assert_close(fused(features), before, atol=1e-3, rtol=1e-4)
    assert_close(fused.layers[:4](features[0]).transpose(0, 1).reshape(4, -1).amax(1), torch.ones(4))
