"""Data-parallel processes, on GPUs or on the CPU, for which Detectron2's launcher has no route."""

import gc
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed.nn  # later, its default arguments would hold the group for ever
import torch.multiprocessing as mp
from detectron2.utils import comm
from torch import nn

from ..files.errors import InputError
from .device import device_name


@dataclass(frozen=True)
class Job:
    processes: int = 1  # on each machine
    device: str = "cpu"
    machines: int = 1
    machine_rank: int = 0
    url: str = "auto"


def launch(main: Callable[..., object], job: Job, *args: Any) -> None:
    """Call `main(*args)` in each process of the job. A user's error in any of them is raised here."""
    if min(job.processes, job.machines) < 1 or not 0 <= job.machine_rank < job.machines:
        raise InputError(
            "expected at least 1 process and 1 machine, and a machine rank from 0 up to their number"
        )
    if job.processes * job.machines == 1:
        main(*args)
        return
    if job.machines > 1 and job.url == "auto":
        raise InputError("several machines need --dist-url tcp://HOST:PORT, the address of machine 0")
    if job.device != "cpu":
        if job.device != "cuda":
            raise InputError(
                f"device {job.device!r}: choose GPUs for several processes by CUDA_VISIBLE_DEVICES"
            )
        device_name(f"cuda:{job.processes - 1}")
    errors = mp.get_context("spawn").SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:
        url = Path(folder, "rendezvous").as_uri() if job.url == "auto" else job.url
        threads = max(torch.get_num_threads() // job.processes, 1)
        try:
            mp.spawn(_process, (main, args, job, url, threads, errors), job.processes)
        except (mp.ProcessExitedException, mp.ProcessRaisedException):
            if errors.empty():
                raise
            raise InputError(errors.get()) from None


def _process(
    local_rank: int, main: Callable[..., object], args: Any, job: Job, url: str, threads: int, errors: Any
) -> None:
    if job.device == "cpu":
        torch.set_num_threads(threads)
    else:
        torch.cuda.set_device(local_rank)
    if job.machines == 1:  # listen on loopback alone
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, "lo0" if sys.platform == "darwin" else "lo")
    dist.init_process_group(
        "gloo" if job.device == "cpu" else "nccl",
        url,
        world_size=job.machines * job.processes,
        rank=job.machine_rank * job.processes + local_rank,
    )
    comm._LOCAL_PROCESS_GROUP = dist.new_subgroups(job.processes)[0]
    try:
        main(*args)
    except (InputError, OSError) as error:
        errors.put(str(error))
        sys.exit(1)
    _leave()


def _leave() -> None:
    """End the groups' threads, which live while anything holds a group.

    One that frees a tensor while Python is exiting aborts the process.
    """
    comm._LOCAL_PROCESS_GROUP = None
    comm._get_global_gloo_group.cache_clear()
    gc.collect()
    dist.destroy_process_group()


def data_parallel(model: nn.Module) -> nn.Module:
    """`model`, with its gradients averaged over the job's processes."""
    if comm.get_world_size() == 1:
        return model
    return nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
