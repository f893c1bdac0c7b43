"""Many inputs: what a second run skips, and Ray."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE

import psutil
import pytest

from twin_det import ShipDetector
from twin_det.archives.batch import detect_all


@pytest.fixture
def searched(archive, monkeypatch):
    """Runs on three pictures, and returns the names of those that were really searched."""
    detect, names = ShipDetector.detect, []
    monkeypatch.setattr(ShipDetector, "detect", lambda *args: names.append(args[1].stem) or detect(*args))

    def run(**settings):
        names.clear()
        run.results = detect_all(settings, [archive / f"{n}.png" for n in range(3)], Path("ships.csv"))
        return "".join(names)

    return run


def test_a_second_run_repeats_only_what_changed_or_failed(searched, archive):
    assert searched() == "012"
    first = searched.results
    assert searched() == "" and searched.results == first
    assert [vars(result) for result in searched.results] == [vars(result) for result in first]
    shutil.copy(archive / "5.png", archive / "1.png")
    (archive / "2.png").write_text("broken")
    assert searched() == "12" and len(searched.results) == 2 and searched.results[1] != first[1]
    assert searched() == "2"
    (archive / "0.png.aux.xml").write_text("<PAMDataset/>")
    assert searched() == "02"
    assert searched(threshold=0.9) == "012"


def test_a_record_cut_short_costs_only_its_own_input(searched):
    searched()
    journal = Path(".ships.csv.finished")
    journal.write_bytes(journal.read_bytes()[:-20])
    assert searched() == "2" and searched() == ""


def test_an_unforeseen_failure_on_one_input_does_not_stop_the_rest(archive, monkeypatch, capsys):
    detect = ShipDetector.detect

    def short_of_memory(detector, source, progress):
        if source.stem == "0":
            raise MemoryError
        return detect(detector, source)

    monkeypatch.setattr(ShipDetector, "detect", short_of_memory)
    assert len(detect_all({}, [archive / "0.png", archive / "1.png"], Path("ships.csv"))) == 1
    assert "0.png" in capsys.readouterr().err


CLUSTER = """
import sys
from ray.cluster_utils import Cluster
node = {"num_cpus": 2, "num_gpus": 0, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}
nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
nodes.add_node(**node)
print("address", nodes.address, flush=True)
sys.stdin.read()
nodes.shutdown()
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A Ray cluster of two nodes, on loopback."""
    # Ray's head asks the cloud metadata servers where it is, unless this file tells it.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "")  # or it reports that reports are off
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    if not find_spec("ray"):
        pytest.skip("needs ray")
    # In a process of its own: what Ray's client leaves behind crashes a later fork, as of a loader process.
    with subprocess.Popen([sys.executable, "-c", CLUSTER], stdin=PIPE, stdout=PIPE, text=True) as nodes:
        yield next(line.split()[1] for line in nodes.stdout if line.startswith("address "))
        nodes.communicate()


def busy_workers():
    ours = psutil.Process(os.getpid()).children(recursive=True)
    titles = psutil.process_iter(["cmdline"])
    return [p for p in titles if p in ours and "".join(p.info["cmdline"] or ()).startswith("ray::_detect")]


def test_ray_gives_the_same_file_though_a_worker_is_killed_and_a_scene_is_bad(
    archive, cluster, spawn, finish, wait_for
):
    (archive / "11.png").write_text("broken")
    assert finish("detect", archive, "-o", "alone.csv")[0] == 1
    with spawn("detect", archive, "-o", "ships.csv", "--ray", cluster, offline=False) as process:
        wait_for(busy_workers, process)[0].kill()
        message = process.communicate(timeout=300)[1]
    assert process.returncode == 1 and "11.png: not a readable" in message and "23 of 24" in message
    assert Path("ships.csv").read_text() == Path("alone.csv").read_text()

    shutil.copy(archive / "0.png", archive / "11.png")
    status, message = finish("detect", archive, "-o", "ships.csv", "--ray", cluster, offline=False)
    assert status == 0 and "23 inputs were finished" in message and "24 of 24" in message
