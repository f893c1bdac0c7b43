"""Learning another detector's outputs in place of labels, by which a narrowed one wins back its accuracy."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..deploy import load_model
from ..files.errors import InputError
from ..files.labels.records import Record
from ..modeling import TwinRetinaNet
from .layouts import is_ours

_BOX_WEIGHT, _BRANCH_WEIGHT = 2.0, 0.25  # the second is for each branch's own box, beside their mean


class Imitator(nn.Module):
    """Gives the losses of `student` against a weights file that has the same pyramid and head."""

    def __init__(self, student: nn.Module, weights: str) -> None:
        super().__init__()
        teacher = load_model(Path(weights))[1] if is_ours(weights) else None
        if not (isinstance(student, TwinRetinaNet) and isinstance(teacher, TwinRetinaNet)):
            raise InputError("SOLVER.IMITATE needs a twin, and a twin's weights file as MODEL.WEIGHTS")
        if _shapes(student.head) != _shapes(teacher.head):
            raise InputError(f"{weights}: has another head than this model, so SOLVER.IMITATE cannot use it")
        self.student = student
        self.teacher = teacher.requires_grad_(False).to(student.device, memory_format=torch.channels_last)

    def forward(self, batch: list[Record]) -> dict[str, Tensor]:
        with torch.no_grad():
            their_maps, their_logits, their_offsets = _outputs(self.teacher.eval(), batch)
        maps, logits, offsets = _outputs(self.student, batch)
        scores = their_logits.sigmoid()
        entropy, own = (
            F.binary_cross_entropy_with_logits(each, scores, reduction="sum")
            for each in (logits, their_logits)
        )
        weights, misses = scores.mean(0).amax(-1), offsets - their_offsets
        errors = misses.mean(0).abs().mean(-1) + _BRANCH_WEIGHT * misses.abs().mean((0, -1))
        return {
            "loss_features": torch.stack(
                [F.mse_loss(a, b) / b.var() for a, b in zip(maps, their_maps, strict=True)]
            ).mean(),
            "loss_scores": (entropy - own) / scores.sum().clamp(min=1),
            "loss_boxes": _BOX_WEIGHT * (weights * errors).sum() / weights.sum().clamp(min=1),
        }


def _outputs(model: TwinRetinaNet, batch: list[Record]) -> tuple[list[Tensor], Tensor, Tensor]:
    pyramid = model.backbone(model.preprocess_image(batch).tensor)
    maps = [pyramid[name] for name in model.head_in_features]
    return [level.float() for level in maps], model.head.logits(maps), model.head.offsets(maps).float()


def _shapes(module: nn.Module) -> list[torch.Size]:
    return [parameter.shape for parameter in module.parameters()]
