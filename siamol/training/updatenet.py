"""Training UpdateNet in stages, on the templates that the tracker itself makes."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from detectron2.config import CfgNode
from detectron2.utils import comm
from torch import Tensor, nn
from torch.nn import functional as F

from twin_det.files.errors import InputError
from twin_det.runtime.imagenet import is_hub_name

from ..modeling import SiamRPN, UpdateNet
from .clips import Clips
from .encoder import Encoder
from .loop import finish, fit, starting_network
from .objects import Collection

Update = Callable[[Tensor, Tensor, Tensor], Tensor]
_CLEAR = 0.6  # the share of the target that must be in view for the tracker to learn from it


class Recording(NamedTuple):
    """A clip, as the RPN's features."""

    features: Tensor
    boxes: Tensor
    sizes: Tensor
    visible: Tensor


class TemplateObjective(nn.Module):
    def __init__(self, updatenet: UpdateNet) -> None:
        super().__init__()
        self.updatenet = updatenet

    def forward(self, batch: Tensor) -> dict[str, Tensor]:
        first, accumulated, current, following = batch.unbind(1)
        return {"loss_template": F.mse_loss(self.updatenet(first, accumulated, current), following)}


@torch.no_grad()
def roll_out(network: SiamRPN, clip: Recording, update: Update) -> list[Tensor]:
    """Track through a clip. Each sample holds the first, accumulated, current and true next templates."""
    features = clip.features.float()
    truths = network.template(features, clip.boxes).split(1)
    accumulated, samples = truths[0], []
    for view in (clip.visible[1:-1] > _CLEAR).nonzero().flatten().add(1).tolist():
        boxes, logits = network(accumulated, features[view, None], clip.sizes[view, None])
        boxes, logits = boxes.reshape(-1, 4), logits[..., 0]
        # As the cosine window does, prefer what is near the centre.
        best = (
            logits.flatten().sigmoid() - boxes[:, :2].norm(dim=1) / network.grid.zoom.template_size
        ).argmax()
        current = network.template(features[view, None], boxes[best, None])
        if clip.visible[view + 1] > _CLEAR:
            samples.append(torch.cat([truths[0], accumulated, current, truths[view + 1]]).half())
        accumulated = update(truths[0], accumulated, current)
    return samples


def _batches(samples: list[Tensor], size: int) -> Iterator[Tensor]:
    while True:
        share = torch.randint(len(samples), [size])[comm.get_rank() :: comm.get_world_size()]
        yield torch.stack([samples[index] for index in share]).float()


def train_updatenet(cfg: CfgNode, resume: bool = False) -> None:
    if is_hub_name(cfg.MODEL.WEIGHTS):
        raise InputError("UpdateNet learns on a trained RPN: name its file with --weights")
    network, settings = starting_network(cfg, resume).eval(), cfg.SIAMOL.TRAIN
    objects = Collection(cfg.DATASETS.TRAIN, settings.DATASET_WEIGHTS)
    clips = Clips(
        cfg, objects, network.grid.zoom, settings.CROP_SIZE, settings.CLIP_LENGTH, settings.CLIP_MEMORY
    )
    encode, recordings = Encoder(network, cfg, clips), []
    with torch.no_grad():
        for clip in islice(clips, settings.CLIPS):
            crops, *labels = (torch.from_numpy(part).to(encode.device) for part in clip[:4])
            recordings.append(Recording(encode(crops).half(), *labels))

    def linear(first: Tensor, accumulated: Tensor, current: Tensor) -> Tensor:
        return accumulated.lerp(current, 1 - (1 - cfg.SIAMOL.TEMPLATE.RATE) ** cfg.SIAMOL.TEMPLATE.PERIOD)

    for stage in range(settings.STAGES):
        update = network.updatenet if stage else linear
        samples = [sample for clip in recordings for sample in roll_out(network, clip, update)]
        if not samples:
            raise InputError("the clips gave no samples: raise SIAMOL.TRAIN.CLIPS or CLIP_LENGTH")
        stage_cfg = cfg.clone()
        stage_cfg.OUTPUT_DIR = str(Path(cfg.OUTPUT_DIR, f"stage{stage + 1}"))
        fit(
            stage_cfg,
            network,
            TemplateObjective(network.updatenet),
            _batches(samples, cfg.SOLVER.IMS_PER_BATCH),
        )
    finish(cfg, network, objects)
