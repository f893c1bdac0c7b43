import subprocess
import sys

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
