import subprocess
import sys

import numpy as np
import pytest
import torch

from twin_det import ShipDetector
from twin_det.files.errors import InputError
from twin_det.runtime.compiled import TorchNetwork
from twin_det.runtime.weights import load_weights, save_weights
from twin_det.weights import KIND, SHIPPED

DROP_ON_ANOTHER_THREAD = """
import signal, threading
from twin_det import ShipDetector
detectors = [ShipDetector(device="cpu")]
thread = threading.Thread(target=detectors.clear)
thread.start()
thread.join()
signal.signal(signal.SIGINT, lambda *_: print("handled"))
signal.raise_signal(signal.SIGINT)
"""


def test_signals_still_work_after_the_last_network_is_dropped():
    done = subprocess.run([sys.executable, "-c", DROP_ON_ANOTHER_THREAD], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "handled\n")


def test_half_precision_gives_way_to_float32_where_it_overflows():
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.constant_(layer.weight, 1000.25)
    one = np.ones((1, 1), np.float32)
    assert TorchNetwork(layer, "cpu", half=True)(one)[0] == 1000
    assert TorchNetwork(layer, "cpu", half=True)(100 * one)[0] == 100_025
    assert TorchNetwork(layer, "cpu", half=False)(one)[0] == 1000.25


def test_scores_that_are_not_numbers_are_an_error_and_not_an_empty_sea(tmp_path):
    weights = load_weights(SHIPPED, KIND)
    weights.state["head.branches.0.cls_score.bias"].fill_(torch.nan)
    save_weights(tmp_path / "w", weights.state, weights.config, KIND)
    with pytest.raises(InputError, match="not numbers"):
        ShipDetector(tmp_path / "w", exhaustive=True)(np.full((64, 64), 25, np.uint8))


FIRST_USE_TOGETHER = """
import sys, threading, numpy
from twin_det.runtime.compiled import OpenVinoNetwork
from twin_det.runtime.weights import read_graph
from twin_det.weights import GRAPH, SHIPPED
network, barrier = OpenVinoNetwork(read_graph(SHIPPED, GRAPH), 4), threading.Barrier(4)
sys.setswitchinterval(1e-5)
def infer():
    barrier.wait()
    sys.stdout.write(str(len(network(numpy.zeros((1, 1, 64, 64), "u1")))))
for _ in range(4):
    threading.Thread(target=infer).start()
"""


@pytest.mark.parametrize("attempt", range(5))
def test_threads_can_make_the_first_inference_together(attempt):
    assert subprocess.check_output([sys.executable, "-c", FIRST_USE_TOGETHER], timeout=60) == b"2222"
