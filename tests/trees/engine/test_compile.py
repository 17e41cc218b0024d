"""The cache of compiled code, in real processes on a copy of the decorator's folder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trees.engine
from trees import C45Classifier

PROGRAM = """
from trees.engine.compile import kernel
from trees.sizes import FACTOR
from trees.engine.splitting.criteria import xlogx

@kernel
def twice(x):
    return FACTOR * xlogx(x)

print(round(twice(2.0), 3))
"""


def run(folder, *arguments, **variables):
    done = subprocess.run(
        [sys.executable, "-B", *arguments],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout.strip(), "Compiling" in done.stderr


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(Path(trees.engine.__file__).parent, tmp_path / "trees" / "engine")
    (tmp_path / "trees" / "__init__.py").touch()
    (tmp_path / "trees" / "sizes.py").write_text("FACTOR = 2\n")
    (tmp_path / "program.py").write_text(PROGRAM)
    return tmp_path


def test_code_compiles_once_and_again_when_a_callee_changes(copy):
    cache = {"NUMBA_CACHE_DIR": str(copy / "cache")}
    assert run(copy, "program.py", **cache) == ("2.773", True)
    assert run(copy, "program.py", **cache) == ("2.773", False)
    callee = copy / "trees" / "engine" / "splitting" / "criteria.py"
    callee.write_text(
        callee.read_text("utf-8").replace("x * math.log(max", "x + 0 * (max"), "utf-8"
    )
    assert run(copy, "program.py", **cache) == ("4.0", True)
    (copy / "trees" / "sizes.py").write_text("FACTOR = 3\n")
    assert run(copy, "program.py", **cache) == ("6.0", True)


def test_a_callee_in_a_subpackage_is_followed_too(copy):
    cache = {"NUMBA_CACHE_DIR": str(copy / "cache")}
    callee = copy / "trees" / "engine" / "new" / "deeper" / "part.py"
    callee.parent.mkdir(parents=True)
    (copy / "program.py").write_text(
        re.sub(r"\S+criteria", "trees.engine.new.deeper.part", PROGRAM)
    )
    for factor, expected in ((1, "4.0"), (3, "12.0")):
        callee.write_text(
            "from trees.engine.compile import routine\n"
            f"@routine\ndef xlogx(x):\n    return {factor} * x\n"
        )
        assert run(copy, "program.py", **cache) == (expected, True)


def test_it_runs_without_a_writable_cache(copy):
    below_a_file = str(copy / "program.py" / "cache")
    assert run(copy, "program.py", NUMBA_CACHE_DIR=below_a_file) == ("2.773", True)


def test_a_new_process_finds_the_tree_kernels_compiled(tmp_path):
    fit = "C45Classifier().fit([[0], [0], [1], [1]], [0, 0, 1, 1]).predict([[1]])[0]"
    assert eval(fit, {"C45Classifier": C45Classifier}) == 1
    root = Path(trees.__file__).parents[1]
    assert run(root, "-c", f"from trees import *; print({fit})") == ("1", False)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_or_unwritable_file_in_the_cache_costs_a_compilation(copy, pattern):
    cache = {"NUMBA_CACHE_DIR": str(copy / "cache")}
    run(copy, "program.py", **cache)
    (file,) = (copy / "cache").rglob(pattern)
    file.write_bytes(b"")
    assert run(copy, "program.py", **cache) == ("2.773", True)
    assert run(copy, "program.py", **cache) == ("2.773", False)
    file.unlink()
    file.mkdir()  # which not even the superuser can read or replace
    assert run(copy, "program.py", **cache) == ("2.773", True)


def test_the_workers_of_one_program_announce_it_once(copy):
    (copy / "workers.py").write_text(
        "import loky, runpy\n"
        "def work():\n    runpy.run_path('program.py')\n"
        "with loky.ProcessPoolExecutor(1) as one, loky.ProcessPoolExecutor(1) as other:\n"
        "    [each.result() for each in (one.submit(work), other.submit(work))]\n"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(copy / "cache"), "PYTHONPATH": str(copy)}
    done = subprocess.run(
        [sys.executable, "workers.py"], cwd=copy, env=environment, capture_output=True, text=True
    )
    assert (done.stdout.split(), done.stderr.count("Compiling")) == (["2.773"] * 2, 1)
