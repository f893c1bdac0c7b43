"""Weights files: safetensors, with the config and a format version in the metadata."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from safetensors import SafetensorError, safe_open

from ..files.errors import InputError, blame
from ..files.outputs import atomic_output

if TYPE_CHECKING:
    from torch import Tensor, nn

FORMAT_VERSION = 2  # 1 had no hulls, context stage or wide range, and opens as it is
_TRAINING = "training_state/"
_GRAPH = "openvino/"


class Graph(NamedTuple):
    """A network in OpenVINO's format. A weights file may carry some, so that users need not compile them."""

    xml: bytes
    constants: bytes


@dataclass
class Weights:
    state: dict[str, "Tensor"]
    config: dict[str, Any]
    training: dict[str, Any]  # the optimizer and the like; empty unless the file is a training checkpoint


def save_weights(
    path: Path,
    state: Mapping[str, "Tensor"],
    config: Mapping[str, Any],
    kind: str,
    *,
    half: bool = False,
    training: Mapping[str, Any] | None = None,
    graphs: Mapping[str, Graph] | None = None,
) -> None:
    """Write a weights file. `kind` names the network; `half` stores its kernels as float16."""
    import torch
    from safetensors.torch import save

    tensors = {name: value.half() if half and value.dim() > 1 else value for name, value in state.items()}
    metadata = {"kind": kind, "format_version": str(FORMAT_VERSION), "config": json.dumps(config)}
    if training:
        metadata["training"] = json.dumps(_pack(training, tensors))
    for name, graph in (graphs or {}).items():
        for part, data in graph._asdict().items():
            tensors[f"{_GRAPH}{name}/{part}"] = torch.frombuffer(
                bytearray(zlib.compress(data)), dtype=torch.uint8
            )
    tensors = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    with atomic_output(path) as scratch:
        scratch.write_bytes(save(tensors, metadata))


def read_config(path: Path | str, kind: str) -> dict[str, Any]:
    """The config stored in a weights file. This does not import torch."""
    with blame(path, "not a safetensors weights file", SafetensorError), safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        if metadata.get("kind") != kind:
            raise InputError(f"{path}: holds {metadata.get('kind', 'foreign')} weights, not {kind} weights")
        if int(metadata.get("format_version", 0)) > FORMAT_VERSION:
            raise InputError(f"{path}: was written by a newer release; upgrade to open it")
        return dict(json.loads(metadata.get("config", "")))


def read_graph(path: Path | str, name: str) -> Graph | None:
    """The named graph of a weights file, if it has one. This does not import torch."""
    keys = [f"{_GRAPH}{name}/{part}" for part in Graph._fields]
    with blame(path, "a damaged weights file", SafetensorError, zlib.error), safe_open(path, "numpy") as file:
        if keys[0] not in file.offset_keys():
            return None
        return Graph(*(zlib.decompress(file.get_tensor(key)) for key in keys))


def load_weights(path: Path | str, kind: str) -> Weights:
    config = read_config(path, kind)
    with safe_open(path, "pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        training = _unpack(json.loads(file.metadata().get("training", '{"dict": []}')), tensors)
    return Weights(
        {k: v for k, v in tensors.items() if not k.startswith((_TRAINING, _GRAPH))}, config, training
    )


def load_state(model: "nn.Module", state: Mapping[str, "Tensor"]) -> None:
    """A strict `load_state_dict`, but for the batch counters, which only some Detectron2 versions have."""
    counters = {name: value for name, value in model.state_dict().items() if is_counter(name)}
    model.load_state_dict({name: value for name, value in state.items() if not is_counter(name)} | counters)


def is_counter(name: str) -> bool:
    return name.endswith("num_batches_tracked")


def _pack(value: Any, tensors: dict[str, "Tensor"]) -> Any:
    """Nested state as JSON, with its tensors moved into `tensors` and its integer keys kept."""
    from torch import Tensor

    if isinstance(value, Tensor):
        name = f"{_TRAINING}{len(tensors)}"
        tensors[name] = value
        return {"tensor": name}
    if isinstance(value, Mapping):
        return {"dict": [[key, _pack(item, tensors)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [_pack(item, tensors) for item in value]
    return value


def _unpack(value: Any, tensors: dict[str, "Tensor"]) -> Any:
    if isinstance(value, list):
        return [_unpack(item, tensors) for item in value]
    if not isinstance(value, dict):
        return value
    if "tensor" in value:
        return tensors[value["tensor"]]
    return {key: _unpack(item, tensors) for key, item in value["dict"]}
