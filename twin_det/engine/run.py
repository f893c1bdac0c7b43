"""One run of `train_net.py`: settle the config, then train or evaluate."""

import json
import logging
import os
import secrets
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog
from detectron2.engine import default_setup
from detectron2.utils import comm

from ..config import load_config
from ..data.datasets import load_training_set
from ..data.loader import calibration_images
from ..data.mining import with_mistakes
from ..deploy import add_int8_graph
from ..files.errors import InputError, blame
from ..files.labels.records import Record
from ..files.outputs import check_outputs, write_text
from ..runtime.checkpoint import SafeCheckpointer
from ..runtime.device import device_name
from ..runtime.imagenet import is_hub_name
from ..runtime.training import advice_on_divergence, refuse_earlier_run
from ..runtime.weights import read_config
from ..weights import KIND
from .evaluation import evaluate, evaluation_records
from .layouts import is_ours, keep_layout, set_new_layout
from .schedule import set_schedule
from .scouting import add_scout, check_scout
from .trainer import Trainer

logger = logging.getLogger("detectron2.twin_det")


def run(args: Namespace) -> dict[str, Any]:
    """Returns the COCO metrics of each of `DATASETS.TEST`."""
    cfg = load_config(args.config_file, args.opts or [])
    cfg.MODEL.DEVICE = device_name(cfg.MODEL.DEVICE)
    if not _last_checkpoint(cfg):  # a run's own files may be read and written again
        folder = Path(cfg.OUTPUT_DIR)
        checkpoints = () if args.eval_only else folder.glob("model_*.safetensors")
        check_outputs([folder / "config.yaml", *checkpoints], [args.config_file, cfg.MODEL.WEIGHTS])
    results = _evaluate_only(cfg, args) if args.eval_only else _train(cfg, args)
    if comm.is_main_process() and results:
        plain = json.loads(json.dumps(results), parse_constant=lambda nan: None)  # JSON has no NaN
        write_text(Path(cfg.OUTPUT_DIR, "inference", "results.json"), json.dumps(plain, indent=1))
    return results


def _train(cfg: CfgNode, args: Namespace) -> dict[str, Any]:
    if not args.resume:
        refuse_earlier_run(Path(cfg.OUTPUT_DIR))
    if last := _last_checkpoint(cfg):
        stored = read_config(last, KIND)
        keep_layout(cfg, stored)
        if (optimizer := stored["SOLVER"]["OPTIMIZER"]).lower() != cfg.SOLVER.OPTIMIZER.lower():
            raise InputError(
                f"{last}: was trained with {optimizer}; to change SOLVER.OPTIMIZER, start a new run with "
                "this file as MODEL.WEIGHTS"
            )
    labels = load_training_set(cfg.DATASETS.TRAIN)
    if not last:
        set_new_layout(cfg, labels.records)
    _set_classes(cfg, labels.classes)
    set_schedule(cfg, len(labels.records))
    if cfg.SEED < 0:
        cfg.SEED = stored["SEED"] if last else comm.all_gather(secrets.randbits(31))[0]
    if cfg.MODEL.DEVICE == "cpu":
        # Loader processes would only take cores from the network.
        cfg.DATALOADER.NUM_WORKERS = min(cfg.DATALOADER.NUM_WORKERS, (os.cpu_count() or 1) // 8)
    _check_test_sets(cfg, labels.records)
    check_scout(cfg)
    _setup(cfg, args)

    records = labels.records
    if cfg.INPUT.SAR.ON_MISTAKE and is_ours(cfg.MODEL.WEIGHTS):
        logger.info(f"Looking for the mistakes of {cfg.MODEL.WEIGHTS}")
        records = with_mistakes(records, cfg.MODEL.WEIGHTS)
    with blame(args.config_file, "cannot build this model", KeyError, AssertionError):
        trainer = Trainer(cfg, records)
    trainer.resume_or_load(args.resume)
    with advice_on_divergence(trainer):
        trainer.train()
    if comm.is_main_process() and cfg.TEST.INT8_EXAMPLES and (last := _last_checkpoint(cfg)):
        logger.info(f"Adding an int8 graph to {last}")
        add_int8_graph(last, cfg, calibration_images(cfg, labels.records, cfg.TEST.INT8_EXAMPLES))
        if cfg.TEST.SCOUT_STEPS:
            logger.info(f"Teaching a scout for {last}")
            add_scout(last, cfg, records)
    return trainer.results


def _evaluate_only(cfg: CfgNode, args: Namespace) -> dict[str, Any]:
    """Evaluates the weights named on the command line or in the config, or else the run's last checkpoint."""
    weights = cfg.MODEL.WEIGHTS
    backbone_only = not weights or is_hub_name(weights) or "ImageNetPretrained" in weights
    if backbone_only or args.resume:
        weights = _last_checkpoint(cfg)
        if not weights:
            raise InputError(f"{cfg.OUTPUT_DIR}: holds no checkpoint; train first, or add MODEL.WEIGHTS FILE")
    if is_ours(weights):
        stored = read_config(weights, KIND)
        _set_classes(cfg, stored["MODEL"]["CLASS_NAMES"])
        keep_layout(cfg, stored)
    if both := [name for name in cfg.DATASETS.TEST if name in cfg.DATASETS.TRAIN]:
        _check_test_sets(cfg, load_training_set(both).records)
    _setup(cfg, args)

    model = Trainer.build_model(cfg)
    SafeCheckpointer(model, "", cfg, KIND).load_whole(str(weights))
    return evaluate(cfg, model)


def _last_checkpoint(cfg: CfgNode) -> Path | None:
    tag = Path(cfg.OUTPUT_DIR, "last_checkpoint")
    return tag.with_name(tag.read_text().strip()) if tag.exists() else None


def _set_classes(cfg: CfgNode, classes: list[str]) -> None:
    cfg.MODEL.CLASS_NAMES, cfg.MODEL.RETINANET.NUM_CLASSES = classes, len(classes)


def _check_test_sets(cfg: CfgNode, training: list[Record]) -> None:
    """Fails now, and not when training ends. A dataset with no split would be scored on what it taught."""
    seen = {os.path.abspath(record["file_name"]) for record in training}
    for name in cfg.DATASETS.TEST:
        files = [os.path.abspath(record["file_name"]) for record in evaluation_records(cfg, name)]
        if name not in DatasetCatalog and (both := len(seen.intersection(files))):
            raise InputError(
                f"{name}: {both} of its {len(files)} test images are training images too; give it a "
                "validation split (a val folder, or a val list), or set DATASETS.TEST '[]'"
            )


def _setup(cfg: CfgNode, args: Namespace) -> None:
    warnings.filterwarnings("ignore", "torch.meshgrid")  # from Detectron2's anchor generator
    cfg.freeze()
    if comm.is_main_process():  # a full disk stops the run here, before Detectron2 empties this file
        write_text(Path(cfg.OUTPUT_DIR, "config.yaml"), cfg.dump())
    default_setup(cfg, args)
