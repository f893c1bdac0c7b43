import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

NO_NETWORK = """
calls = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
sys.addaudithook(lambda event, args: event in calls and os._exit(99))
"""
# It makes a file of shared memory, which a limit on files would hit and a full disk would not.
START_OPENMP = "import numpy, threadpoolctl; threadpoolctl.threadpool_info()"


@pytest.fixture(scope="session")
def shared():
    """The folder of real datasets, samples and peers."""
    folder = os.environ.get("SHIPWATCH_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set SHIPWATCH_SHARED to the folder with datasets/ and samples/")
    return Path(folder)


@pytest.fixture
def spawn(package):
    """Starts the package's command, whose files can hold `room` bytes. `offline`: a network call ends it."""

    def start(*arguments, room=-1, offline=True):
        program = [
            "import os, resource, sys",
            NO_NETWORK if offline else "",
            START_OPENMP if room >= 0 else "",
            f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))",
            f"from {package}.cli import main; main()",
        ]
        command = [sys.executable, "-B", "-c", "\n".join(program), *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    return start


@pytest.fixture
def finish(spawn):
    """Runs the command so, and returns its exit status and what it wrote to stderr."""

    def call(*arguments, **limits):
        process = spawn(*arguments, **limits)
        message = process.communicate(timeout=300)[1]
        return process.returncode, message

    return call


@pytest.fixture
def page():
    """A tab in Chromium. A script error, or a request that leaves this machine, fails the test."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    faults, local = [], ("file:", "data:", "blob:", "http://127.0.0.1:")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        tab = browser.new_page(viewport={"width": 1300, "height": 850})
        tab.on("pageerror", faults.append)
        tab.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield tab
    assert not faults
