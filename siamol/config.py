"""Every setting of the tracker and of its training. `configs/siamol/paper.yaml` undoes the departures."""

from operator import attrgetter
from typing import Any

from fvcore.common.config import CfgNode

from twin_det.files.config import merge_stored
from twin_det.files.errors import InputError

_CHOICES = {
    "RUNTIME": ("int8", "float", "torch"),
    "ONLINE.ATTENTION": ("sigmoid", "softmax", "none"),
    "TEMPLATE.UPDATE": ("updatenet", "linear", "none"),
    "OCCLUSION.RULE": ("decline", "table", "ignore"),
}
_UNREAD_SOLVER_KEYS = (
    *("MOMENTUM", "NESTEROV", "BIAS_LR_FACTOR"),
    *("WEIGHT_DECAY_BIAS", "WEIGHT_DECAY_NORM", "REFERENCE_WORLD_SIZE"),
)
_RANGES = {
    (0, 1): "SEARCH.WINDOW SEARCH.SIZE_RATE ONLINE.WEIGHT TEMPLATE.RATE",
    (0, 100): "CARRY.FRAMES AUTO.PERIOD AUTO.STILL_SCORE",
    (0, 3600): "AUTO.PATIENCE",
    (1, 10_000): "SEARCH.MOTION_FRAMES ONLINE.MEMORY TEMPLATE.PERIOD TRAIN.FRAME_GAP TRAIN.STAGES",
    (1, 1000): "REDETECTION.WINDOWS REDETECTION.LOOK_PERIOD",
    (1, 16): "ONLINE.FILTER_SIZE",
    (1, 23): "ONLINE.FIRST_CROPS",
    (2, 1024): "ONLINE.CHANNELS",
    (128, 1024): "SEARCH.SIZE TRAIN.CROP_SIZE",
}


def check_settings(cfg: CfgNode) -> None:
    """Refuse values that would fail later, or be taken for something else."""
    for key, choices in _CHOICES.items():
        if (value := attrgetter(key)(cfg.SIAMOL)) not in choices:
            raise InputError(f"SIAMOL.{key}: expected one of {', '.join(choices)}, but got {value!r}")
    for (low, high), keys in _RANGES.items():
        for key in keys.split():
            if not low <= (value := attrgetter(key)(cfg.SIAMOL)) <= high:
                raise InputError(f"SIAMOL.{key}: expected {low} to {high}, but got {value}")


def tracking_config() -> CfgNode:
    """Our keys without Detectron2's, which need PyTorch. A weights file adds those of its network."""
    solver = {
        "IMS_PER_BATCH": 8,
        "BASE_LR": 0.002,
        "WEIGHT_DECAY": 0.05,
        "LR_SCHEDULER_NAME": "WarmupCosineLR",
        "WARMUP_ITERS": 100,
        "MAX_ITER": 10000,
        "CHECKPOINT_PERIOD": 500,
    }
    model = {"DEVICE": "auto", "META_ARCHITECTURE": "SiamRPN", "WEIGHTS": "timm/resnet18.tv_in1k"}
    cfg = CfgNode({"SEED": 0, "MODEL": model, "DATALOADER": {"NUM_WORKERS": 0}, "SOLVER": solver})
    add_siamol_config(cfg)
    return cfg


def default_config() -> CfgNode:
    """Detectron2's defaults, with ours on top: a frozen ImageNet ResNet-18 up to res4."""
    from detectron2.config import get_cfg

    from twin_det.runtime.imagenet import PIXEL_MEAN, PIXEL_STD

    cfg = merge_stored(get_cfg(), plain(tracking_config()))
    cfg.SOLVER.AMP.ENABLED = True
    for key in _UNREAD_SOLVER_KEYS:  # setting one is then an error, and not ignored
        cfg.SOLVER.pop(key, None)
    cfg.INPUT.FORMAT = "RGB"
    cfg.MODEL.PIXEL_MEAN = list(PIXEL_MEAN)
    cfg.MODEL.PIXEL_STD = list(PIXEL_STD)
    cfg.MODEL.BACKBONE.FREEZE_AT = 5
    cfg.MODEL.RESNETS.DEPTH = 18
    cfg.MODEL.RESNETS.RES2_OUT_CHANNELS = 64
    cfg.MODEL.RESNETS.STRIDE_IN_1X1 = False
    cfg.MODEL.RESNETS.OUT_FEATURES = ["res2", "res3", "res4"]
    return cfg


def plain(cfg: CfgNode) -> dict[str, Any]:
    return {key: plain(value) if isinstance(value, dict) else value for key, value in cfg.items()}


