"""Losses. The paper's two return float32 sums; divide them by the number of positive anchors."""

import torch
import torch.nn.functional as F
from torch import Tensor

DISTANCES = ("l1", "l2")
COSINES = ("box", "centre")


def rrc_loss(
    first: Tensor,
    second: Tensor,
    target: Tensor,
    distance: str = "l1",
    eps: float = 0.01,
    cosine: str = "box",
) -> Tensor:
    """Regression reverse convergence (Eq. 2), on the (positives, 4) box offsets of the two branches.

    The cosine of the two residuals sends the branches to opposite sides of the label. It is of the whole
    "box", or of the "centre": the first two offsets. Its gradient grows as 1 / residual, so residuals shorter
    than `eps` count as that long.

    Their distance draws them together: "l1", the mean over the four offsets, or the Euclidean "l2". A sum in
    place of that mean would outweigh each branch's own box loss, and neither would learn.
    """
    _check("distance", distance, DISTANCES)
    _check("cosine", cosine, COSINES)
    residuals = torch.stack([first.float(), second.float()]) - target.float()
    directions = F.normalize(residuals if cosine == "box" else residuals[..., :2], dim=-1, eps=eps)
    gap = first.float() - second.float()
    apart = gap.abs().mean(-1) if distance == "l1" else torch.linalg.vector_norm(gap, dim=-1)
    return (directions[0] * directions[1]).sum() + apart.sum()


def cml_loss(
    first: Tensor, second: Tensor, target: Tensor, distance: str = "l1", margin: float = 0.0
) -> Tensor:
    """Classification mutual learning (Eq. 5), on the two branches' probabilities for each anchor and class.

    Each branch is once the student. It pays its error ("l1" or the squared "l2") wherever that error plus
    `margin` exceeds the teacher's, so on a tie with no margin neither pays.
    """
    _check("distance", distance, DISTANCES)
    errors = torch.stack([first.float(), second.float()]) - target.float()
    errors = errors.abs() if distance == "l1" else errors.square()
    return (errors * (errors + margin > errors.flip(0))).sum()


def quality_focal_loss(logits: Tensor, target: Tensor, gamma: float) -> Tensor:
    """The focal loss for targets between 0 and 1 (Li et al. 2020, Generalized Focal Loss), unreduced."""
    entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
    return entropy * (logits.sigmoid() - target).abs().pow(gamma)


def _check(name: str, value: str, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
