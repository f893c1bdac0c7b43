import numpy as np
import pytest
import torch
from torch.nn import functional as F

from siamol import SiamOL
from siamol.config import default_config
from siamol.modeling import UpdateNet
from siamol.modeling.frame_network import FrameNetwork
from siamol.modeling.heads import _correlate
from siamol.modeling.weights import build_network, load_network, save_network
from siamol.tracking.networks import TemplateUpdate
from siamol.weights import SHIPPED, load_config
from twin_det.files.errors import InputError

STAGES = ["res2", "res3", "res4", "res5"]
FPN = ["p2", "p3", "p4"]
BACKBONES = {
    "resnet18": [],
    "resnet50": ["MODEL.RESNETS.DEPTH", 50, "MODEL.RESNETS.RES2_OUT_CHANNELS", 256],
    "fpn": [
        *("MODEL.BACKBONE.NAME", "build_resnet_fpn_backbone", "MODEL.FPN.IN_FEATURES", STAGES),
        *("MODEL.RESNETS.OUT_FEATURES", STAGES),
        *("MODEL.SIAMESE.IN_FEATURES", FPN, "MODEL.SIAMESE.ONLINE_FEATURES", ["p4"]),
    ],
    "alexnet": [
        *("MODEL.BACKBONE.NAME", "build_alexnet_backbone", "MODEL.ALEXNET.WIDTH", 1),
        *("MODEL.SIAMESE.IN_FEATURES", ["conv5"], "MODEL.SIAMESE.ONLINE_FEATURES", ["conv5"]),
        *("MODEL.SIAMESE.HEAD", "UpChannelHead", "MODEL.SIAMESE.ANCHORS", [[64, 64], [96, 32]]),
    ],
}


@pytest.mark.parametrize("name", BACKBONES)
def test_any_backbone_runs_learns_and_loads_by_itself(name, tmp_path):
    cfg = default_config()
    cfg.merge_from_list(BACKBONES[name])
    network = build_network(cfg).eval()
    module = FrameNetwork(network, cfg)
    crops, template, *sizes = map(torch.from_numpy, module.blank_inputs())
    proposals, _, online = module(crops, template + 1, *sizes)
    assert proposals.shape[:2] == (1, len(cfg.MODEL.SIAMESE.ANCHORS) or 1) and proposals.isfinite().all()
    assert online.square().mean().item() == pytest.approx(1, abs=0.05)
    proposals.sum().backward()
    assert all(parameter.grad is not None for parameter in network.head.parameters())

    path = tmp_path / "weights.safetensors"
    save_network(path, network, cfg)
    loaded = load_network(path, load_config(default_config(), path)).state_dict()
    torch.testing.assert_close(loaded, network.state_dict(), atol=1e-3, rtol=1e-3)


def test_a_template_samples_its_box():
    network = build_network(default_config())
    ramps = network.cell_centres(28).permute(2, 0, 1)[None]  # each cell holds its own x and y
    template = network.template(ramps, torch.tensor([[10.0, -20, 120, 24]]))[0]
    assert template.mean((1, 2)).tolist() == pytest.approx([10, -20], abs=0.2)
    spans = template[:, -1, -1] - template[:, 0, 0]
    assert spans.tolist() == pytest.approx([120 * 1.15 * 7 / 8, 24 * 1.15 * 7 / 8], abs=0.5)


def test_correlation_is_a_convolution_for_each_pair():
    search, kernels = torch.randn(2, 3, 9, 9), torch.randn(2, 15, 4, 4)
    expected = [F.conv2d(s[None], k.view(5, 3, 4, 4))[0] for s, k in zip(search, kernels, strict=True)]
    torch.testing.assert_close(_correlate(search, kernels, 4), torch.stack(expected))


def test_an_untrained_updatenet_keeps_the_first_template():
    first, accumulated, current = torch.randn(3, 1, 16, 4, 4)
    assert torch.equal(UpdateNet(16)(first, accumulated, current), first)


def test_weights_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match="does not fit"):
        SiamOL(device="cpu", settings=["MODEL.SIAMESE.HEAD_CHANNELS", 32])


def test_tracking_makes_the_templates_that_training_does():
    network = load_network(SHIPPED, load_config(default_config(), SHIPPED))
    features, boxes = torch.randn(3, 96, 28, 28), 90 * torch.rand(3, 4)
    templates = network.template(features, boxes)
    ours = network.grid.template(features.numpy(), boxes.numpy())
    np.testing.assert_allclose(ours, templates, atol=1e-4)
    updated = TemplateUpdate(SHIPPED)(*ours[:, None])
    np.testing.assert_allclose(updated, network.updatenet(*templates[:, None]), atol=1e-4)