def add_siamol_config(cfg: CfgNode) -> None:
    """Add the tracker's keys to a Detectron2 config."""
    net = cfg.MODEL.SIAMESE = type(cfg)()
    # Backbone outputs that the template is matched on.
    net.IN_FEATURES = ["res2", "res3", "res4"]
    # Backbone outputs that the online classifier learns on.
    net.ONLINE_FEATURES = ["res4"]
    # Pixels between the cells of the score map.
    net.STRIDE = 8
    # Channels into which the backbone outputs are merged. 0 takes a single output as it is.
    net.NECK_CHANNELS = 96
    # "PixelHead" compares each template cell with each search cell; "UpChannelHead" is the paper's.
    net.HEAD = "PixelHead"
    # Width of the head.
    net.HEAD_CHANNELS = 64
    # Cells along each side of the template.
    net.TEMPLATE_CELLS = 8
    # Width and height of each anchor, in crop pixels. Empty: one anchor with the target's last shape.
    net.ANCHORS = []
    # Crop pixels across the target and its context.
    net.TEMPLATE_SIZE = 112
    # Context around the target, as a share of its width plus its height.
    net.CONTEXT = 0.5
    # How far crops are stretched to make the target square: 0 not at all (the paper), 1 fully.
    net.STRETCH = 0.5

    cfg.MODEL.ALEXNET = type(cfg)()
    # Multiplies the channels of `build_alexnet_backbone`. DaSiamRPN's BIG model has 2.
    cfg.MODEL.ALEXNET.WIDTH = 2

    cfg.SIAMOL = type(cfg)()
    # On the CPU: "int8" (OpenVINO, if the weights file has a graph for SEARCH.SIZE), "float" or "torch".
    cfg.SIAMOL.RUNTIME = "int8"
    _add_search(cfg.SIAMOL)
    _add_carrying(cfg.SIAMOL)
    _add_learning(cfg.SIAMOL)
    _add_occlusion(cfg.SIAMOL)
    _add_auto(cfg.SIAMOL)
    _add_training(cfg.SIAMOL)


def _add_search(cfg: CfgNode) -> None:
    search = cfg.SEARCH = type(cfg)()
    # Side of the search crop, in pixels.
    search.SIZE = 224
    # Weight of the cosine window, which prefers proposals near the expected place.
    search.WINDOW = 0.3
    # How much a change of size or shape lowers a proposal's rank.
    search.SIZE_PENALTY = 0.08
    # How fast the size follows a proposal with a score of 1.
    search.SIZE_RATE = 0.4
    # Average the best proposal with those that overlap it.
    search.VOTE = True
    # Measure the network's error against the first box, and take it off later boxes.
    search.CALIBRATE = True
    # Past positions that the course is fitted to. With 1 there is no motion model, as in the paper.
    search.MOTION_FRAMES = 30


def _add_carrying(cfg: CfgNode) -> None:
    carry = cfg.CARRY = type(cfg)()
    # Most frames in a row on which correlation stands in for the network. The paper has none.
    carry.FRAMES = 3


def _add_learning(cfg: CfgNode) -> None:
    online = cfg.ONLINE = type(cfg)()
    # The paper's lambda: the online classifier's share of the fused score. 0 turns the classifier off.
    online.WEIGHT = 0.6
    # Stretch the classifier's map to 0..1 before the fusion, as the authors' code does.
    online.RESCALE = False
    # Channels after the compression.
    online.CHANNELS = 64
    # Spatial attention: "sigmoid" (DROL) or "softmax" (the paper). "none" drops both attentions.
    online.ATTENTION = "sigmoid"
    # Side of the filter, in cells of 16 crop pixels.
    online.FILTER_SIZE = 4
    # Changed crops of the first frame that it starts from, up to ATOM's 23. Each costs a run of the network.
    online.FIRST_CROPS = 5
    # Gauss-Newton steps on the first frame. ATOM takes 6.
    online.FIRST_STEPS = 3
    # Spread each later update of the filter over the next frames, so that none waits for all of it.
    online.SPREAD = True
    # Samples between updates of the filter. Each clear frame that the network sees gives one.
    online.PERIOD = 10
    # The same, while a distractor is near.
    online.DISTRACTED_PERIOD = 3
    # Samples kept, the first frame's included. ATOM keeps 250.
    online.MEMORY = 100
    # A target that is not steady and falls below this share of its usual score is learned as if distracted.
    online.SURPRISE = 0.75

    template = cfg.TEMPLATE = type(cfg)()
    # How the template follows the target: "updatenet", "linear" or "none".
    template.UPDATE = "updatenet"
    # Run the backbone on a crop around the new box, as the paper does, and not reuse the search's features.
    template.OWN_CROP = False
    # Clear views between updates. The paper updates on every frame.
    template.PERIOD = 5
    # The linear update's rate for each frame.
    template.RATE = 0.0102
    # How far each update moves the template towards UpdateNet's output. The paper goes all the way.
    template.UPDATENET_RATE = 0.1


