from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from siamol import SiamOL
from siamol.modeling import AlexNet
from siamol.modeling.official import import_official
from siamol.weights import KIND
from twin_det.files.errors import InputError
from twin_det.runtime.weights import load_weights


def updatenet(channels):
    layers = (
        nn.Conv2d(3 * channels, 3 * channels // 8, 1),
        nn.ReLU(),
        nn.Conv2d(3 * channels // 8, channels, 1),
    )
    return {"epoch": 1, "state_dict": nn.Sequential(*layers).state_dict(prefix="update.")}


@pytest.fixture
def siamrpn(tmp_path):
    """A checkpoint with the official names, and random weights."""
    torch.manual_seed(0)
    widths = {"conv_r1": 8 * 20, "conv_r2": 8, "conv_cls1": 8 * 10, "conv_cls2": 8}
    layers = {name: nn.Conv2d(256, width, 3) for name, width in widths.items()}
    layers |= {"featureExtract": AlexNet(3, 1).layers, "regress_adjust": nn.Conv2d(20, 20, 1)}
    state = {k: v for k, v in nn.ModuleDict(layers).state_dict().items() if "num_batches" not in k}
    state["featureExtract.1.running_var"] *= 900
    torch.save(state, tmp_path / "SiamRPN.model", _use_new_zipfile_serialization=False)
    return tmp_path / "SiamRPN.model"


def test_imported_weights_track_with_the_papers_settings(siamrpn, tmp_path, crossing, command):
    checkpoint, weights = updatenet(256), tmp_path / "official.safetensors"
    torch.save(checkpoint, tmp_path / "update.pth.tar")
    assert command("import", siamrpn, "--updatenet", tmp_path / "update.pth.tar", "-o", weights) == 0
    tracker = SiamOL(weights, "cpu", "siamol/paper", ["SIAMOL.ONLINE.FIRST_STEPS", 1])
    state = load_weights(weights, KIND).state
    assert torch.equal(state["updatenet.update.2.bias"], checkpoint["state_dict"]["update.2.bias"])
    assert state["backbone.layers.1.running_var"].min() == 900
    tracker.init(crossing[0].frame, crossing[0].box)
    assert np.isfinite([tracker.update(shot.frame).box for shot in crossing[1:4]]).all()


def test_an_updatenet_of_another_width_is_refused(siamrpn, tmp_path):
    torch.save(updatenet(512), tmp_path / "big.pth.tar")
    with pytest.raises(InputError, match=r"big.pth.tar.*BIG"):
        import_official(siamrpn, tmp_path / "big.pth.tar", tmp_path / "out.safetensors")
    assert not (tmp_path / "out.safetensors").exists()


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"state_dict": Touch()}, tmp_path / "bad.model")
    with pytest.raises(InputError, match="plain tensors"):
        import_official(tmp_path / "bad.model", None, tmp_path / "out.safetensors")
    assert not (tmp_path / "ran").exists()
