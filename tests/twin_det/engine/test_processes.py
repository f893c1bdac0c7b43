import json
import os
import subprocess
import sys

import pytest
from torch.testing import assert_close

from twin_det.files.errors import InputError
from twin_det.runtime.launch import Job, launch
from twin_det.runtime.weights import load_weights
from twin_det.weights import KIND

# Batch statistics and 16-bit rounding would differ between the processes.
EXACT = "MODEL.RESNETS.NORM GN MODEL.FPN.NORM '' SOLVER.AMP.ENABLED False SOLVER.OPTIMIZER SGD"


def test_two_cpu_processes_train_and_evaluate_as_one_does(finish, tiny_run, tmp_path):
    def train(folder, *options):
        settings = [*tiny_run, *EXACT.split(), "MODEL.RETINANET.SCORE_THRESH_TEST", 0.01, *options]
        status, message = finish("train", "--config-file", "twin_lite_ssdd", *settings, "OUTPUT_DIR", folder)
        assert status == 0, message
        found = json.loads(next(folder.rglob("coco_instances_results.json")).read_text())
        return load_weights(folder / "model_final.safetensors", KIND).state, {f["image_id"] for f in found}

    one, images = train(tmp_path / "one")
    two, same_images = train(tmp_path / "two", "--processes", 2)
    other, _ = train(tmp_path / "half", "SOLVER.IMS_PER_BATCH", 2)
    assert_close(two, one, rtol=0, atol=1e-5)
    assert images == same_images and len(images) == 12
    assert max((other[name] - one[name]).abs().max() for name in one) > 1e-4


def test_a_users_error_in_a_process_is_one_line(finish, tiny_run, tmp_path):
    settings = [*tiny_run, "OUTPUT_DIR", tmp_path, "SOLVER.IMS_PER_BATCH", 3]
    status, message = finish("train", "--config-file", "twin_lite_ssdd", "--processes", 2, *settings)
    assert status == 1 and "multiple of the 2" in message.splitlines()[-1] and "Traceback" not in message


@pytest.mark.parametrize("job", [Job(0), Job(machines=2), Job(machine_rank=1), Job(99, "cuda")])
def test_a_job_that_cannot_start_is_refused(job):
    with pytest.raises(InputError):
        launch(pytest.fail, job)


LINGERING = """
import atexit, os, torch
from detectron2.utils import comm
from twin_det.runtime.launch import Job, data_parallel, launch

def main():
    model = data_parallel(torch.nn.Linear(3, 3))
    model.cycle = [model]
    model(torch.ones(3)).sum().backward()
    torch.optim.AdamW(model.parameters()).step()
    comm.gather("metrics")

before = len(os.listdir("/proc/self/task"))
if __name__ == "__main__":
    launch(main, Job(2))
else:
    atexit.register(lambda: os.write(1, b"left=%d " % (len(os.listdir("/proc/self/task")) - before)))
"""


def test_no_groups_thread_outlives_its_process(tmp_path):
    """Such a thread aborts the process now and then, as Python exits."""
    (script := tmp_path / "job.py").write_text(LINGERING)
    output = subprocess.check_output([sys.executable, script], env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert output.count(b"left=0 ") == 2
