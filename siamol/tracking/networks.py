"""A weights file's networks, ready to run. With a stored int8 graph, PyTorch is never imported."""

from pathlib import Path

import numpy as np
from fvcore.common.config import CfgNode
from safetensors import SafetensorError, safe_open

from twin_det.files.errors import blame
from twin_det.runtime.compiled import Network, stored_or_compiled

from ..config import tracking_config
from ..weights import graph_name, load_config


def frame_network(weights: Path, cfg: CfgNode, device: str) -> Network:
    """`FrameNetwork`. The stored graph serves unless the settings have changed the network."""
    stored = load_config(tracking_config(), weights).MODEL
    unchanged = all(cfg.MODEL[key] == stored[key] for key in stored.keys() - {"DEVICE", "WEIGHTS"})

    def compile_it() -> Network:
        from ..modeling.weights import compile_weights

        return compile_weights(weights, cfg, device)

    int8 = unchanged and cfg.SIAMOL.RUNTIME == "int8"
    return stored_or_compiled(weights, graph_name(cfg) if int8 else None, device, compile_it)


class TemplateUpdate:
    """A trained `UpdateNet`, on (1, C, H, W) arrays."""

    def __init__(self, weights: Path) -> None:
        with blame(weights, "holds no UpdateNet", SafetensorError), safe_open(weights, "numpy") as file:
            parts = [
                file.get_tensor(f"updatenet.update.{layer}.{part}").astype(np.float32)
                for layer in (0, 2)
                for part in ("weight", "bias")
            ]
        self.squeeze, self.hidden_bias, self.expand, self.bias = (p.reshape(len(p), -1) for p in parts)
        self.channels = len(self.bias)

    def __call__(self, first: np.ndarray, accumulated: np.ndarray, current: np.ndarray) -> np.ndarray:
        stack = np.concatenate([first, accumulated, current], 1).reshape(3 * self.channels, -1)
        hidden = np.maximum(self.squeeze @ stack + self.hidden_bias, 0)
        return first + (self.expand @ hidden + self.bias).reshape(first.shape)
