import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real datasets, samples and peers."""
    folder = os.environ.get("SHIPWATCH_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set SHIPWATCH_SHARED to the folder with datasets/ and samples/")
    return Path(folder)
