"""The shipped weights, and what can be read of a weights file without PyTorch."""

from collections.abc import Sequence
from pathlib import Path

from fvcore.common.config import CfgNode

from twin_det.files.config import merge_config, merge_stored
from twin_det.files.errors import blame
from twin_det.runtime.weights import read_config

from ..fixed_keys import allow_fixed_keys, drop_fixed_keys

KIND = "siamol"
SHIPPED = Path(__file__).with_name("siamol_r18.safetensors")


def load_config(
    defaults: CfgNode, weights: Path | None, file: Path | str | None = None, overrides: Sequence[str] = ()
) -> CfgNode:
    """The `defaults`, under the config stored with the weights, under a file, under KEY VALUE pairs."""
    if weights:
        with blame(weights, "holds a broken config", AssertionError, KeyError):
            merge_stored(defaults, read_config(weights, KIND))
    allow_fixed_keys(defaults)
    drop_fixed_keys(merge_config(defaults, file, overrides))
    return defaults


def graph_name(cfg: CfgNode) -> str:
    """What a compiled `FrameNetwork` is called in a weights file. It holds the settings that it fixes."""
    return "-".join(["frame", str(cfg.SIAMOL.SEARCH.SIZE), *cfg.MODEL.SIAMESE.ONLINE_FEATURES])
