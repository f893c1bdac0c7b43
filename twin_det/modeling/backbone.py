"""A feature pyramid on a truncated ResNet."""

from detectron2.config import CfgNode
from detectron2.layers import Conv2d, ShapeSpec, get_norm
from detectron2.modeling import BACKBONE_REGISTRY, FPN, ResNet, build_resnet_backbone
from detectron2.modeling.backbone.resnet import BasicBlock
from torch import Tensor, nn

from ..files.errors import InputError


class _CoarserLevel(nn.Module):
    """One more level, for the largest ships, at a fraction of the cost of another ResNet stage."""

    num_levels = 1

    def __init__(self, in_feature: str, in_channels: int, out_channels: int, norm: str) -> None:
        super().__init__()
        self.in_feature = in_feature
        self.conv = Conv2d(
            in_channels, out_channels, 3, 2, 1, bias=not norm, norm=get_norm(norm, out_channels)
        )

    def forward(self, features: Tensor) -> list[Tensor]:
        return [self.conv(features)]


def _with_context(resnet: ResNet, channels: int, norm: str) -> ResNet:
    shapes = resnet.output_shape()
    first = BasicBlock(list(shapes.values())[-1].channels, channels, stride=2, norm=norm)
    name = f"res{len(resnet.stages) + 2}"
    stages = [*map(list, resnet.stages), [first, BasicBlock(channels, channels, norm=norm)]]
    longer = ResNet(resnet.stem, stages, out_features=[*shapes, name])
    longer.own_stage = name  # for which ImageNet has no weights
    return longer


def _narrow(resnet: ResNet, cfg: CfgNode) -> None:
    settings = cfg.MODEL.RESNETS
    blocks = [block for stage in resnet.stages for block in stage]
    middles, full = settings.MIDDLE_CHANNELS, [block.out_channels for block in blocks]
    fitting = len(middles) == len(full) and all(0 < a <= b for a, b in zip(middles, full, strict=True))
    if not (fitting and isinstance(blocks[0], BasicBlock) and settings.NORM.endswith("BN")):
        raise InputError(
            f"MODEL.RESNETS.MIDDLE_CHANNELS needs ResNet-18 or -34 with batch norm, and numbers up to {full}"
        )
    for block, middle in zip(blocks, middles, strict=True):
        narrow = BasicBlock(block.in_channels, middle, stride=block.stride, norm=settings.NORM)
        block.conv1, block.conv2 = (
            narrow.conv1,
            BasicBlock(middle, block.out_channels, norm=settings.NORM).conv1,
        )
    resnet.freeze(cfg.MODEL.BACKBONE.FREEZE_AT)


@BACKBONE_REGISTRY.register()
def build_lite_resnet_fpn_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> FPN:
    """A pyramid over `MODEL.FPN.IN_FEATURES`, plus one level above the last of them."""
    fpn = cfg.MODEL.FPN
    resnet = build_resnet_backbone(cfg, input_shape)
    if cfg.MODEL.RESNETS.MIDDLE_CHANNELS:
        _narrow(resnet, cfg)
    if fpn.CONTEXT_CHANNELS:
        resnet = _with_context(resnet, fpn.CONTEXT_CHANNELS, cfg.MODEL.RESNETS.NORM)
        levels = [*fpn.IN_FEATURES, resnet.own_stage]
        pyramid = FPN(resnet, levels, fpn.OUT_CHANNELS, norm=fpn.NORM)
        if fpn.NORM:  # so that finer levels which are trained already start much as they were
            nn.init.constant_(pyramid.lateral_convs[0].norm.weight, 0.1)
        return pyramid
    last = fpn.IN_FEATURES[-1]
    top = _CoarserLevel(last, resnet.output_shape()[last].channels, fpn.OUT_CHANNELS, fpn.NORM)
    return FPN(resnet, fpn.IN_FEATURES, fpn.OUT_CHANNELS, norm=fpn.NORM, top_block=top)
