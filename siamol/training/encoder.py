"""The backbone and neck as training runs them."""

import copy
from itertools import islice

import torch
from detectron2.config import CfgNode
from torch import Tensor, nn

from twin_det.runtime.compiled import OpenVinoNetwork, to_graph
from twin_det.runtime.device import fast_half_precision

from ..modeling import SiamRPN
from .clips import Clips


class Levels(nn.Module):
    """From crops to the backbone's outputs, with channels last."""

    def __init__(self, network: SiamRPN) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        levels = self.network.backbone(self.network.normalise(crops.float()))
        return tuple(levels[name].permute(0, 2, 3, 1) for name in self.network.backbone.output_shape())


class Encoder:
    """Turns crops into features. On the CPU a frozen backbone runs in int8, as it will when tracking."""

    def __init__(self, network: SiamRPN, cfg: CfgNode, clips: Clips) -> None:
        self.network, self.device, self.levels = network, network.anchors.device, Levels(network)
        low, pairs = cfg.SIAMOL.TRAIN.LOW_PRECISION, cfg.SIAMOL.TRAIN.CALIBRATION_PAIRS
        self.bfloat16 = low and cfg.SOLVER.AMP.ENABLED and fast_half_precision(self.device) == torch.bfloat16
        frozen = not any(parameter.requires_grad for parameter in network.backbone.parameters())
        self.compiled = None
        if low and pairs and frozen and self.device.type == "cpu":
            samples = [(clip.crops[:1],) for clip in islice(clips, pairs)]
            self.compiled = OpenVinoNetwork(to_graph(copy.deepcopy(self.levels), samples[0], None, samples))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def __call__(self, crops: Tensor) -> Tensor:
        with self.autocast():
            if self.compiled:
                kind = torch.bfloat16 if self.bfloat16 else torch.float32
                rows = (
                    [torch.from_numpy(x).to(kind) for x in self.compiled(c)] for c in crops.numpy()[:, None]
                )
                levels = [torch.cat(level) for level in zip(*rows, strict=True)]
            else:
                levels = self.levels(crops.to(self.device))
            named = zip(self.network.backbone.output_shape(), levels, strict=True)
            return self.network.neck({name: level.permute(0, 3, 1, 2) for name, level in named})
