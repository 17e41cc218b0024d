import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data that the project does not bundle."""
    folder = os.environ.get("ROOTGUIDED_DATA")
    if not folder:
        pytest.skip("set ROOTGUIDED_DATA to the folder of reference data")
    return Path(folder)
