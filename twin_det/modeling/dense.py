"""A detector as a plain function of tensors, which is what gets compiled and exported."""

from collections.abc import Iterable

import torch
from detectron2.modeling import RetinaNet
from detectron2.modeling.box_regression import Box2BoxTransform
from torch import Tensor, nn

from .decoding import FusedDecoder
from .fusion import FusedTwinHead, for_inference
from .hulls import HULL_OFFSETS, decode_hulls
from .layout import per_anchor
from .retinanet import TwinRetinaNet


class DenseDetector(nn.Module):
    """From uint8 images (images, channels, rows, columns) to every anchor's scores and box, before NMS.

    Rows and columns must be multiples of 32. Scores are (images, anchors, classes), and boxes are
    (images, anchors, 4) as x1, y1, x2, y2. With `branches`, a twin's boxes go on with each branch's own,
    and then, if it learns hulls, with the four numbers of `decode_hulls`.
    """

    def __init__(self, model: RetinaNet, branches: bool = False) -> None:
        super().__init__()
        self.model, self.head = model, for_inference(model.head)
        self.hulls = branches and getattr(model.head, "hulls", False)
        self.branches = branches and isinstance(model, TwinRetinaNet) and len(model.head.branches) == 2
        self.decoder = None
        if (
            self.branches
            and isinstance(self.head, FusedTwinHead)
            and type(model.box2box_transform) is Box2BoxTransform
        ):
            self.decoder = FusedDecoder(model, self.head)

    @torch.no_grad()
    def prepare_for_int8(self, batches: Iterable[Tensor]) -> None:
        if isinstance(self.head, FusedTwinHead):
            self.head.even_out([level for images in batches for level in self._features(images)])

    def _features(self, images: Tensor) -> list[Tensor]:
        pyramid = self.model.backbone((images.float() - self.model.pixel_mean) / self.model.pixel_std)
        return [pyramid[name] for name in self.model.head_in_features]

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        model, features = self.model, self._features(images)
        if self.decoder:
            return self.decoder([self.head.get_submodule("layers")(level) for level in features])
        logits, deltas = self.head(features)
        anchors = torch.cat([level.tensor for level in model.anchor_generator(features)])
        anchors, hulls = anchors.repeat(images.shape[0], 1), []
        if isinstance(model, TwinRetinaNet):
            scores, merged = model.merge_branches((logits, deltas))
            each = [merged, *deltas.float().unbind()] if self.branches else [merged]
            if self.hulls:
                hulls = [decode_hulls(merged[..., 4:].reshape(-1, HULL_OFFSETS), anchors)]
        else:
            scores, each = per_anchor(logits, model.num_classes).float().sigmoid(), [per_anchor(deltas, 4)]
        deltas = torch.cat([offsets[..., :4] for offsets in each], -1).reshape(-1, 4)
        boxes = model.box2box_transform.apply_deltas(deltas, anchors.repeat(1, len(each)).reshape(-1, 4))
        boxes = torch.cat([boxes.reshape(-1, 4 * len(each)), *hulls], 1)
        return scores, boxes.reshape(images.shape[0], -1, 4 * len(each) + HULL_OFFSETS * len(hulls))
