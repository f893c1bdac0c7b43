import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from twin_det import cml_loss, rrc_loss
from twin_det.modeling.losses import quality_focal_loss


def leaf(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize(
    ("distance", "apart", "pull"),
    [("l1", 3 / 4, [1 / 4, 1 / 4, 0, 0]), ("l2", math.sqrt(5), [1 / math.sqrt(5), 2 / math.sqrt(5), 0, 0])],
)
def test_rrc_value_and_gradient_follow_equation_2(distance, apart, pull):
    # Residuals a = (3, 4), b = (2, 2): cos = 14 / (5 √8), and d cos / da = b / (|a||b|) − cos a / |a|².
    first, second = leaf([[4.0, 5, 1, 1]]), leaf([[3.0, 3, 1, 1]])
    loss = rrc_loss(first, second, torch.ones(1, 4), distance)
    loss.backward()
    a, b, pull = torch.tensor([3.0, 4, 0, 0]), torch.tensor([2.0, 2, 0, 0]), torch.tensor(pull)
    lengths = 5 * math.sqrt(8)
    assert loss.item() == pytest.approx(14 / lengths + apart)
    assert_close(first.grad[0], b / lengths - 14 / lengths * a / 25 + pull)
    assert_close(second.grad[0], a / lengths - 14 / lengths * b / 8 - pull)


def test_rrc_prefers_opposite_sides_of_the_label():
    step, label = torch.tensor([[0.1, 0, 0, 0]]), torch.zeros(1, 4)
    assert rrc_loss(step, -step, label).item() == pytest.approx(-1 + 0.2 / 4)
    assert rrc_loss(step, step, label).item() == pytest.approx(1)


@pytest.mark.parametrize("distance", ["l1", "l2"])
def test_rrc_of_exact_predictions_is_zero_with_no_gradient(distance):
    first, second = leaf([[0.5] * 4]), leaf([[0.5] * 4])
    loss = rrc_loss(first, second, torch.full((1, 4), 0.5), distance)
    loss.backward()
    assert loss == 0
    assert not first.grad.any() and not second.grad.any()


@given(
    st.integers(0, 1000), st.integers(-12, 2), st.sampled_from([torch.float32, torch.float16, torch.bfloat16])
)
def test_rrc_gradient_is_bounded_in_any_precision(seed, exponent, dtype):
    values = torch.randn(2, 8, 4, generator=torch.Generator().manual_seed(seed)) * 10.0**exponent
    values = values.to(dtype).requires_grad_()
    loss = rrc_loss(*values, torch.zeros(8, 4), "l2", eps=0.01)
    loss.backward()
    assert loss.dtype == torch.float32 and loss.isfinite()
    assert values.grad.float().norm(dim=-1).max() <= 1 / 0.01 + 2


@pytest.mark.parametrize(
    ("distance", "value", "first_grad", "second_grad"),
    [("l1", 0.4 + 0.3, [0, 1.0], [-1.0, 0]), ("l2", 0.16 + 0.09, [0, 0.6], [-0.8, 0])],
)
def test_cml_charges_only_the_worse_branch(distance, value, first_grad, second_grad):
    first, second = leaf([0.9, 0.3]), leaf([0.6, 0.1])
    loss = cml_loss(first, second, torch.tensor([1.0, 0]), distance)
    loss.backward()
    assert loss.item() == pytest.approx(value)
    assert_close(first.grad, torch.tensor(first_grad))
    assert_close(second.grad, torch.tensor(second_grad))


def test_cml_tie_is_free_unless_there_is_a_margin():
    scores, label = torch.tensor([0.75]), torch.ones(1)
    assert cml_loss(scores, scores, label, "l2") == 0
    assert cml_loss(scores, scores, label, "l2", margin=0.01).item() == pytest.approx(2 * 0.0625)
    assert cml_loss(label, label, label, "l2", margin=0.01) == 0


def test_cml_margin_makes_a_narrow_winner_pay_too():
    first, second, label = torch.tensor([0.8]), torch.tensor([0.7]), torch.ones(1)
    assert cml_loss(first, second, label, margin=0.05).item() == pytest.approx(0.3)
    assert cml_loss(first, second, label, margin=0.15).item() == pytest.approx(0.5)


@given(st.integers(0, 1000), st.sampled_from([torch.float32, torch.float16, torch.bfloat16]))
def test_cml_is_the_sum_of_the_larger_errors_whichever_branch_is_first(seed, dtype):
    first, second, label = torch.rand(3, 50, 2, generator=torch.Generator().manual_seed(seed)).to(dtype)
    errors = (torch.stack([first, second]).float() - label.round().float()).square()
    expected = errors.amax(0)[errors[0] != errors[1]].sum()
    assert_close(cml_loss(first, second, label.round(), "l2"), expected)
    assert_close(cml_loss(second, first, label.round(), "l2"), expected)


@pytest.mark.parametrize("loss", [rrc_loss, cml_loss])
def test_no_anchors_cost_nothing_and_unknown_distances_are_refused(loss):
    empty = torch.zeros(0, 4, requires_grad=True)
    assert loss(empty, empty, empty) == 0
    with pytest.raises(ValueError, match="l3"):
        loss(empty, empty, empty, "l3")


def test_quality_focal_loss_scales_cross_entropy_by_the_miss():
    assert quality_focal_loss(torch.zeros(1), torch.tensor([0.8]), 2).item() == pytest.approx(
        0.09 * math.log(2)
    )


def test_rrc_can_take_its_cosine_from_the_centre_alone():
    first, second, label = torch.tensor([[0.1, 0, 1, 1]]), torch.tensor([[-0.1, 0, 1, 1]]), torch.zeros(1, 4)
    assert rrc_loss(first, second, label, cosine="centre").item() == pytest.approx(-1 + 0.2 / 4)
    assert rrc_loss(first, second, label).item() == pytest.approx(1.99 / 2.01 + 0.2 / 4)
