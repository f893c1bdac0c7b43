"""Gauss-Newton with conjugate gradients. Both yield after each step, so that the work can be spread out."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

Map = Callable[[np.ndarray], np.ndarray]
_TINY = 1e-20


class Linear(NamedTuple):
    """A function near one point."""

    value: np.ndarray
    forward: Map  # the product with its Jacobian
    backward: Map  # the product with that Jacobian's transpose


def conjugate_gradients(multiply: Map, goal: np.ndarray, steps: int) -> Iterator[np.ndarray]:
    """From 0, approach the x with `multiply(x) == goal`, for a symmetric, positive definite `multiply`."""
    solution, residual, direction = np.zeros_like(goal), goal, goal
    size = residual @ residual
    yield solution
    for _ in range(steps):
        product = multiply(direction)
        step = size / (direction @ product + _TINY)
        solution, residual = solution + step * direction, residual - step * product
        size, previous = residual @ residual, size
        direction = residual + size / (previous + _TINY) * direction
        yield solution


def gauss_newton(
    residuals: Callable[[np.ndarray], Linear],
    start: np.ndarray,
    decay: np.ndarray | float,
    steps: int,
    cg_steps: int,
) -> Iterator[np.ndarray]:
    """Vectors w, from `start` on, that lower |residuals(w)|² + Σ decay·w²."""
    for _ in range(steps):
        errors, at = residuals(start), start

        def curvature(direction: np.ndarray, errors: Linear = errors) -> np.ndarray:
            return errors.backward(errors.forward(direction)) + decay * direction

        for change in conjugate_gradients(curvature, -(errors.backward(errors.value) + decay * at), cg_steps):
            yield (start := at + change)
