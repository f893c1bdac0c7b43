"""The shipped detector, and the names used inside a detector's weights file."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("twin_lite_ssdd.safetensors")
KIND = "twin_det"
GRAPH = "dense_int8"
