"""The networks that are trained offline. Importing this registers them with Detectron2."""

from .alexnet import AlexNet
from .siamese_rpn import SiamRPN
from .updatenet import UpdateNet

__all__ = ["AlexNet", "SiamRPN", "UpdateNet"]
