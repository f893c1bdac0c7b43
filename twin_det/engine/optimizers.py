"""The optimizers that `SOLVER.OPTIMIZER` names."""

from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.solver import build_optimizer as build_sgd
from detectron2.solver import get_default_optimizer_params
from detectron2.solver.build import maybe_add_gradient_clipping
from torch import nn
from torch.optim import Optimizer

from ..files.errors import InputError


def build_optimizer(cfg: CfgNode, model: nn.Module) -> Optimizer:
    solver, name = cfg.SOLVER, cfg.SOLVER.OPTIMIZER.lower()
    if name == "sgd":
        return build_sgd(cfg, model)
    groups = get_default_optimizer_params(model, solver.BASE_LR, weight_decay_norm=solver.WEIGHT_DECAY_NORM)
    common = {"params": groups, "lr": solver.BASE_LR, "weight_decay": solver.WEIGHT_DECAY}
    if name == "adamw":
        return maybe_add_gradient_clipping(cfg, torch.optim.AdamW)(**common, fused=True)
    if name != "muon":
        raise InputError(f"SOLVER.OPTIMIZER is {solver.OPTIMIZER!r}; expected SGD, AdamW or Muon")
    from .muon import Muon

    return maybe_add_gradient_clipping(cfg, Muon)(**common)


def load_optimizer_state(optimizer: Optimizer, stored: dict[str, Any]) -> None:
    optimizer.load_state_dict(stored)
    for parameter, moments in optimizer.state.items():
        # Files hold tensors row by row, and a fused optimizer assumes the parameter's own layout.
        for name, value in moments.items():
            if torch.is_tensor(value) and value.shape == parameter.shape:
                moments[name] = torch.empty_like(parameter).copy_(value)
