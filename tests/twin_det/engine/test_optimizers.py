import copy

import pytest
import torch
from torch.testing import assert_close

from twin_det.config import load_config
from twin_det.engine.optimizers import build_optimizer, load_optimizer_state
from twin_det.engine.schedule import set_schedule


def small(name):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(16, 32, 3), torch.nn.Conv2d(32, 4, 1))
    return model, build_optimizer(load_config(overrides=["SOLVER.OPTIMIZER", name]), model)


def step(model, optimizer, size=1.0):
    scaler = torch.amp.GradScaler("cpu")
    optimizer.zero_grad()
    images = torch.randn(8, 16, 6, 6, generator=torch.Generator().manual_seed(1))
    scaler.scale(size * (model(images).square().sum() + model[0](images).square().sum())).backward()
    scaler.unscale_(optimizer)
    scaler.step(optimizer)


@pytest.mark.parametrize("name", ["SGD", "AdamW", "Muon"])
def test_a_step_that_overflows_is_skipped(name):
    model, optimizer = small(name)
    before = copy.deepcopy(model.state_dict())
    step(model, optimizer, size=1e38)
    assert_close(model.state_dict(), before, rtol=0, atol=0)
    step(model, optimizer)
    assert all(
        value.isfinite().all() and (value != before[key]).any() for key, value in model.state_dict().items()
    )


def test_muon_moves_hidden_kernels_as_far_as_adamw_would_and_leaves_outputs_to_it():
    model, optimizer = small("Muon")
    before = [layer.weight.clone() for layer in model]
    step(model, optimizer)
    hidden, output = ((layer.weight - old) / 0.001 for layer, old in zip(model, before, strict=True))
    assert hidden.square().mean().sqrt().item() == pytest.approx(0.2, rel=0.3)
    assert_close(
        output.abs(), torch.full_like(output, 1.9), rtol=0.01, atol=0
    )  # a first step with Nesterov's 0.9


def test_muon_uses_no_bfloat16_on_a_cpu_that_lacks_it(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    types, multiply = set(), torch.addmm
    monkeypatch.setattr(
        torch, "addmm", lambda a, *rest, **named: types.add(a.dtype) or multiply(a, *rest, **named)
    )
    step(*small("Muon"))
    assert types == {torch.float32}


def test_muons_state_from_release_0_2_goes_on_as_todays_does():
    model, optimizer = small("Muon")
    step(model, optimizer)
    stored = copy.deepcopy(optimizer.state_dict())
    for state in stored["state"].values():
        if state.pop("use_muon"):
            state["momentum"] = state.pop("momentum_buffer")
    resumed, its_optimizer = small("Muon")
    resumed.load_state_dict(model.state_dict())
    load_optimizer_state(its_optimizer, stored)
    with torch.no_grad():
        for network in (model, resumed):
            network[1].weight.neg_()  # so that the next gradient differs from the momentum
    step(model, optimizer)
    step(resumed, its_optimizer)
    assert_close(resumed.state_dict(), model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("settings", "length", "steps"),
    [
        ("", 930, (620, 852)),
        ("SOLVER.MAX_ITER 120", 120, (80, 110)),
        ("SOLVER.IMS_PER_BATCH 31", 120, (80, 110)),
        ("SOLVER.EPOCHS 10 SOLVER.STEPS (7,)", 775, (7,)),
    ],
)
def test_epochs_follow_the_dataset_unless_steps_are_given(settings, length, steps):
    cfg = load_config("twin_r50_hrsid", settings.split())
    set_schedule(cfg, 310)
    assert (length, steps) == (cfg.SOLVER.MAX_ITER, cfg.SOLVER.STEPS)
