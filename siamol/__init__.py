"""Ship tracking in video with SiamOL: a Siamese RPN, an online classifier and occlusion handling."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .config import add_siamol_config
    from .tracking.states import Estimate, State
    from .tracking.tracker import SiamOL

__all__ = ["Estimate", "SiamOL", "State", "add_siamol_config"]

_MODULES = {"SiamOL": ".tracking.tracker", "add_siamol_config": ".config"}


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(_MODULES.get(name, ".tracking.states"), __name__), name)
    raise AttributeError(name)
