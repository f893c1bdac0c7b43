"""Region proposal heads. Each compares a template with search features.

A head returns (N, 6, anchors, H, W): four box deltas, the logit of the score, and the logit of the share of
the target that is in view. `shapes` is the target's expected size in the crop, on a logarithmic scale.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def _block(channels_in: int, channels_out: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(channels_in, channels_out, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels_out), nn.ReLU(inplace=True))


class PixelHead(nn.Module):
    """Gives each search cell its similarity to every part of the target, and reads the box from that.

    The template's cells divide the target's box, whatever its shape. No kernel depends on the input, so
    the head compiles as it is.
    """

    def __init__(self, channels: int, width: int, cells: int, anchors: int) -> None:
        super().__init__()
        wide = width * 3 // 2
        self.fine = nn.Sequential(_block(cells**2 + channels + 2, width, 1), _block(width, width))
        self.coarse = nn.Sequential(
            _block(width, wide, stride=2), _block(wide, wide), _block(wide, wide), _block(wide, width, 1)
        )
        self.merge = _block(width, width)
        self.regress = nn.Conv2d(width, 4 * anchors, 1)
        self.classify = nn.Conv2d(width, 2 * anchors, 1)
        nn.init.normal_(self.regress.weight, std=0.005)
        self.regress.bias = nn.Parameter(torch.zeros(4 * anchors))
        self.classify.bias = nn.Parameter(torch.tensor([-4.0, 1.0]).repeat_interleave(anchors))

    def forward(self, template: Tensor, search: Tensor, shapes: Tensor) -> Tensor:
        cells = search.permute(0, 2, 3, 1)
        similarity = _unit(cells, 3).flatten(1, 2) @ _unit(template, 1).flatten(2)
        similarity = 4 * similarity.unflatten(1, cells.shape[1:3])
        shapes = shapes.to(cells.dtype)[:, None, None].expand(-1, *cells.shape[1:3], -1)
        fine = self.fine(torch.cat([similarity, cells, shapes], 3).permute(0, 3, 1, 2))
        merged = self.merge(fine + F.interpolate(self.coarse(fine), fine.shape[2:], mode="nearest"))
        return torch.cat([self.regress(merged), self.classify(merged)], 1).unflatten(1, (6, -1))


def _unit(features: Tensor, dim: int) -> Tensor:
    return features * ((features * features).sum(dim, keepdim=True) + 1e-4).rsqrt()


class UpChannelHead(nn.Module):
    """SiamRPN's head (Li et al. 2018): the template becomes one correlation kernel per output channel."""

    def __init__(self, channels: int, width: int, cells: int, anchors: int) -> None:
        super().__init__()
        self.side = cells - 2  # of the kernels
        self.class_kernels = nn.Conv2d(channels, width * 2 * anchors, 3)
        self.class_search = nn.Conv2d(channels, width, 3)
        self.box_kernels = nn.Conv2d(channels, width * 4 * anchors, 3)
        self.box_search = nn.Conv2d(channels, width, 3)
        self.box_adjust = nn.Conv2d(4 * anchors, 4 * anchors, 1)

    def forward(self, template: Tensor, search: Tensor, shapes: Tensor) -> Tensor:
        classes = _correlate(self.class_search(search), self.class_kernels(template), self.side)
        deltas = self.box_adjust(_correlate(self.box_search(search), self.box_kernels(template), self.side))
        background, target = classes.chunk(2, 1)
        in_view = torch.full_like(target, 8)  # this head cannot tell
        return torch.cat([deltas, target - background, in_view], 1).unflatten(1, (6, -1))


def _correlate(search: Tensor, kernels: Tensor, side: int) -> Tensor:
    patches = F.unfold(search, side)
    responses = kernels.reshape(kernels.shape[0], -1, patches.shape[1]) @ patches
    return responses.unflatten(2, (search.shape[2] - side + 1, -1))


HEADS = {"PixelHead": PixelHead, "UpChannelHead": UpChannelHead}
