"""A weights file holds the RPN, UpdateNet and the part of the config that builds them."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode

from twin_det.files.config import merge_stored
from twin_det.files.errors import blame
from twin_det.runtime.compiled import Arrays, Network, TorchNetwork, compile_network, to_graph
from twin_det.runtime.weights import load_state, load_weights, save_weights

from ..config import default_config, plain
from ..weights import KIND, graph_name
from .frame_network import FrameNetwork
from .siamese_rpn import SiamRPN


def network_config(cfg: CfgNode) -> dict[str, Any]:
    """What a weights file stores of `cfg`. Tracking settings are left to the release that opens it."""
    model = plain(cfg.MODEL)
    del model["WEIGHTS"], model["DEVICE"]
    return {"MODEL": model, "INPUT": {"FORMAT": cfg.INPUT.FORMAT}}


def build_network(cfg: CfgNode) -> SiamRPN:
    with blame("MODEL", "these settings make no network", KeyError, AssertionError, RuntimeError, TypeError):
        return SiamRPN(cfg)


def load_network(weights: Path, cfg: CfgNode) -> SiamRPN:
    network = build_network(cfg)
    with blame(weights, "does not fit the configured network", RuntimeError):
        load_state(network, load_weights(weights, KIND).state)
    return network.eval().requires_grad_(False)


def compile_weights(weights: Path, cfg: CfgNode, device: str) -> Network:
    """The file's `FrameNetwork` in floating point. `cfg` need not have Detectron2's keys."""
    cfg = merge_stored(default_config(), plain(cfg))
    module = FrameNetwork(load_network(weights, cfg), cfg)
    if cfg.SIAMOL.RUNTIME == "torch":
        return TorchNetwork(module, device, half=device != "cpu")
    return compile_network(module, module.blank_inputs(), device)


def save_network(path: Path, network: SiamRPN, cfg: CfgNode, calibration: Sequence[Arrays] = ()) -> None:
    """With typical inputs of `FrameNetwork` to calibrate on, the file also gets an int8 graph for the CPU."""
    module = FrameNetwork(copy.deepcopy(network).cpu(), cfg)
    graphs = (
        {graph_name(cfg): to_graph(module, calibration[0], calibration=calibration)} if calibration else {}
    )
    save_weights(path, network.state_dict(), network_config(cfg), KIND, half=True, graphs=graphs)
