"""A Detectron2 checkpointer that writes safetensors atomically and runs no code from a file."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from detectron2.checkpoint import DetectionCheckpointer
from detectron2.modeling import ResNet
from torch import nn

from ..files.errors import InputError, blame
from ..files.outputs import write_text
from .imagenet import imagenet_resnet, is_hub_name
from .pickles import read_pkl, read_pth
from .weights import is_counter, load_state, load_weights, save_weights

# The training loop logs a traceback for any failure; one that is the user's to fix gets its own line instead.
logging.getLogger("detectron2.engine.train_loop").addFilter(
    lambda record: (
        not (record.exc_info and isinstance(record.exc_info[1], InputError | OSError | FloatingPointError))
    )
)


class SafeCheckpointer(DetectionCheckpointer):
    """Every checkpoint is also a weights file of the given `kind`, which loads by itself.

    It loads those files, `timm/...` ImageNet ResNets, and the arrays in Detectron2's `.pth` and `.pkl` files.
    """

    def __init__(
        self, model: nn.Module, save_dir: str, config: Mapping[str, Any], kind: str, **checkpointables: Any
    ) -> None:
        super().__init__(model, save_dir, **checkpointables)
        self.config = config
        self.kind = kind
        self._unfilled: list[str] = []

    def save(self, name: str, **extra: Any) -> None:
        if not self.save_dir or not self.save_to_disk:
            return
        path = Path(self.save_dir, f"{name}.safetensors")
        training = {key: item.state_dict() for key, item in self.checkpointables.items()} | extra
        self.logger.info(f"Saving checkpoint to {path}")
        save_weights(path, self.model.state_dict(), self.config, self.kind, training=training)
        write_text(path.with_name("last_checkpoint"), path.name)

    def load(self, path: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if is_hub_name(path):
            self._load_imagenet(path)
            return {}
        if "://" in path:
            with blame(path, "could not download these weights"):
                path = self.path_manager.get_local_path(path)
        if path and not Path(path).is_file():
            raise InputError(f"{path}: no such weights file")
        return dict(super().load(path, *args, **kwargs))

    def load_whole(self, path: str) -> None:
        """Load weights for inference, where a layer left at its random start would be a wrong result."""
        self.load(path, checkpointables=[])
        if self._unfilled:
            raise InputError(f"{path}: does not fit the configured model, at {self._unfilled[0]} for one")

    def _log_incompatible_keys(self, incompatible: Any) -> None:
        misshapen = [name for name, *_ in incompatible.incorrect_shapes]
        self._unfilled = [name for name in misshapen + incompatible.missing_keys if not is_counter(name)]
        super()._log_incompatible_keys(incompatible)

    def _load_imagenet(self, name: str) -> None:
        self.logger.info(f"Loading ImageNet weights {name}")
        state = imagenet_resnet(name)
        resnets = [module for module in self.model.modules() if isinstance(module, ResNet)]
        if not resnets:
            raise InputError(f"{name}: the model has no ResNet to load these weights into")
        for resnet in resnets:
            if resnet.stem.in_channels == 1:  # a grey image is the same in R, G and B
                state["stem.conv1.weight"] = state["stem.conv1.weight"].sum(1, keepdim=True)
            own, start = getattr(resnet, "own_stage", None), resnet.state_dict()
            known = [key for key in start if not is_counter(key) and key.partition(".")[0] != own]
            with blame(name, "does not fit the configured ResNet", KeyError, RuntimeError):
                load_state(resnet, start | {key: state[key] for key in known})

    def _load_file(self, filename: str) -> dict[str, Any]:
        suffix = Path(filename).suffix.lower()
        if suffix not in (".pkl", ".pth"):
            weights = load_weights(filename, self.kind)
            return {"model": weights.state, **weights.training}
        if suffix == ".pth":
            data = read_pth(filename)
            return {"model": data.get("model", data)}
        data = read_pkl(filename)
        if "model" in data and "__author__" in data:
            return dict(data)
        blobs = {k: v for k, v in data.get("blobs", data).items() if not k.endswith("_momentum")}
        return {"model": blobs, "__author__": "Caffe2", "matching_heuristics": True}
