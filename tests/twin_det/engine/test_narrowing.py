import numpy as np
import pytest
import torch
from detectron2.modeling import build_model
from torch.testing import assert_close

from twin_det.config import load_config
from twin_det.data import load_dataset
from twin_det.deploy import load_model
from twin_det.engine.imitation import Imitator
from twin_det.engine.narrowing import narrow, narrow_start
from twin_det.files.errors import InputError
from twin_det.simulate import scatter_ships, simulated_picture
from twin_det.weights import SHIPPED, weights_path


def narrower(cfg, wide, middles):
    """With every weight of `wide` that fits, as a checkpointer leaves it."""
    cfg.MODEL.RESNETS.MIDDLE_CHANNELS = middles
    model = build_model(cfg).eval()
    shapes = {name: value.shape for name, value in model.state_dict().items()}
    fitting = {name: value for name, value in wide.state_dict().items() if shapes.get(name) == value.shape}
    model.load_state_dict(fitting, strict=False)
    return model


@torch.no_grad()
def error(model, wide, image):
    ours, theirs = (each.eval().backbone.bottom_up(image[None])["res4"] for each in (model, wide))
    return float((ours - theirs).norm() / theirs.norm())


@torch.no_grad()
def test_channels_that_repeat_others_go_without_loss():
    torch.manual_seed(0)
    cfg, wide = load_model(SHIPPED)
    block = wide.backbone.bottom_up.res2[0]
    for value in block.conv1.state_dict().values():
        if value.ndim:
            value[1::2] = value[::2]
    model, images = narrower(cfg, wide, [32, 64, 128, 128, 256, 256]), torch.randn(5, 1, 96, 96)
    assert error(model, wide, images[0]) > 0.1
    narrow(wide.backbone.bottom_up, model.backbone.bottom_up, images[1:])
    assert error(model, wide, images[0]) < 0.03


def test_a_run_starts_near_its_wider_weights(generated, tiny_run, monkeypatch):
    monkeypatch.setattr("twin_det.engine.narrowing._EXAMPLES", 8)
    _, wide = load_model(SHIPPED)
    settings = [
        *tiny_run,
        "MODEL.WEIGHTS",
        str(SHIPPED),
        "DATASETS.SHARES",
        "[]",
        "DATASETS.LABEL_OFFSETS",
        "[]",
    ]
    cfg = load_config("twin_lite_radar", [*settings, "INPUT.SAR.WINDOWS", "0.0"])
    model = narrower(cfg, wide, [32, 32, 128, 128, 256, 256])
    grey = simulated_picture(scatter_ships(128, 128, 2, 500, lengths=(16, 30)), 128, 128, 500)
    image = (torch.tensor(np.asarray(grey))[None] - wide.pixel_mean) / wide.pixel_std
    before = error(model, wide, image)
    narrow_start(model, cfg, load_dataset(str(generated / "train.json"), "train").records)
    assert model.training and error(model, wide, image) < before / 10


@pytest.mark.parametrize("middles", [[32], [0] * 6, [65, 64, 128, 128, 256, 256]])
def test_widths_that_do_not_fit_the_blocks_are_refused(middles):
    cfg = load_config(
        "twin_lite_ssdd", ["MODEL.DEVICE", "cpu", "MODEL.RESNETS.MIDDLE_CHANNELS", str(middles)]
    )
    with pytest.raises(InputError, match="MIDDLE_CHANNELS"):
        build_model(cfg)


def test_imitation_costs_nothing_for_a_copy_and_draws_a_narrow_model_to_its_teacher():
    cfg, wide = load_model(SHIPPED)
    grey = simulated_picture(scatter_ships(128, 128, 2, 5, lengths=(16, 30)), 128, 128, 5)
    batch = [{"image": torch.tensor(grey)[None]}]
    assert sum(Imitator(wide, str(SHIPPED))(batch).values()).item() == pytest.approx(0, abs=1e-5)
    torch.manual_seed(0)
    model = narrower(cfg, wide, [64, 64, 128, 128, 256, 64])
    imitator, optimizer, losses = (
        Imitator(model, str(SHIPPED)),
        torch.optim.Adam(model.parameters(), 2e-4),
        [],
    )
    for _ in range(12):
        optimizer.zero_grad()
        losses.append(sum(imitator(batch).values()))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2
    assert_close(imitator.teacher.state_dict(), wide.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("weights", ["timm/resnet18.tv_in1k", str(weights_path("camera"))])
def test_imitation_needs_weights_with_the_same_head(weights):
    with pytest.raises(InputError, match="IMITATE"):
        Imitator(load_model(SHIPPED)[1], weights)
