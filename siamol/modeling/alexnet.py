"""The paper's backbone: AlexNet without padding, at stride 8."""

from detectron2.config import CfgNode
from detectron2.layers import FrozenBatchNorm2d, ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, Backbone
from torch import Tensor, nn


class AlexNet(Backbone):
    """`width` 2 is DaSiamRPN's BIG model. The layers are numbered as in its checkpoints."""

    def __init__(self, in_channels: int, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for index, (channels, kernel) in enumerate([(96, 11), (256, 5), (384, 3), (384, 3), (256, 3)]):
            layers += [nn.Conv2d(in_channels, channels * width, kernel, stride=1 if index else 2)]
            layers += [nn.BatchNorm2d(channels * width)]
            layers += [nn.MaxPool2d(3, stride=2)] if index < 2 else []
            layers += [nn.ReLU()] if index < 4 else []
            in_channels = channels * width
        self.layers = nn.Sequential(*layers)
        self._out_features = ["conv5"]
        self._out_feature_channels = {"conv5": in_channels}
        self._out_feature_strides = {"conv5": 8}

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return {"conv5": self.layers(images)}


@BACKBONE_REGISTRY.register()
def build_alexnet_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> AlexNet:
    backbone = AlexNet(input_shape.channels, cfg.MODEL.ALEXNET.WIDTH)
    if cfg.MODEL.BACKBONE.FREEZE_AT:
        FrozenBatchNorm2d.convert_frozen_batchnorm(backbone).requires_grad_(False)
    return backbone
