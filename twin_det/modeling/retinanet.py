"""RetinaNet with twin branches."""

from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY, GeneralizedRCNN, RetinaNet
from detectron2.structures import Boxes, ImageList, Instances
from detectron2.utils import comm
from detectron2.utils.events import get_event_storage
from fvcore.nn import sigmoid_focal_loss, smooth_l1_loss
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss, nms

from ..files.errors import InputError
from .assignment import Targets, assign_aligned
from .head import TwinHead, choose_branch
from .hulls import encode_hulls, hull_loss
from .losses import COSINES, DISTANCES, cml_loss, quality_focal_loss, rrc_loss
from .voting import vote

_SOURCES = ("mean", "first", "second")


@META_ARCH_REGISTRY.register()
class TwinRetinaNet(RetinaNet):
    """Each branch has RetinaNet's losses, RRC and CML join the two, and inference takes their mean."""

    @configurable
    def __init__(
        self,
        *,
        scores_from: str = "mean",
        boxes_from: str = "mean",
        cls_weight: float = 1.0,
        box_weight: float = 1.0,
        hull_weight: float = 0.0,
        assignment: str = "iou",
        top_k: int = 10,
        slack: float = 0.0,
        rrc_weight: float = 1.0,
        rrc_cosine: str = "box",
        rrc_distance: str = "l1",
        rrc_eps: float = 0.01,
        rrc_start: int = 0,
        cml_weight: float = 1.0,
        cml_distance: str = "l1",
        cml_margin: float = 0.0,
        vote_overlap: float = 0.0,
        like_detect: bool = False,
        **retinanet: Any,
    ) -> None:
        """`add_twin_config` explains these arguments. The rest are `RetinaNet`'s, with a `TwinHead`."""
        super().__init__(**retinanet)
        sources = _SOURCES[: 1 + len(self.head.branches)]
        self.scores_from = _one_of("SCORES_FROM", scores_from, sources)
        self.boxes_from = _one_of("BOXES_FROM", boxes_from, sources)
        self.assignment = _one_of("ASSIGNMENT", assignment, ("iou", "aligned"))
        self.rrc_distance = _one_of("RRC.DISTANCE", rrc_distance, DISTANCES)
        self.rrc_cosine = _one_of("RRC.COSINE", rrc_cosine, COSINES)
        self.cml_distance = _one_of("CML.DISTANCE", cml_distance, DISTANCES)
        self.box_loss = _one_of("BBOX_REG_LOSS_TYPE", self.box_reg_loss_type, ("smooth_l1", "giou"))
        self.cls_weight, self.box_weight, self.top_k = cls_weight, box_weight, top_k
        if hull_weight and self.assignment != "aligned":
            raise InputError("HULL_WEIGHT needs ASSIGNMENT aligned")
        self.hull_weight, self.slack = hull_weight, slack
        self.rrc_weight, self.rrc_eps, self.rrc_start = rrc_weight, rrc_eps, rrc_start
        self.cml_weight, self.cml_margin = cml_weight, cml_margin
        self.vote_overlap, self.like_detect = float(vote_overlap), like_detect

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        arguments = dict(super().from_config(cfg))
        shapes = arguments["backbone"].output_shape()
        twin = cfg.MODEL.TWIN
        return arguments | {
            "head": TwinHead(cfg, [shapes[name] for name in arguments["head_in_features"]]),
            "scores_from": twin.SCORES_FROM,
            "boxes_from": twin.BOXES_FROM,
            "cls_weight": twin.CLS_WEIGHT,
            "box_weight": twin.BOX_WEIGHT,
            "hull_weight": twin.HULL_WEIGHT,
            "assignment": twin.ASSIGNMENT,
            "top_k": twin.TOP_K,
            "slack": twin.SLACK,
            "rrc_weight": twin.RRC.WEIGHT,
            "rrc_distance": twin.RRC.DISTANCE,
            "rrc_cosine": twin.RRC.COSINE,
            "rrc_eps": twin.RRC.EPS,
            "rrc_start": twin.RRC.START_ITER,
            "cml_weight": twin.CML.WEIGHT,
            "cml_distance": twin.CML.DISTANCE,
            "cml_margin": twin.CML.MARGIN,
            "vote_overlap": twin.VOTE_OVERLAP,
            "like_detect": cfg.TEST.LIKE_DETECT,
        }

    def forward(self, batched_inputs: list[dict[str, Tensor]]):  # type: ignore[no-untyped-def]
        """As `RetinaNet`'s: losses in training, and else instances. TorchScript infers which."""
        images = self.preprocess_image(batched_inputs)
        pyramid = self.backbone(images.tensor)
        features = [pyramid[name] for name in self.head_in_features]
        if self.training:
            return self._learn(features, batched_inputs)
        else:
            results = self.forward_inference(images, features, self.head(features))
            if torch.jit.is_scripting():
                return results
            return GeneralizedRCNN._postprocess(results, batched_inputs, images.image_sizes)

    def _learn(self, features: list[Tensor], batched_inputs: list[dict[str, Any]]) -> dict[str, Tensor]:
        truth = [example["instances"] for example in batched_inputs]
        anchors = Boxes.cat(self.anchor_generator(features)).tensor
        logits = self.head.logits(features)
        everywhere = self.head.offsets(features).float() if self.assignment == "aligned" else None
        with torch.autocast(logits.device.type, enabled=False):
            labels, shapes, quality = self._assign(anchors, logits, everywhere, truth)
        counted, positive = labels >= 0, (labels >= 0) & (labels < self.num_classes)
        deltas = self.head.deltas_at(features, positive) if everywhere is None else everywhere[:, positive]
        with torch.autocast(logits.device.type, enabled=False):
            image, anchor = positive.nonzero().T
            boxes, hulls = shapes[positive].tensor_split([4], 1)
            targets = Targets(
                scores=F.one_hot(labels[counted], self.num_classes + 1)[:, :-1] * quality[counted][:, None],
                positive=positive[counted],
                images=image,
                anchors=anchors[anchor],
                boxes=boxes,
                offsets=self.box2box_transform.get_deltas(anchors[anchor], boxes),
                weights=quality[positive],
            )
            losses = self._losses(logits[:, counted], deltas[..., :4].float(), targets)
            if self.hull_weight:
                losses |= self._hull_losses(deltas[..., 4:], hulls, targets)
        get_event_storage().put_scalar("num_pos_anchors", len(image) / len(labels))
        # Counted over the whole batch, so that the number of processes does not change the gradient.
        positives = targets.weights.sum()
        if comm.get_world_size() > 1:
            torch.distributed.all_reduce(positives)
        normalizer = (
            self._ema_update("loss_normalizer", max(positives.item(), 1), 100) / comm.get_world_size()
        )
        return {name: loss / normalizer for name, loss in losses.items()}

    @torch.no_grad()
    def _assign(
        self, anchors: Tensor, logits: Tensor, deltas: Tensor | None, gt_instances: list[Instances]
    ) -> tuple[Tensor, ...]:
        """Each anchor's class (-1 to ignore it), box and score target. Both branches learn the same ones.

        With every anchor's `deltas` the assignment is aligned, and without them it is by overlap.
        """
        if deltas is None:
            truth = [objects.to(self.device) for objects in gt_instances]
            labels, boxes = map(torch.stack, self.label_anchors([Boxes(anchors)], truth))
            return labels, boxes, torch.ones_like(labels, dtype=torch.float32)
        offsets = deltas[..., :4].mean(0)
        boxes = self.box2box_transform.apply_deltas(offsets.flatten(0, 1), anchors.repeat(len(offsets), 1))
        scores = logits.sigmoid().mean(0)
        return assign_aligned(anchors, scores, boxes.view_as(offsets), gt_instances, self.top_k, self.slack)

    def _losses(self, logits: Tensor, deltas: Tensor, targets: Targets) -> dict[str, Tensor]:
        losses = {}
        for number, (branch_logits, branch_deltas) in enumerate(zip(logits, deltas, strict=True), 1):
            scores, boxes = self._branch_losses(branch_logits, branch_deltas, targets)
            losses[f"loss_cls_{number}"] = self.cls_weight * scores.sum()
            losses[f"loss_box_reg_{number}"] = self.box_weight * boxes.sum()
        if self.cml_weight and len(logits) == 2:
            first, second = logits.sigmoid()
            cml = cml_loss(first, second, targets.scores, self.cml_distance, self.cml_margin)
            losses["loss_cml"] = self.cml_weight * cml
        return losses | self._rrc("loss_rrc", deltas, targets.offsets, self.rrc_cosine)

    def _hull_losses(self, offsets: Tensor, hulls: Tensor, targets: Targets) -> dict[str, Tensor]:
        known = hulls.isfinite().all(1)
        offsets, target = offsets[:, known], encode_hulls(hulls[known], targets.anchors[known])
        return {
            f"loss_hull_{number}": self.hull_weight * hull_loss(branch, target) @ targets.weights[known]
            for number, branch in enumerate(offsets, 1)
        } | self._rrc("loss_hull_rrc", offsets, target, "box")

    def _rrc(self, name: str, offsets: Tensor, target: Tensor, cosine: str) -> dict[str, Tensor]:
        if not (self.rrc_weight and len(offsets) == 2 and get_event_storage().iter >= self.rrc_start):
            return {}
        loss = rrc_loss(offsets[0], offsets[1], target, self.rrc_distance, self.rrc_eps, cosine)
        return {name: self.rrc_weight * loss}

    def _branch_losses(self, logits: Tensor, deltas: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        """One branch's classification loss for each counted anchor, and box loss for each positive one."""
        if self.assignment == "aligned":
            scores = quality_focal_loss(logits, targets.scores, self.focal_loss_gamma)
        else:
            scores = sigmoid_focal_loss(logits, targets.scores, self.focal_loss_alpha, self.focal_loss_gamma)
        if self.box_loss == "giou":
            predicted = self.box2box_transform.apply_deltas(deltas, targets.anchors)
            boxes = generalized_box_iou_loss(predicted, targets.boxes)
        else:
            boxes = smooth_l1_loss(deltas, targets.offsets, self.smooth_l1_beta).sum(-1)
        return scores.sum(-1), boxes * targets.weights

    def merge_branches(self, predictions: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        """One probability per anchor and class, and one set of offsets per anchor."""
        logits, deltas = predictions
        return (
            choose_branch(logits.float().sigmoid(), self.scores_from),
            choose_branch(deltas.float(), self.boxes_from),
        )

    def preprocess_image(self, batched_inputs: list[dict[str, Tensor]]) -> ImageList:
        pixels = [example["image"].to(self.device) for example in batched_inputs]
        mean, std, multiple = self.pixel_mean, self.pixel_std, self.backbone.size_divisibility
        if self.like_detect:
            black = ImageList.from_tensors(pixels, multiple)
            return ImageList((black.tensor - mean) / std, black.image_sizes)
        return ImageList.from_tensors([(image - mean) / std for image in pixels], multiple)

    def forward_inference(
        self, images: ImageList, features: list[Tensor], predictions: tuple[Tensor, Tensor]
    ) -> list[Instances]:
        anchors = self.anchor_generator(features)
        levels = [level.tensor.shape[0] for level in anchors]  # a trace would take len() for a constant
        all_scores, all_deltas = self.merge_branches(predictions)
        results: list[Instances] = []
        for number, size in enumerate(images.image_sizes):
            scores, deltas = all_scores[number], all_deltas[number]
            found = self.inference_single_image(anchors, scores.split(levels), deltas.split(levels), size)
            if self.like_detect:
                found = found[nms(found.pred_boxes.tensor, found.scores, self.test_nms_thresh)]
            if self.vote_overlap > 0:
                boxes = self.box2box_transform.apply_deltas(deltas, torch.cat([a.tensor for a in anchors]))
                found.pred_boxes = vote(
                    found.pred_boxes, found.pred_classes, scores, boxes, self.vote_overlap
                )
            results.append(found)
        return results


def _one_of(key: str, value: str, allowed: tuple[str, ...]) -> str:
    if value.lower() not in allowed:
        raise InputError(f"{key} is {value!r}; expected one of {', '.join(allowed)}")
    return value.lower()
