"""Every setting of the tracker and of its training. `configs/siamol/paper.yaml` undoes the departures."""

from operator import attrgetter

from detectron2.config import CfgNode, get_cfg

from twin_det.files.errors import InputError
from twin_det.runtime.imagenet import PIXEL_MEAN, PIXEL_STD

_CHOICES = {
    "RUNTIME": ("int8", "float", "torch"),
    "ONLINE.ATTENTION": ("sigmoid", "softmax", "none"),
    "TEMPLATE.UPDATE": ("updatenet", "linear", "none"),
    "OCCLUSION.RULE": ("decline", "table", "ignore"),
}
_RANGES = {
    (0, 1): "SEARCH.WINDOW SEARCH.SIZE_RATE ONLINE.WEIGHT ONLINE.FIRST_SHARE TEMPLATE.RATE OCCLUSION.RATE",
    (0.0001, 0.4): "ONLINE.RATE",
    (1, 10_000): "SEARCH.MOTION_FRAMES ONLINE.MEMORY TEMPLATE.PERIOD TRAIN.FRAME_GAP TRAIN.STAGES",
    (1, 16): "ONLINE.FILTER_SIZE",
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


def default_config() -> CfgNode:
    """Detectron2's defaults, with ours on top: a frozen ImageNet ResNet-18 up to res4."""
    cfg = get_cfg()
    add_siamol_config(cfg)
    cfg.SEED = 0
    cfg.INPUT.FORMAT = "RGB"
    cfg.MODEL.DEVICE = "auto"
    cfg.MODEL.META_ARCHITECTURE = "SiamRPN"
    cfg.MODEL.WEIGHTS = "timm/resnet18.tv_in1k"
    cfg.MODEL.PIXEL_MEAN = list(PIXEL_MEAN)
    cfg.MODEL.PIXEL_STD = list(PIXEL_STD)
    cfg.MODEL.BACKBONE.FREEZE_AT = 5
    cfg.MODEL.RESNETS.DEPTH = 18
    cfg.MODEL.RESNETS.RES2_OUT_CHANNELS = 64
    cfg.MODEL.RESNETS.STRIDE_IN_1X1 = False
    cfg.MODEL.RESNETS.OUT_FEATURES = ["res2", "res3", "res4"]
    cfg.DATALOADER.NUM_WORKERS = 0
    cfg.SOLVER.IMS_PER_BATCH = 8
    cfg.SOLVER.BASE_LR = 0.002
    cfg.SOLVER.WEIGHT_DECAY = 0.05
    cfg.SOLVER.LR_SCHEDULER_NAME = "WarmupCosineLR"
    cfg.SOLVER.WARMUP_ITERS = 100
    cfg.SOLVER.MAX_ITER = 10000
    cfg.SOLVER.CHECKPOINT_PERIOD = 500
    return cfg


def add_siamol_config(cfg: CfgNode) -> None:
    """Add the tracker's keys to a Detectron2 config."""
    net = cfg.MODEL.SIAMESE = CfgNode()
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

    cfg.MODEL.ALEXNET = CfgNode()
    # Multiplies the channels of `build_alexnet_backbone`. DaSiamRPN's BIG model has 2.
    cfg.MODEL.ALEXNET.WIDTH = 2

    cfg.SIAMOL = CfgNode()
    cfg.SIAMOL.RUNTIME = "int8"
    search = cfg.SIAMOL.SEARCH = CfgNode()
    search.SIZE = 224
    search.WINDOW = 0.3
    search.SIZE_PENALTY = 0.08
    search.SIZE_RATE = 0.4
    search.PART_RATE = 0.05
    search.VOTE = True
    search.MOTION_FRAMES = 30
    online = cfg.SIAMOL.ONLINE = CfgNode()
    online.WEIGHT = 0.6
    online.RESCALE = False
    online.CHANNELS = 64
    online.ATTENTION = "sigmoid"
    online.FILTER_SIZE = 4
    online.COMPRESSION_DECAY = 1e-4
    online.FILTER_DECAY = 0.1
    online.LABEL_SIGMA = 0.25
    online.FIRST_STEPS = 6
    online.FIRST_CG_STEPS = 10
    online.CG_STEPS = 5
    online.PERIOD = 10
    online.DISTRACTED_PERIOD = 3
    online.MEMORY = 100
    online.RATE = 0.01
    online.FIRST_SHARE = 0.25
    online.DISTRACTOR = 0.5
    online.UNCERTAIN = 0.8
    template = cfg.SIAMOL.TEMPLATE = CfgNode()
    template.UPDATE = "linear"
    template.PERIOD = 5
    template.RATE = 0.0102
    template.UPDATENET_SHARE = 1.0
    occlusion = cfg.SIAMOL.OCCLUSION = CfgNode()
    occlusion.RULE = "decline"
    occlusion.ONLINE_SHARE = 0.5
    occlusion.HIDE = 0.35
    occlusion.RECOVER = 0.5
    occlusion.LEARN = 0.6
    occlusion.RATE = 0.02
    occlusion.WHOLE = 0.8
    occlusion.NEAR = 0.2
    occlusion.RIVAL_FRAMES = 15
    occlusion.LOST_AFTER = 100
    occlusion.TABLE_HIGH = 0.93
    occlusion.TABLE_TOLERANCE = 0.02
    redetection = cfg.SIAMOL.REDETECTION = CfgNode()
    redetection.SCALES = [1.0, 0.6, 1.6]
    redetection.LIKENESS = 0.6
    redetection.NMS = 0.3
    redetection.THRESHOLD = 0.65
    redetection.SIGHTINGS = 3
    train = cfg.SIAMOL.TRAIN = CfgNode()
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
    # Most frames between the two views of a pair from a sequence.
    train.FRAME_GAP = 100
    # Decoded pictures that each loader keeps in memory.
    train.CACHED_IMAGES = 1000
    # Train in bfloat16 where the device is fast at it, and on the CPU run a frozen backbone in int8.
    train.LOW_PRECISION = True
    # Pairs on which int8 networks are calibrated. With 0, the weights file gets no int8 graph.
    train.CALIBRATION_PAIRS = 64
    # UpdateNet: clips to learn from, and their length in template updates.
    train.CLIPS = 400
    train.CLIP_LENGTH = 20
    # UpdateNet: the correlation between the looks of a still in neighbouring views of a clip.
    train.CLIP_MEMORY = 0.9
    # UpdateNet: the first stage learns on linear updates, and each later one on the stage before.
    train.STAGES = 3
