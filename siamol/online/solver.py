"""Gauss-Newton with conjugate gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

_TINY = 1e-20


def conjugate_gradients(multiply: Callable[[Tensor], Tensor], goal: Tensor, steps: int) -> Tensor:
    """Approach the x with `multiply(x) == goal`, where `multiply` is symmetric and positive definite."""
    solution, residual, direction = torch.zeros_like(goal), goal, goal
    size = residual @ residual
    for _ in range(steps):
        product = multiply(direction)
        step = size / (direction @ product + _TINY)
        solution, residual = solution + step * direction, residual - step * product
        size, previous = residual @ residual, size
        direction = residual + size / (previous + _TINY) * direction
    return solution


def gauss_newton(
    residuals: Callable[[Tensor], Tensor], start: Tensor, decay: Tensor | float, steps: int, cg_steps: int
) -> Tensor:
    """Lower |residuals(w)|² + Σ decay·w², from the vector `start`."""
    for _ in range(steps):
        start = start + _newton_step(residuals, start, decay, cg_steps)
    return start


def _newton_step(
    residuals: Callable[[Tensor], Tensor], at: Tensor, decay: Tensor | float, steps: int
) -> Tensor:
    with torch.enable_grad():
        weights = at.clone().requires_grad_()
        errors = residuals(weights)
        # Jᵀu is linear in u, so differentiating it again gives products with J itself.
        probe = errors.detach().requires_grad_()
        (gradient,) = torch.autograd.grad(errors, weights, probe, create_graph=True)

    def curvature(direction: Tensor) -> Tensor:
        (change,) = torch.autograd.grad(gradient, probe, direction, retain_graph=True)
        return torch.autograd.grad(errors, weights, change, retain_graph=True)[0] + decay * direction

    return conjugate_gradients(curvature, -(gradient.detach() + decay * at), steps)
