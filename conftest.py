"""The docstrings' examples run in an empty folder, as some write files."""

import pytest


@pytest.fixture(autouse=True)
def _examples_in_an_empty_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
