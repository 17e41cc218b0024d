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


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Compile the kernels once, before the workers start: otherwise each would compile its own."""
    import keel
    from ensembles import UBEATClassifier
    from trees import C45Classifier, GARGDTClassifier, LogicalTreeClassifier

    X, y = keel.load("glass4")
    for model in (C45Classifier(), GARGDTClassifier(), LogicalTreeClassifier(), UBEATClassifier()):
        model.fit(X, y).predict_proba(X)
