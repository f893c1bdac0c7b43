"""timm's Muon, for convolutions and for any device."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from timm.optim import muon

from ..runtime.device import fast_half_precision

_LEAST_OUTPUTS = 16  # fewer make an output layer, whose channels have unrelated scales


class Muon(muon.Muon):
    """Hidden kernels follow Muon, and the rest AdamW, both with Nesterov's momentum."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, nesterov=True, ns_coefficients="original", betas=(0.9, 0.999))
        self._route()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._route()

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        # timm has no option for this type. Its bfloat16 takes many seconds a step on a CPU that lacks it.
        fast = fast_half_precision(self.param_groups[0]["params"][0].device) == torch.bfloat16
        iterate = partial(muon.zeropower_via_newtonschulz, dtype=torch.bfloat16 if fast else torch.float32)
        with patch.object(muon, "zeropower_via_newtonschulz", iterate):
            return super().step(closure)

    def _route(self) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                state = self.state[parameter]
                state["use_muon"] = parameter.ndim == 4 and len(parameter) >= _LEAST_OUTPUTS
                if "momentum" in state:  # its name in the checkpoints of release 0.2
                    state["momentum_buffer"] = state.pop("momentum")
