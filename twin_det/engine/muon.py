"""The Muon optimizer (Jordan et al. 2024) for convolutions, which PyTorch's own does not take."""

from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_LEAST_OUTPUTS = 16  # fewer make an output layer, whose channels have unrelated scales


class Muon(torch.optim.AdamW):
    """Hidden kernels follow their orthogonalised momentum, at AdamW's step size. The rest follow AdamW."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                if kernel.grad is not None and kernel.ndim == 4 and len(kernel) >= _LEAST_OUTPUTS:
                    momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                    momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
                    update = orthogonalised(kernel.grad.lerp_(momentum, _MOMENTUM))
                    kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])
                    kernel.grad = None  # so AdamW passes over it
        return super().step(closure)

    def __setstate__(self, state: dict[str, Any]) -> None:
        torch.optim.Optimizer.__setstate__(self, state)  # AdamW's expects a step count for each kernel


def orthogonalised(kernel: Tensor) -> Tensor:
    """`kernel` with its singular values all near one value, which gives it a root mean square of 0.2."""
    channels_last = kernel.permute(0, 2, 3, 1)
    matrix = channels_last.flatten(1).bfloat16()
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(5):  # Newton-Schulz steps, with the coefficients of the method's authors
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return (matrix * (0.2 * max(matrix.shape) ** 0.5)).reshape(channels_last.shape).permute(0, 3, 1, 2)
