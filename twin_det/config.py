"""The detector's config keys."""

from collections.abc import Sequence
from pathlib import Path

from detectron2.config import CfgNode, get_cfg

# These register the datasets, architectures and `timm/...` weights that a config can name.
from . import data, modeling  # noqa: F401
from .files.config import merge_config
from .runtime import imagenet  # noqa: F401
from .runtime.device import device_name


def add_twin_config(cfg: CfgNode) -> None:
    """Add the detector's keys to a Detectron2 config. The defaults are the paper's."""
    # Filled in from the training labels, as is MODEL.RETINANET.NUM_CLASSES.
    cfg.MODEL.CLASS_NAMES = ["ship"]

    # How the head's towers start. "normal": RetinaNet's, which passes on 1% of the features' size, so that
    # SGD learns nothing for hundreds of steps. "kaiming": each layer keeps the size of its input.
    cfg.MODEL.RETINANET.TOWER_INIT = "normal"

    # The lite backbone's coarsest level comes from a narrow ResNet stage of this many channels, which also
    # tells the finer levels what lies around them. With 0 it comes from one convolution.
    cfg.MODEL.FPN.CONTEXT_CHANNELS = 0
    # For each block of the lite backbone's ResNet, the channels between its two convolutions. A run that
    # starts from a wider weights file first fits the narrow blocks to it. Empty: as MODEL.WEIGHTS has them.
    cfg.MODEL.RESNETS.MIDDLE_CHANNELS = []

    twin = cfg.MODEL.TWIN = CfgNode()
    # 1 gives the same model with a single head and neither twin loss, to compare with.
    twin.BRANCHES = 2
    # What inference takes its scores and its boxes from: "mean", "first" or "second".
    twin.SCORES_FROM = "mean"
    twin.BOXES_FROM = "mean"
    # Weights of each branch's own classification and box losses.
    twin.CLS_WEIGHT = 1.0
    twin.BOX_WEIGHT = 1.0
    # Weight of each branch's loss on a hull's length, width and axis, which it learns from the labels that
    # have outlines. It needs the aligned assignment. With 0, or with no outlines, a ship is
    # measured by its bright pixels.
    twin.HULL_WEIGHT = 0.0
    # Which anchors learn a ship. "iou": RetinaNet's overlap thresholds, with a score target of 1.
    # "aligned": the TOP_K that already predict it best, with their IoU as the score target (as in TOOD).
    twin.ASSIGNMENT = "iou"
    twin.TOP_K = 10
    # Pixels that the aligned assignment adds around both boxes before their IoU. Without them, a label's
    # error of a pixel or two teaches a low score for every small boat.
    twin.SLACK = 0.0
    # After NMS, a box becomes the mean of the anchors' boxes whose IoU with it is above this. 0 turns it off.
    twin.VOTE_OVERLAP = 0.0

    # Regression reverse convergence loss. A weight of 0 turns it off.
    twin.RRC = CfgNode()
    twin.RRC.WEIGHT = 1.0
    # The reverse term is the cosine of the whole "box" (the paper's Eq. 2) or of its "centre" (its prose).
    twin.RRC.COSINE = "box"
    # The convergence term: "l1" (the paper's best), a mean over the offsets, or "l2" (its Eq. 2), Euclidean.
    twin.RRC.DISTANCE = "l1"
    # Residuals shorter than this count as this long in the cosine, which bounds its gradient by 1 / EPS.
    twin.RRC.EPS = 0.01
    # The step from which it counts.
    twin.RRC.START_ITER = 0

    # Classification mutual learning loss. A weight of 0 turns it off.
    twin.CML = CfgNode()
    twin.CML.WEIGHT = 1.0
    # A score's error: "l1" (the paper's best) or "l2" (its Eq. 5, the squared error).
    twin.CML.DISTANCE = "l1"
    # A branch pays where its error plus this margin exceeds the other's.
    twin.CML.MARGIN = 0.0

    # TwinFoveaBox: a ship is learned by the cells in this share of its box, around its centre.
    cfg.MODEL.FOVEA = CfgNode()
    cfg.MODEL.FOVEA.SIGMA = 0.4

    # TwinPISA: a positive's weight is (BIAS + (1 - BIAS) × v) ^ POWER, where v is its rank by IoU for the
    # classification loss (ISR), and its score for the extra box loss (CARL).
    pisa = cfg.MODEL.PISA = CfgNode()
    pisa.ISR_POWER, pisa.ISR_BIAS = 2.0, 0.0
    pisa.CARL_POWER, pisa.CARL_BIAS = 1.0, 0.2

    # What took the images: "radar" or "camera". Training reads INPUT.SAR or INPUT.CAMERA accordingly.
    cfg.INPUT.SENSOR = "radar"

    camera = cfg.INPUT.CAMERA = CfgNode()
    # Detection looks at a picture with its long side at each of these sizes, for large ships and small ones.
    camera.LOOKS = (416, 640, 1536)
    # Width and height of the training mosaics. No ship that is learned is longer than their width.
    camera.CROP = (448, 256)
    # Ships with outlines that are set on the water of other frames, in a mosaic on average.
    camera.PASTED_SHIPS = 5.0
    # Draw wakes, breakers, glitter and birds, which are not labelled.
    camera.DISTRACTORS = True

    sar = cfg.INPUT.SAR = CfgNode()
    # The images are radar, so an 8-bit picture in decibels or stretched for the eye is brought back to
    # amplitude on a dark sea, in training and detection alike. Rasters always are.
    sar.CALIBRATE_PICTURES = False
    # A raster's greys run to 50 dB above its sea, in a logarithm from 12 dB up. False: they stop at 20 dB.
    sar.WIDE_RANGE = False
    # Side of the square training crops, which are cut at the scale that INPUT.MIN_SIZE_TEST gives. With 0,
    # whole images are resized by INPUT.MIN_SIZE_TRAIN instead.
    sar.CROP_SIZE = 0
    # Share of crops that are a mosaic, and the numbers of pieces that one may have along a side.
    sar.MOSAIC = 0.0
    sar.MOSAIC_ACROSS = (2,)
    # Share of steps whose crops come as separate 96 px windows, like those that screening cuts from a scene.
    sar.WINDOWS = 0.0
    # Share of pieces placed on a false alarm or a miss of MODEL.WEIGHTS, which is run on the data first.
    sar.ON_MISTAKE = 0.0
    # Share of the other pieces that are placed on a ship; the rest fall anywhere.
    sar.ON_SHIP = 0.75
    # Share of pieces taken from the most cluttered of four images, which shows harbours more often.
    sar.PREFER_CLUTTER = 0.0
    # Standard deviation of the logarithm of a piece's zoom.
    sar.SCALE_JITTER = 0.0
    # Share of pieces that keep their own pixels: no zoom, and no resampling to soften the speckle.
    sar.UNSCALED = 0.0
    # Ships of other images that are tried for a place on each crop's empty water, near a shore if it has one.
    sar.PASTED_SHIPS = 0
    # Use all 8 flips and quarter turns, since radar images have no "up". False: INPUT.RANDOM_FLIP.
    sar.DIHEDRAL = False
    # Shares of images that get a random gain and gamma; extra speckle; coarser resolution; side lobes.
    sar.GAIN = 0.0
    sar.SPECKLE = 0.0
    sar.BLUR = 0.0
    sar.SIDE_LOBES = 0.0
    # Shares that are stretched until their speckle is clipped, and that are put on a raster's wide range.
    sar.STRETCH = 0.0
    sar.AS_RASTER = 0.0
    # The most ship lengths over which a side lobe fades to half.
    sar.SIDE_LOBE_REACH = 0.45
    # How far right of and below its label a ship lies on average, in pixels. Flips and zooms keep this
    # offset, where they would otherwise turn it into noise.
    sar.LABEL_OFFSET = (0.0, 0.0)

    # For each of DATASETS.TRAIN, in its order: its share of the pieces, and its own LABEL_OFFSET. Where these
    # are empty, every image is shown as often, and has INPUT.SAR.LABEL_OFFSET.
    cfg.DATASETS.SHARES = ()
    cfg.DATASETS.LABEL_OFFSETS = ()

    # Gigabytes of decoded training images that each loader keeps in memory.
    cfg.DATALOADER.CACHE_GB = 2.0

    # "SGD", "AdamW" or "Muon".
    cfg.SOLVER.OPTIMIZER = "SGD"
    # Length of training in passes over the data, and the epochs at which the rate falls. They apply while
    # SOLVER.MAX_ITER and SOLVER.STEPS are -1 and empty, or are as in SOLVER.STOCK.
    cfg.SOLVER.EPOCHS = 0
    cfg.SOLVER.EPOCH_STEPS = ()
    # Those epochs as steps on the whole official dataset. Our configs give SOLVER.MAX_ITER and SOLVER.STEPS
    # these values for Detectron2's own trainer, which knows no epochs.
    cfg.SOLVER.STOCK = CfgNode({"MAX_ITER": -1, "STEPS": ()})
    # Decay of the running average of the weights, which is what is evaluated and kept. 0 turns it off.
    cfg.SOLVER.AVERAGE_DECAY = 0.0

    # The step from which batch norms keep their statistics, so that the rest of training sees the network
    # that detection runs. With -1 they never do.
    cfg.SOLVER.FIXED_NORMS_FROM = -1
    # Learn to give the features, scores and boxes of MODEL.WEIGHTS, and not the labels.
    cfg.SOLVER.IMITATE = False

    # The score from which `twin-det detect` and `ShipDetector` report a ship, unless told otherwise.
    cfg.TEST.THRESHOLD = 0.5
    # A twin model pads with black and gives a ship one class, as `twin-det detect` does. Exports set this.
    cfg.TEST.LIKE_DETECT = False
    # Training examples on which the final checkpoint's int8 graph is calibrated. With 0 it runs in float.
    cfg.TEST.INT8_EXAMPLES = 48
    # Steps in which a tiny scout then learns where the detector finds anything, so that detection can skip
    # the rest. It needs about 150,000 crops in all. With 0 there is none, and only empty sea is skipped.
    cfg.TEST.SCOUT_STEPS = 0

    # Detectron2's defaults that do not suit ships.
    cfg.MODEL.DEVICE = device_name()
    cfg.MODEL.RETINANET.NUM_CLASSES = 1
    cfg.DATALOADER.FILTER_EMPTY_ANNOTATIONS = False
    cfg.TEST.DETECTIONS_PER_IMAGE = 100_000


def load_config(file: Path | str | None = None, overrides: Sequence[str] = ()) -> CfgNode:
    """The defaults, then a YAML file, then KEY VALUE pairs."""
    cfg = get_cfg()
    add_twin_config(cfg)
    # Here and not in the ResNet configs, on which Detectron2's own trainer would then need CUDA.
    cfg.SOLVER.AMP.ENABLED = True
    return merge_config(cfg, file, overrides)
