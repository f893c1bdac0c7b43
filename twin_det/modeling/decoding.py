"""A fused head's maps to every anchor's scores, boxes and hull, in a few matrix products.

Detectron2's anchors and box transform trace to 600 small operations, which take a third of detection's time.
"""

import torch
from torch import Tensor, nn

from .fusion import FusedTwinHead
from .head import choose_branch
from .hulls import LARGEST_LOG
from .retinanet import TwinRetinaNet


class FusedDecoder(nn.Module):
    """Gives what `DenseDetector` does with `branches`, for one anchor in each cell.

    Each output is a place plus a size, both of the anchor, times a linear and an exponential term.
    """

    means: Tensor
    linear: Tensor
    logs: Tensor
    limits: Tensor
    signs: Tensor
    places: Tensor
    sizes: Tensor
    plain: Tensor
    first_anchors: Tensor
    steps: Tensor

    def __init__(self, model: TwinRetinaNet, head: FusedTwinHead) -> None:
        super().__init__()
        transform, generator = model.box2box_transform, model.anchor_generator
        *logits, first, second = torch.eye(sum(head.sizes)).split(head.sizes, 1)[:4]
        offsets = torch.stack([first, second]) / torch.tensor(transform.weights)
        boxes = [choose_branch(offsets, model.boxes_from), *offsets]
        low, high = torch.eye(4).chunk(2, 1)  # of an anchor's corners
        parts = {
            "linear": [box[:, :2].repeat(1, 2) for box in boxes],
            "logs": [box[:, 2:].repeat(1, 2) for box in boxes],
            "limits": [torch.full((12,), transform.scale_clamp)],
            "signs": [torch.tensor([-0.5, -0.5, 0.5, 0.5] * 3)],
            "places": [((low + high) / 2).repeat(1, 6)],
            "sizes": [(high - low).repeat(1, 6)],
            "plain": [torch.zeros(12)],
        }
        if model.head.hulls:  # two sizes by the anchor's width, and then two numbers as they are
            hull, sized = torch.eye(sum(head.sizes))[:, -4:], torch.tensor([1.0, 1, 0, 0])
            columns = hull * (1 - sized), hull * sized, LARGEST_LOG * sized, sized, torch.zeros(4, 4)
            for part, column in zip(
                parts.values(), (*columns, (high - low)[:, :1] * sized, 1 - sized), strict=True
            ):
                part.append(column)
        constants = {name: torch.cat(part, -1) for name, part in parts.items()}
        strides = torch.tensor(generator.strides, dtype=torch.float32)[:, None]
        constants["means"] = choose_branch(torch.stack(logits), model.scores_from)
        constants["first_anchors"] = torch.cat(list(generator.cell_anchors)) + generator.offset * strides
        constants["steps"] = strides[:, None] * torch.tensor([[0.0, 1, 0, 1], [1, 0, 1, 0]])
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        with torch.autocast(maps[0].device.type, enabled=False):
            cells = torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in maps], 1).float()
            anchors = torch.cat([self._anchors(number, level) for number, level in enumerate(maps)])
            terms = cells @ self.linear + self.signs * (cells @ self.logs).minimum(self.limits).exp()
            boxes = anchors @ self.places + (anchors @ self.sizes + self.plain) * terms
            return cells.sigmoid() @ self.means, boxes

    def _anchors(self, number: int, level: Tensor) -> Tensor:
        rows, columns = (torch.arange(side, device=level.device).float()[:, None] for side in level.shape[2:])
        down, across = self.steps[number]
        return ((rows * down + self.first_anchors[number])[:, None] + columns * across).flatten(0, 1)
