"""A real scheduler and real worker processes, on loopback."""

import contextlib
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest

from ensembles import UBEATClassifier
from ensembles.eval import compare
from ensembles.eval.run import cluster
from tests.ensembles.eval.samples import FIGURES, NB, Logged, fits, start, table, wait_until

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@contextlib.contextmanager
def dask(*arguments, cwd):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with start("dask", *arguments, *LOOPBACK, cwd=cwd, **quiet) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(address, folder):
    return dask(
        "worker", address, "--nthreads=1", "--no-nanny", f"--local-directory={folder}", cwd=folder
    )


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    file = folder / "scheduler.json"
    with dask("scheduler", "--port=0", f"--scheduler-file={file}", cwd=folder) as scheduler:
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with (
            worker(address, folder) as lasting,
            distributed.Client(address, set_as_default=False) as client,
        ):
            client.wait_for_workers(1, timeout=120)
            for process in (scheduler, lasting):
                assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {
                    "127.0.0.1"
                }
            yield client


def test_scores_equal_the_local_ones_though_a_worker_is_killed(client, tmp_path):
    X, y = table()
    models = {"logged": Logged(str(tmp_path)), "c45": "c45"}
    address, gate = client.scheduler.address, tmp_path / "gate"
    gate.write_text("2")
    wait_until(lambda: len(client.nthreads()) == 1)
    with worker(address, tmp_path) as doomed, ThreadPoolExecutor(1) as thread:
        try:
            client.wait_for_workers(2, timeout=120)
            running = thread.submit(compare, X, y, models=models, scheduler=address)
            wait_until(lambda: len(set(fits(tmp_path, "waiting"))) == 2 or running.done())
            logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
            doomed.kill()
        finally:
            gate.unlink()
        remote = running.result(timeout=120)
    # One worker built the table, and the other fetched it once for all its folds.
    assert (
        sum(
            key.startswith("table") for log in logs.values() for each in log for key in each["keys"]
        )
        == 1
    )
    assert len(set(fits(tmp_path))) == 2
    assert len(fits(tmp_path)) > 10
    local = compare(X, y, models=models, n_jobs=0)
    pd.testing.assert_frame_equal(remote.scores[FIGURES], local.scores[FIGURES], check_exact=True)


def test_a_worker_with_other_code_gives_no_score(client, monkeypatch):
    monkeypatch.setattr(cluster, "installation", lambda: "another version")
    result = compare(*table(), models=NB, cv=2, scheduler=client.scheduler.address)
    assert "code or libraries differ" in result.problems[0]


def test_an_ensembles_fit_spreads_under_joblibs_dask_backend(client, tmp_path):
    X, y = table(300)

    def executed():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    # With one thread in the cluster, joblib would keep the work to itself.
    wait_until(lambda: len(client.nthreads()) == 1)
    with worker(client.scheduler.address, tmp_path):
        client.wait_for_workers(2, timeout=120)
        before = executed()
        with client.as_current(), joblib.parallel_config(backend="dask", client=client):
            remote = UBEATClassifier(n_jobs=2, random_state=0).fit(X, y)
        assert executed() >= before + 2
    local = UBEATClassifier(random_state=0).fit(X, y)
    assert np.array_equal(remote.predict_proba(X), local.predict_proba(X))


def test_no_scheduler_at_the_address(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(OSError, match="Cannot reach a Dask scheduler"):
            compare(*table(), models=NB, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


@pytest.mark.parametrize("address", ["bogus://127.0.0.1:1", "tcp://127.0.0.1", "127.0.0.1:port"])
def test_a_malformed_address(address):
    with pytest.raises(OSError, match="Cannot reach a Dask scheduler"):
        compare(*table(), models=NB, scheduler=address)
