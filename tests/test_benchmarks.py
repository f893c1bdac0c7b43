import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.mark.parametrize("folder", ["detection", "tracking"])
def test_every_benchmark_still_finds_what_it_imports(folder):
    names = [file.stem for file in (BENCHMARKS / folder).glob("*.py")]
    command = [sys.executable, "-B", "-c", f"import {', '.join(names)}"]
    done = subprocess.run(command, cwd=BENCHMARKS / folder, capture_output=True, text=True)
    assert len(names) > 4 and done.returncode == 0, done.stderr
