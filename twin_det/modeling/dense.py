"""A detector as a plain function of tensors, which is what gets compiled and exported."""

import torch
from detectron2.modeling import RetinaNet
from torch import Tensor, nn

from .fusion import fuse_if_faster
from .layout import per_anchor
from .retinanet import TwinRetinaNet


class DenseDetector(nn.Module):
    """From uint8 images (images, channels, rows, columns) to every anchor's scores and box, before NMS.

    Rows and columns must be multiples of 32. Scores are (images, anchors, classes), and boxes are
    (images, anchors, 4) as x1, y1, x2, y2. With `branches`, a twin's boxes go on with each branch's own.
    """

    def __init__(self, model: RetinaNet, branches: bool = False) -> None:
        super().__init__()
        self.model, self.head = model, fuse_if_faster(model.head)
        self.branches = branches and isinstance(model, TwinRetinaNet) and len(model.head.branches) == 2

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        model = self.model
        pyramid = model.backbone((images.float() - model.pixel_mean) / model.pixel_std)
        features = [pyramid[name] for name in model.head_in_features]
        logits, deltas = predictions = self.head(features)
        if isinstance(model, TwinRetinaNet):
            scores, deltas = model.merge_branches(predictions)
        else:
            scores, deltas = per_anchor(logits, model.num_classes).float().sigmoid(), per_anchor(deltas, 4)
        anchors = torch.cat([level.tensor for level in model.anchor_generator(features)])
        if self.branches:
            deltas = torch.cat([deltas, *predictions[1].float().unbind()], -1)
        anchors = anchors.repeat(images.shape[0], 3 if self.branches else 1).reshape(-1, 4)
        boxes = model.box2box_transform.apply_deltas(deltas.reshape(-1, 4), anchors)
        return scores, boxes.reshape(images.shape[0], -1, 12 if self.branches else 4)
