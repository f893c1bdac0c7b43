"""Ship tracking in video with SiamOL: a Siamese RPN, an online classifier and occlusion handling."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .config import add_siamol_config
    from .evaluation.toolkit import Got10kTracker as Got10kTracker
    from .tracking.states import Estimate, State
    from .tracking.tracker import SiamOL
    from .watching.auto import AutoTracker

__all__ = ["AutoTracker", "Estimate", "SiamOL", "State", "add_siamol_config"]

# Got10kTracker is not in __all__, since it needs the got10k toolkit.
_MODULES = {
    "AutoTracker": ".watching.auto",
    "Estimate": ".tracking.states",
    "Got10kTracker": ".evaluation.toolkit",
    "SiamOL": ".tracking.tracker",
    "State": ".tracking.states",
    "add_siamol_config": ".config",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(_MODULES[name], __name__), name)
    raise AttributeError(name)
