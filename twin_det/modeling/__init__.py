"""The networks and their losses. Importing this registers them with Detectron2."""

from .backbone import build_lite_resnet_fpn_backbone
from .foveabox import TwinFoveaBox
from .head import TwinHead
from .losses import cml_loss, rrc_loss
from .pisa import TwinPISA
from .retinanet import TwinRetinaNet

__all__ = [
    "TwinFoveaBox",
    "TwinHead",
    "TwinPISA",
    "TwinRetinaNet",
    "build_lite_resnet_fpn_backbone",
    "cml_loss",
    "rrc_loss",
]