def _add_occlusion(cfg: CfgNode) -> None:
    occlusion = cfg.OCCLUSION = type(cfg)()
    # "decline" judges the score against its usual level, "table" is the paper's, and "ignore" never hides.
    occlusion.RULE = "decline"
    # The online classifier's share of the score that is judged and reported; never above ONLINE.WEIGHT.
    occlusion.ONLINE_SHARE = 0.5
    # Decline: the target is hidden below this share of its usual score.
    occlusion.HIDE = 0.35
    # Decline: it is back above this share.
    occlusion.RECOVER = 0.45
    # Decline: with less than this share in view, the target is called occluded whatever its score.
    occlusion.IN_VIEW = 0.4
    # Table: the score above which the target is back. The paper's 0.93 belongs to the official network.
    occlusion.TABLE_HIGH = 0.6
    # Table: the drop in one frame that starts an occlusion.
    occlusion.TABLE_TOLERANCE = 0.02
    # A target is steady while it strays less from a line than this share of the root of its area.
    occlusion.STEADY = 0.1
    # This key and the next two are times, in frames of 1/25 s, whatever the source's rate.
    # How long a look-alike near a steady target is remembered. 0 follows none.
    occlusion.RIVAL_FRAMES = 15
    # How long a hidden target that is not steady is still followed by its best match.
    occlusion.GRACE_FRAMES = 10
    # How long a target is hidden before "occluded" becomes "lost".
    occlusion.LOST_FRAMES = 250
    # A hidden target that comes back with this IoU with its expected box needs no verification.
    occlusion.NEAR = 0.2

    redetection = cfg.REDETECTION = type(cfg)()
    # Sizes at which the whole frame is searched, over the target's last. Empty turns re-detection off.
    redetection.SCALES = [1.0, 0.6, 1.6]
    # Take out the camera's motion, refuse scenery, and look first at look-alikes and detected ships.
    redetection.SURROUNDINGS = True
    # The camera detector that suggests where a hidden ship is, and that --auto finds ships with: "camera" for
    # the shipped one, or a weights file. Empty: none.
    redetection.DETECTOR = "camera"
    # Windows that the search tries in a frame. With 1000 it covers the frame at once, as the paper does.
    redetection.WINDOWS = 1
    # Frames of 1/25 s between looks at the expected place, while nothing of the target shows there.
    redetection.LOOK_PERIOD = 4
    # The share of the usual score that a candidate needs.
    redetection.SCORE = 0.5
    # The likeness to earlier views that it needs, where the target's own is about 1.
    redetection.LIKENESS = 0.84
    # The same, for a candidate that lies on the target's course.
    redetection.ON_COURSE = 0.7
    # The same after a long hide, for a target that is not steady and a candidate that moves near its place.
    redetection.TURNED = 0.45
    # Frames in a row on which it must pass.
    redetection.SIGHTINGS = 3


def _add_auto(cfg: CfgNode) -> None:
    auto = cfg.AUTO = type(cfg)()
    # Seconds between runs of the detector. Fewer find ships sooner and cost more.
    auto.PERIOD = 0.3
    # Seconds for which a hidden ship keeps its id. Behind another ship it has six times as long.
    auto.PATIENCE = 20.0
    # The mean score that a thing which does not move needs for an id, as a multiple of the detector's
    # threshold. More leaves out moored ships with the houses; at 100 only what moves is tracked.
    auto.STILL_SCORE = 1.5


def _add_training(cfg: CfgNode) -> None:
    train = cfg.TRAIN = type(cfg)()
    # How often each of DATASETS.TRAIN is drawn from. Empty: in proportion to the root of its size.
    train.DATASET_WEIGHTS = []
    # Side of the training crops, in pixels.
    train.CROP_SIZE = 176
    # Largest shift of the target from the crop's centre, in crop pixels.
    train.SHIFT = 48
    # Standard deviation of the logarithm of the target's size in the crop.
    train.SCALE_JITTER = 0.15
    # Share of pairs that show two different objects of one class.
    train.NEGATIVE_PAIRS = 0.15
    # Share of targets that are an arbitrary patch of the picture and not a labelled object.
    train.PATCH_TARGETS = 0.15
    # Share of outlined objects that are cut out and pasted on other pictures.
    train.PASTED_TARGETS = 0.55
    # Share of pairs in which something is pasted in front of the target.
    train.OCCLUDED_PAIRS = 0.6
    # Train with SiamRPN's cross-entropy and smooth L1, in place of the focal and GIoU losses.
    train.PLAIN_LOSSES = False
    # Most frames between the two views of a pair from a sequence.
    train.FRAME_GAP = 100
    # Decoded pictures that each loader keeps in memory.
    train.CACHED_IMAGES = 1000
    # On the CPU run a frozen backbone in int8. With SOLVER.AMP, also train in bfloat16 where that is faster.
    train.LOW_PRECISION = True
    # Pairs on which int8 networks are calibrated. With 0, the weights file gets no int8 graph.
    train.CALIBRATION_PAIRS = 64
    # UpdateNet: clips to learn from.
    train.CLIPS = 250
    # UpdateNet: template updates in each clip.
    train.CLIP_LENGTH = 20
    # UpdateNet: the correlation between the looks of a still in neighbouring views of a clip.
    train.CLIP_MEMORY = 0.9
    # UpdateNet: the first stage learns on linear updates, and each later one on the stage before.
    train.STAGES = 3
