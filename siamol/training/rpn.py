"""Training the Siamese RPN."""

from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.utils import comm
from torch import Tensor, nn
from torch.utils.data import DataLoader

from ..modeling import SiamRPN
from .clips import Clips
from .encoder import Encoder
from .loop import finish, fit, starting_network
from .losses import plain_losses, rpn_losses
from .objects import Collection


class PairObjective(nn.Module):
    """Each of two views is searched for the other's template, so a pair costs one backbone pass."""

    def __init__(self, network: SiamRPN, encode: Encoder, plain: bool) -> None:
        super().__init__()
        self.network, self.encode, self.plain = network, encode, plain

    def forward(self, batch: Any) -> dict[str, Tensor]:
        crops, truth, sizes, visible, same = (part.to(self.encode.device) for part in batch)
        features = self.encode(crops.flatten(0, 1))
        # Users' first boxes and the tracker's own are a little off.
        rough = truth + 0.025 * torch.randn_like(truth) * truth[..., 2:].repeat(1, 1, 2)
        with self.encode.autocast():
            templates = self.network.template(features, rough.flatten(0, 1))
            swapped = templates.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
            boxes, logits = self.network(swapped, features, sizes.flatten(0, 1))
        if not (boxes.isfinite().all() and logits.isfinite().all()):
            raise FloatingPointError  # as the trainer does, but the GIoU loss would fail first
        usable = visible.flip(1) > 0.7  # a template that is mostly hidden teaches nothing
        keep, centres = usable.flatten(), self.network.cell_centres(logits.shape[2])
        same = same[:, None].expand_as(usable)
        arguments = boxes[keep], logits[keep], centres, truth[usable], visible[usable], same[usable]
        if self.plain:
            return plain_losses(*arguments, self.network.anchor_sizes(sizes[usable]))
        return rpn_losses(*arguments)


def train_rpn(cfg: CfgNode, resume: bool = False) -> None:
    network, settings = starting_network(cfg, resume), cfg.SIAMOL.TRAIN
    objects = Collection(cfg.DATASETS.TRAIN, settings.DATASET_WEIGHTS)
    clips = Clips(cfg, objects, network.grid.zoom, settings.CROP_SIZE)
    objective = PairObjective(network, Encoder(network, cfg, clips), settings.PLAIN_LOSSES)
    clips.share = comm.get_rank(), comm.get_world_size()
    size = cfg.SOLVER.IMS_PER_BATCH // comm.get_world_size()
    batches = DataLoader(clips, size, num_workers=cfg.DATALOADER.NUM_WORKERS)
    fit(cfg, network, objective, batches, idle=network.updatenet.parameters())
    finish(cfg, network, objects)
