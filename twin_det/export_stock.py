"""A weights file as a checkpoint and a config for Detectron2's own tools."""

from pathlib import Path
from typing import Any

import torch
import yaml
from detectron2.config import CfgNode, get_cfg
from detectron2.modeling.backbone.resnet import BasicStem

from .config import add_twin_config
from .deploy import load_model
from .files.errors import InputError
from .files.outputs import atomic_output, check_output

_HEADING = "# Written by twin-det export. Call add_twin_config before merging it.\n"
_LUMA_OF_BGR = (0.114, 0.587, 0.299)


def export_stock(source: Path, checkpoint: Path) -> Path:
    """Returns the config's path. With it, `DefaultPredictor` gives the boxes of `twin-det detect`."""
    config = checkpoint.with_suffix(".yaml")
    check_output(config, [source])
    if config.exists() and not config.read_bytes().startswith(_HEADING.encode()):
        raise InputError(f"{config}: is not from an export, and would be replaced; choose another name")
    cfg, model = load_model(source)
    if cfg.INPUT.FORMAT == "L":  # DefaultPredictor takes colour only, so the first layer makes the grey
        [stem] = (module for module in model.modules() if isinstance(module, BasicStem))
        stem.conv1.weight.data = stem.conv1.weight.data * torch.tensor(_LUMA_OF_BGR).reshape(3, 1, 1)
        cfg.INPUT.FORMAT = "BGR"
        cfg.MODEL.PIXEL_MEAN, cfg.MODEL.PIXEL_STD = 3 * cfg.MODEL.PIXEL_MEAN, 3 * cfg.MODEL.PIXEL_STD
    cfg.MODEL.WEIGHTS = str(checkpoint.absolute())
    cfg.MODEL.RETINANET.SCORE_THRESH_TEST, cfg.TEST.LIKE_DETECT = cfg.TEST.THRESHOLD, True

    defaults = get_cfg()
    add_twin_config(defaults)
    cfg.MODEL.DEVICE, cfg.OUTPUT_DIR, cfg.SOLVER.AMP = (
        defaults.MODEL.DEVICE,
        defaults.OUTPUT_DIR,
        defaults.SOLVER.AMP,
    )
    text = yaml.safe_dump({"VERSION": cfg.VERSION} | _changes(cfg, defaults), default_flow_style=None)
    with atomic_output(config) as config_scratch, atomic_output(checkpoint) as scratch:
        with scratch.open("wb") as file:
            torch.save({"model": model.state_dict()}, file)
        config_scratch.write_text(_HEADING + text, encoding="utf-8")
    return config


def _changes(cfg: CfgNode, defaults: CfgNode) -> dict[str, Any]:
    """Only what differs from the defaults, since each version of Detectron2 refuses the others' new keys."""
    changes = {}
    for key in cfg.keys() & defaults.keys():
        if cfg[key] != defaults[key]:
            changes[key] = _changes(cfg[key], defaults[key]) if isinstance(cfg[key], dict) else cfg[key]
    return {key: value for key, value in changes.items() if value != {}}
