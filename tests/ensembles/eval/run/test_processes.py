"""The command, in real processes that are interrupted, killed and starved of disk."""

import contextlib
import os
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest

from ensembles.eval import compare
from tests.ensembles.eval.samples import (
    FIGURES,
    NB,
    ROOT,
    DiesWithFirstRow,
    HoardsMemory,
    fits,
    start,
    table,
    wait_until,
    write_table,
)

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")
LOGGED = "tests.ensembles.eval.samples:Logged"


def gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextlib.contextmanager
def stuck(command, folder, after):
    """Yield the running command once it has finished ``after`` more folds and hangs in the next."""
    (folder / "gate").write_text(str(len(fits(folder)) + after))
    (folder / "waiting").unlink(missing_ok=True)
    with start(*command, cwd=folder) as run:
        try:
            wait_until(lambda: fits(folder, "waiting") or run.poll() is not None)
            children = psutil.Process(run.pid).children(recursive=True)
            yield run
            wait_until(lambda: all(map(gone, children)))  # no orphan, though its fit never ends
        finally:
            run.kill()
            (folder / "gate").unlink()


def test_ctrl_c_kill_and_a_full_disk_lose_nothing(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    write_table(tmp_path / "data" / "good.csv")
    (tmp_path / "data" / "bad.arff").write_text("@relation r\n@attribute a numeric\n@data\n1,2\n")
    settings = {"target": "outcome", "models": LOGGED, "cv": "15x2"}
    command = [
        "ensembles.eval",
        "data",
        "--out=out",
        "--jobs=1",
        *(f"--{k}={v}" for k, v in settings.items()),
    ]
    monkeypatch.chdir(tmp_path)

    with stuck(command, tmp_path, after=3) as run:
        with pytest.raises(OSError, match="Another run is using out"):
            compare("data", out="out", **settings)
        os.killpg(run.pid, signal.SIGINT)
        said, complaint = run.communicate(timeout=60)
    assert run.returncode == 130
    assert "Traceback" not in complaint
    assert "Positive class: 'cancer'" in said

    with stuck(command, tmp_path, after=4) as run:
        run.kill()
        assert "3 folds are stored" in run.communicate(timeout=60)[0]

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000))

    run = start(*command, cwd=tmp_path, preexec_fn=fill_disk)
    said, complaint = run.communicate()
    assert run.returncode == 1
    assert "7 folds are stored" in said
    assert "If the disk is full" in complaint
    assert "Traceback" not in complaint

    run = start(*command, "--jobs=2", cwd=tmp_path)
    _, complaint = run.communicate()
    assert run.returncode == 1
    assert "error: bad was not scored" in complaint
    assert len(fits(tmp_path)) == 30 + 3  # each fault cost the one fold that was under way
    undisturbed = compare("data", n_jobs=0, **settings).scores
    pd.testing.assert_frame_equal(pd.read_csv("out/scores.csv")[FIGURES], undisturbed[FIGURES])


def test_a_model_that_kills_its_worker_costs_only_that_fold():
    result = compare(*table(), models={"bomb": DiesWithFirstRow(), "nb": NB}, cv=2, n_jobs=2)
    [problem] = result.problems
    assert problem.startswith(
        "bomb failed on 1 of 2 folds of data: the worker process died with status 9"
    )
    assert result.scores["auroc"].count() == 3


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    script = """
from sklearn.naive_bayes import GaussianNB
from ensembles.eval import compare
from tests.ensembles.eval.samples import table
class Mine(GaussianNB): pass
print(compare(*table(), models=[Mine()], cv=2, n_jobs=2).problems)
"""
    (tmp_path / "script.py").write_text(script)
    assert start("script", cwd=tmp_path).communicate() == ("[]\n", "")


def test_a_worker_whose_memory_grows_is_not_replaced(tmp_path):
    assert compare(*table(), models=[HoardsMemory(str(tmp_path))], cv=6, n_jobs=1).problems == []
    assert len(set(fits(tmp_path))) == 1


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ensembles.eval", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "--scheduler" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize("first", ["", "import joblib"])
def test_the_users_own_parallel_jobs_stay_quiet(first):
    program = f"""{first}
from ensembles.eval import compare
import joblib, numpy as np
large = np.ones(500_000)  # which joblib shares through a file that its resource tracker owns
for _ in range(2):
    print(joblib.Parallel(2)(joblib.delayed(np.sum)(large) for _ in range(4))[0])
print(type(joblib.externals.loky.backend.get_context()).__module__.split(".")[0])"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["500000.0", "500000.0", "joblib"], "")
