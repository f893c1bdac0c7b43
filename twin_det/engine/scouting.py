"""Teaching a scout what a trained detector finds, on that detector's own training examples."""

from pathlib import Path

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.utils.comm import get_world_size

from ..data import build_train_loader
from ..deploy import graphs_of
from ..files.errors import InputError
from ..files.labels.records import Record
from ..modeling.scout import Scout, fit_scout
from ..runtime.compiled import to_graph
from ..runtime.device import fast_half_precision
from ..runtime.weights import load_weights, save_weights
from ..search.network import ShipNetwork
from ..search.scouting import CELL
from ..search.screening import STRIDE
from ..weights import KIND, SCOUT, is_camera

_SCORES = (0.05, 0.3)  # of a detection: from which its cells should pass at all, and fully
_LEAST_BATCH, _PASSES = 8, 24


def check_scout(cfg: CfgNode) -> None:
    side = cfg.INPUT.SAR.CROP_SIZE
    grey_crops = not is_camera(cfg) and cfg.INPUT.FORMAT == "L" and side and not side % STRIDE
    if cfg.TEST.SCOUT_STEPS and not (grey_crops and cfg.TEST.INT8_EXAMPLES):
        raise InputError(
            f"TEST.SCOUT_STEPS needs TEST.INT8_EXAMPLES, and grey radar crops in steps of {STRIDE} px"
        )


def add_scout(path: Path, cfg: CfgNode, records: list[Record]) -> None:
    """Rewrite a weights file that has an int8 graph, with a scout beside that."""
    scout, images = teach_scout(path, cfg, records)
    calibration = [(image[None],) for image in images[: cfg.TEST.INT8_EXAMPLES]]
    graphs = graphs_of(path) | {SCOUT: to_graph(scout, calibration[0], [(-1, 1, -1, -1)], calibration)}
    weights = load_weights(path, KIND)
    save_weights(path, weights.state, cfg, KIND, training=weights.training, graphs=graphs)


def teach_scout(path: Path, cfg: CfgNode, records: list[Record]) -> tuple[Scout, np.ndarray]:
    """The scout for those weights, and the crops that it learned from."""
    steps, batch, device = cfg.TEST.SCOUT_STEPS, max(cfg.SOLVER.IMS_PER_BATCH, _LEAST_BATCH), cfg.MODEL.DEVICE
    crops = cfg.clone()
    crops.defrost()
    crops.INPUT.SAR.WINDOWS, crops.SOLVER.MAX_ITER = 0.0, steps // _PASSES + 1
    crops.SOLVER.IMS_PER_BATCH = batch * get_world_size()  # this process takes its share of each
    network, images, cells = ShipNetwork(path, device, quantised=True, callers=1), [], []
    for examples in build_train_loader(crops, records):
        greys = [example["image"][0].numpy().copy() for example in examples]
        for grey, example, found in zip(greys, examples, network.find(greys, _SCORES[0]), strict=True):
            ships = example["instances"].gt_boxes.tensor.numpy()
            images.append(grey[None])
            cells.append(wanted_cells(len(grey), found["box"], found["score"], ships))
    pixels, wanted = (torch.from_numpy(np.array(part)) for part in (images, cells))
    half = cfg.SOLVER.AMP.ENABLED and fast_half_precision(torch.device(device)) == torch.bfloat16
    return fit_scout(pixels.to(device), wanted.to(device), steps, batch, half), pixels.numpy()


def wanted_cells(side: int, boxes: np.ndarray, scores: np.ndarray, ships: np.ndarray) -> np.ndarray:
    """The cells that the middle three quarters of a detection, or of a labelled ship, reach."""
    cells = np.zeros((side // CELL,) * 2, np.float32)
    shares = np.append(np.interp(scores, _SCORES, (0, 1)), np.ones(len(ships)))
    for box, share in zip(np.vstack([boxes, ships]), shares, strict=True):
        inset = np.outer((1, -1), box[2:] - box[:2]).ravel() / 8
        x1, y1, x2, y2 = ((box + inset) // CELL).clip(0).astype(int)
        cells[y1 : y2 + 1, x1 : x2 + 1] = cells[y1 : y2 + 1, x1 : x2 + 1].clip(share)
    return cells
