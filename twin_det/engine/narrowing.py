"""Making a trained ResNet cheaper, by dropping the channels inside its blocks that the others can replace."""

from collections.abc import Sequence
from pathlib import Path

import torch
from detectron2.config import CfgNode
from detectron2.layers import Conv2d
from detectron2.modeling import ResNet, RetinaNet
from detectron2.modeling.backbone.resnet import BasicBlock
from torch import Tensor
from torch.nn import functional as F

from ..data.loader import calibration_images
from ..deploy import load_model
from ..files.errors import InputError
from ..files.labels.records import Record
from ..runtime.weights import is_counter, load_state, read_config
from ..weights import KIND
from .layouts import is_ours

_EXAMPLES = 96
_RIDGE = 1e-3  # of the channels' mean power


def narrow_start(model: RetinaNet, cfg: CfgNode, records: list[Record]) -> None:
    """Complete a model that has loaded all it could of `MODEL.WEIGHTS`, if their blocks are wider."""
    middles, start = cfg.MODEL.RESNETS.MIDDLE_CHANNELS, cfg.MODEL.WEIGHTS
    if not (middles and is_ours(start)):
        return
    if middles != read_config(Path(start), KIND)["MODEL"]["RESNETS"].get("MIDDLE_CHANNELS"):
        wide = load_model(Path(start))[1].to(model.device)
        images = map(torch.tensor, calibration_images(cfg, records, _EXAMPLES))
        normalised = [(image.to(model.device) - model.pixel_mean) / model.pixel_std for image in images]
        narrow(wide.backbone.bottom_up, model.backbone.bottom_up, normalised)
        model.train()


@torch.no_grad()
def narrow(wide: ResNet, resnet: ResNet, images: Sequence[Tensor]) -> None:
    """Fit the narrower blocks of `resnet`, whose other weights are `wide`'s, to normalised images.

    Each block is fitted to give the wide network's output from the narrow network's input, so that it also
    makes up for the errors of those before it.
    """
    theirs = ours = [wide.eval().stem(image[None]) for image in images]
    for old_stage, stage in zip(wide.stages, resnet.eval().stages, strict=True):
        for old, block in zip(old_stage, stage, strict=True):
            sums = [old.conv2(F.relu(old.conv1(x))) + _shortcut(old, x) for x in theirs]
            if block.conv1.out_channels > old.conv1.out_channels:
                raise InputError(
                    "MODEL.RESNETS.MIDDLE_CHANNELS: a block cannot be wider than MODEL.WEIGHTS has it"
                )
            if block.conv1.out_channels < old.conv1.out_channels:
                wanted = [total - _shortcut(old, x) for total, x in zip(sums, ours, strict=True)]
                _fit(block, old, [F.relu(old.conv1(x)) for x in ours], wanted)
            theirs, ours = [F.relu(total) for total in sums], [block(x) for x in ours]


def _shortcut(block: BasicBlock, features: Tensor) -> Tensor:
    return block.shortcut(features) if block.shortcut else features


def _fit(block: BasicBlock, old: BasicBlock, middles: list[Tensor], wanted: list[Tensor]) -> None:
    means = [torch.cat([m.mean((2, 3), keepdim=True) for m in maps]).mean(0) for maps in (middles, wanted)]
    gram = cross = middles[0].new_zeros(1, 1, dtype=torch.float64)
    for middle, output in zip(middles, wanted, strict=True):
        patches = F.unfold(middle, 3, padding=1)[0] - means[0].flatten().repeat_interleave(9)[:, None]
        gram, cross = gram + patches @ patches.T, cross + patches @ (output[0] - means[1]).flatten(1).T
    kept, kernel = _best_channels(gram.cpu(), cross.cpu(), block.conv1.out_channels)
    load_state(block.conv1, {k: v[kept] for k, v in old.conv1.state_dict().items() if not is_counter(k)})
    kernel = kernel.T.reshape(block.conv2.weight.shape).to(block.conv2.weight)
    bias = means[1].flatten() - (kernel * means[0][kept]).sum((1, 2, 3))
    _set_output(block.conv2, kernel, bias, [middle[:, kept] for middle in middles])


def _best_channels(gram: Tensor, cross: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Drop one channel at a time: the one whose loss, after a refit, adds least to the squared error."""
    inverse = torch.linalg.inv(gram + _RIDGE * gram.diag().mean() * torch.eye(len(gram)))
    kernel, kept = inverse @ cross, torch.arange(len(gram) // 9)
    while len(kept) > count:
        taps = 9 * kept[:, None] + torch.arange(9)
        own = inverse[taps[:, :, None], taps[:, None]]
        worst = int((kernel[taps] * torch.linalg.solve(own, kernel[taps])).sum((1, 2)).argmin())
        gain = torch.linalg.solve(own[worst], inverse[taps[worst]]).T
        kernel -= gain @ kernel[taps[worst]]
        inverse.addmm_(gain, inverse[taps[worst]], alpha=-1)
        kept = kept[kept != kept[worst]]
    return kept, kernel[(9 * kept[:, None] + torch.arange(9)).flatten()]


def _set_output(conv: Conv2d, kernel: Tensor, bias: Tensor, middles: list[Tensor]) -> None:
    """The norm's statistics are the new ones, so that it gives the same when it trains."""
    conv.weight.copy_(kernel)
    outputs = torch.cat([F.conv2d(middle, kernel, padding=1)[0].flatten(1) for middle in middles], 1)
    variance, mean = torch.var_mean(outputs, 1)
    norm = conv.norm
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)
    norm.weight.copy_((variance + norm.eps).sqrt())
    norm.bias.copy_(mean + bias)
