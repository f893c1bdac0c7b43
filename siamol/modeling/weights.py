"""A weights file holds the RPN, UpdateNet and the part of the config that builds them."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from detectron2.config import CfgNode

from twin_det.files.config import merge_config, merge_stored
from twin_det.files.errors import blame
from twin_det.runtime.compiled import Arrays, to_graph
from twin_det.runtime.weights import load_state, load_weights, read_config, save_weights

from ..config import default_config
from .frame_network import FrameNetwork
from .siamese_rpn import SiamRPN

KIND = "siamol"
SHIPPED = Path(__file__).parents[1] / "weights" / "siamol_r18.safetensors"


def network_config(cfg: CfgNode) -> dict[str, Any]:
    """What a weights file stores of `cfg`. Tracking settings are left to the release that opens it."""
    model = yaml.safe_load(cfg.MODEL.dump())
    del model["WEIGHTS"], model["DEVICE"]
    return {"MODEL": model, "INPUT": {"FORMAT": cfg.INPUT.FORMAT}}


def load_config(weights: Path, file: Path | str | None = None, overrides: Sequence[str] = ()) -> CfgNode:
    """The defaults, under the config stored with the weights, under a file, under KEY VALUE pairs."""
    with blame(weights, "holds a broken config", AssertionError, KeyError):
        cfg = merge_stored(default_config(), read_config(weights, KIND))
    return merge_config(cfg, file, overrides)


def build_network(cfg: CfgNode) -> SiamRPN:
    with blame("MODEL", "these settings make no network", KeyError, AssertionError, RuntimeError, TypeError):
        return SiamRPN(cfg)


def load_network(weights: Path, cfg: CfgNode) -> SiamRPN:
    network = build_network(cfg)
    with blame(weights, "does not fit the configured network", RuntimeError):
        load_state(network, load_weights(weights, KIND).state)
    return network.eval().requires_grad_(False)


def save_network(path: Path, network: SiamRPN, cfg: CfgNode, calibration: Sequence[Arrays] = ()) -> None:
    """With typical inputs of `FrameNetwork` to calibrate on, the file also gets an int8 graph for the CPU."""
    module = FrameNetwork(copy.deepcopy(network).cpu(), cfg)
    graphs = {module.name: to_graph(module, calibration[0], calibration=calibration)} if calibration else {}
    save_weights(path, network.state_dict(), network_config(cfg), KIND, half=True, graphs=graphs)
