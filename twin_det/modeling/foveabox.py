"""FoveaBox (Kong et al. 2020) on the twin head: it differs only in its targets and its box encoding."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from detectron2.structures import Boxes, Instances
from torch import Tensor

from .retinanet import TwinRetinaNet


def _centre_and_edge(cells: Tensor) -> tuple[Tensor, Tensor]:
    return (cells[:, :2] + cells[:, 2:]) / 2, cells[:, 2:3] - cells[:, :1]


@torch.jit.script
class SideDistances:
    """A box as the logarithms of its sides' distances from a cell's centre, in units of the base edge."""

    def __init__(self) -> None:
        pass  # TorchScript needs one

    def get_deltas(self, cells: Tensor, boxes: Tensor) -> Tensor:
        centre, edge = _centre_and_edge(cells)
        distances = torch.cat([centre - boxes[:, :2], boxes[:, 2:] - centre], dim=1)
        return (distances / edge).clamp(1 / 16, 16).log()

    def apply_deltas(self, deltas: Tensor, cells: Tensor) -> Tensor:
        centre, edge = _centre_and_edge(cells)
        distances = deltas.float().clamp(max=8).exp() * edge
        return torch.cat([centre - distances[:, :2], centre + distances[:, 2:]], dim=1)


@META_ARCH_REGISTRY.register()
class TwinFoveaBox(TwinRetinaNet):
    """The anchors stand for cells: one square each, whose side is its level's base edge."""

    @configurable
    def __init__(self, *, sigma: float = 0.4, **twin: Any) -> None:
        super().__init__(**twin | {"box2box_transform": SideDistances()})
        self.sigma = sigma

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return super().from_config(cfg) | {"sigma": cfg.MODEL.FOVEA.SIGMA}

    @torch.no_grad()
    def label_anchors(
        self, anchors: list[Boxes], gt_instances: list[Instances]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """A level takes ships from one to four base edges in size. The smaller ship wins a cell."""
        cells = Boxes.cat(anchors).tensor
        centre, edge = _centre_and_edge(cells)
        edge = edge[:, 0]
        least = edge.masked_fill(edge == edge.min(), 0)
        most = (4 * edge).masked_fill(edge == edge.max(), torch.inf)
        labels, boxes = [], []
        for truth in gt_instances:
            ships, size = truth.gt_boxes.tensor, truth.gt_boxes.area().sqrt()[:, None]
            reach = self.sigma * (ships[:, 2:] - ships[:, :2]) / 2
            near = ((centre - truth.gt_boxes.get_centers()[:, None]).abs() <= reach[:, None]).all(-1)
            claims = torch.where(near & (least <= size) & (size <= most), size, torch.inf)
            # The background is a first claim that only a ship beats.
            winner = torch.cat([torch.full_like(edge, 1e30)[None], claims]).argmin(0)
            labels.append(
                torch.cat([truth.gt_classes.new_full((1,), self.num_classes), truth.gt_classes])[winner]
            )
            boxes.append(torch.cat([ships.new_zeros(1, 4), ships])[winner])
        return labels, boxes
