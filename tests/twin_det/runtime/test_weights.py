import os
import pickle

import numpy as np
import pytest
import torch
import torchvision
from detectron2.layers import ShapeSpec
from detectron2.modeling import build_resnet_backbone
from safetensors.torch import save_file
from torch.testing import assert_close

from twin_det.config import load_config
from twin_det.files.errors import InputError
from twin_det.runtime import checkpoint, imagenet
from twin_det.runtime.checkpoint import SafeCheckpointer
from twin_det.runtime.device import device_name
from twin_det.runtime.weights import Graph, load_weights, read_graph, save_weights


def test_a_weights_file_gives_back_all_that_went_in(tmp_path):
    state, training = {"w": torch.rand(2, 2)}, {"state": {3: {"step": torch.ones(())}}, "rates": [0.1, None]}
    save_weights(
        path := tmp_path / "w", state, {"A": 1}, "net", training=training, graphs={"g": Graph(b"x", b"y")}
    )
    weights = load_weights(path, "net")
    assert_close(weights.state, state)
    assert (weights.config, weights.training) == ({"A": 1}, training)
    assert read_graph(path, "g") == (b"x", b"y") and read_graph(path, "other") is None


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"kind": "tracker"}, "holds tracker"),
        ({"kind": "net", "format_version": "99"}, "newer"),
        (None, "foreign"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, metadata, cause):
    save_file({"w": torch.zeros(1)}, tmp_path / "w", metadata)
    with pytest.raises(InputError, match=cause):
        load_weights(tmp_path / "w", "net")


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("name", ["model.pkl", "model.pth", "model.safetensors"])
def test_a_checkpoint_cannot_run_code(tmp_path, name):
    (tmp_path / name).write_bytes(pickle.dumps({"model": MakesAFolder(tmp_path / "ran")}, protocol=2))
    with pytest.raises(InputError, match=name):
        SafeCheckpointer(torch.nn.Linear(1, 1), "", {}, "net").load(str(tmp_path / name))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", [2, 5])
def test_model_zoo_files_load(tmp_path, protocol):
    zoo = {"model": {"weight": np.full((1, 1), 7, np.float32)}, "__author__": "zoo"}
    (tmp_path / "zoo.pkl").write_bytes(pickle.dumps(zoo, protocol))
    layer = torch.nn.Linear(1, 1, bias=False)
    SafeCheckpointer(layer, "", {}, "net").load(str(tmp_path / "zoo.pkl"))
    assert layer.weight.item() == 7


@pytest.mark.parametrize(("file", "depth", "channels"), [("twin_lite_ssdd", 18, 1), ("twin_r50_ssdd", 50, 3)])
def test_imagenet_weights_compute_what_torchvision_does(monkeypatch, configs, file, depth, channels):
    theirs = getattr(torchvision.models, f"resnet{depth}")().eval()
    monkeypatch.setattr(
        checkpoint, "imagenet_resnet", lambda name: imagenet.rename_resnet(theirs.state_dict())
    )
    cfg = load_config(configs / f"{file}.yaml")
    ours = build_resnet_backbone(cfg, ShapeSpec(channels=channels)).eval()
    SafeCheckpointer(ours, "", {}, "net").load(cfg.MODEL.WEIGHTS)
    image = torch.randn(1, channels, 64, 64)
    expected = torch.nn.Sequential(*list(theirs.children())[:7])(image.expand(-1, 3, -1, -1))
    assert_close(ours(image)["res4"], expected, atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("name", ["gpu", "cuda:99"])
def test_an_unusable_device_is_refused(name):
    with pytest.raises(InputError, match=name):
        device_name(name)


@pytest.mark.parametrize("module", [b"numpy._core.multiarray", b"numpy.core.multiarray"])
def test_a_pth_with_numpy_numbers_beside_its_tensors_loads(tmp_path, module):
    state = {"model": {"weight": torch.full((1, 1), 7.0)}, "best": np.float64(0.5), "step": np.int32(3)}
    torch.save(state, path := tmp_path / "model.pth", _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes().replace(b"numpy._core.multiarray", module))
    layer = torch.nn.Linear(1, 1, bias=False)
    SafeCheckpointer(layer, "", {}, "net").load(str(path))
    assert layer.weight.item() == 7
