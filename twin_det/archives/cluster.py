"""Many inputs, spread over a Ray cluster."""

import logging
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..detector import ShipDetector
from ..files.errors import InputError, blame
from ..rasters.products import Source
from .attempts import Outcome, attempt

_CORES = 2  # for each worker: one reads and screens while the other runs the network
_RETRIES = 2  # of an input whose worker died, after which the input is taken for the cause

_detectors: dict[str, ShipDetector] = {}  # in a worker, which serves one run


def on_cluster(address: str, settings: Mapping[str, Any], sources: Sequence[Source]) -> Iterator[Outcome]:
    """Each input's outcome, as it comes. Workers open the same paths, so they need the same file system."""
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs Ray: pip install ray") from error
    if address == "local":  # Ray would start a cluster, whose head asks cloud metadata servers where it is
        raise InputError("--ray joins a running cluster: start one with `ray start --head`, then give auto")
    with blame(address, "no Ray cluster answers there"):
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    try:
        cuda = str(settings["device"]).lower().startswith("cuda")
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = any(node.get("GPU") for node in nodes) and (cuda or not settings["device"])
        cores = min(_CORES, max(node.get("CPU", 0) for node in nodes)) or _CORES
        task = ray.remote(num_cpus=cores, num_gpus=int(gpus), max_calls=0, max_retries=_RETRIES)(_detect)
        waiting = deque(sources)
        running: dict[Any, Source] = {}
        while waiting or running:
            while waiting and len(running) <= ray.cluster_resources().get("CPU", 0):
                source = waiting.popleft()
                running[task.remote(Path.cwd(), settings, source)] = source
            [done], _ = ray.wait(list(running))
            source = running.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", None) or type(error).__name__
                yield InputError(f"{source}: its Ray worker failed ({cause})")
    finally:
        ray.shutdown()


def _detect(folder: Path, settings: Mapping[str, Any], source: Source) -> Outcome:
    os.chdir(folder)
    if repr(settings) not in _detectors:
        _detectors[repr(settings)] = ShipDetector(**settings)
    return attempt(_detectors[repr(settings)], source)
