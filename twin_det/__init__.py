"""Ship detection in radar (SAR) images with a twin-branch RetinaNet."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .config import add_twin_config
    from .detector import ShipDetector
    from .modeling import TwinHead, TwinRetinaNet, cml_loss, rrc_loss

__all__ = ["ShipDetector", "TwinHead", "TwinRetinaNet", "add_twin_config", "cml_loss", "rrc_loss"]

_HOMES = {"add_twin_config": ".config", "ShipDetector": ".detector"}

# Detectron2's file layer logs a traceback on first use, because its telemetry back end is missing.
logging.getLogger("iopath.common.file_io").addFilter(lambda record: "telemetry" not in record.getMessage())


def __getattr__(name: str) -> Any:
    # Names load on first use, so that `--help` does not wait for torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, ".modeling"), __name__), name)
