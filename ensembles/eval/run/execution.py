"""Computing the folds that are not yet stored: in this process, in workers or on a cluster."""

from contextlib import closing

import joblib
from threadpoolctl import threadpool_limits

from ensembles.datasets.progress import with_progress
from ensembles.eval.run.cluster import run_on_cluster
from ensembles.eval.run.pool import run_in_processes
from ensembles.eval.run.store import Store
from ensembles.eval.run.tasks import Outcome, Outcomes, Task


def execute(
    tasks: list[Task], store: Store, n_jobs: int, scheduler: str | None, verbose: bool
) -> dict[str, Outcome]:
    """Return every task's outcome by key. A failure is not stored, so the next run tries again."""
    distinct = {task.key: task for task in tasks}
    outcomes = {key: found for key, task in distinct.items() if (found := store.get(task))}
    missing = [task for key, task in distinct.items() if key not in outcomes]
    if verbose:
        print(f"\n{len(outcomes):,} folds are stored, {len(missing):,} to compute.", flush=True)
    if not missing:
        return outcomes
    with closing(_run(missing, n_jobs, scheduler)) as finished:
        for task, outcome in with_progress(finished, len(missing), "Folds", verbose):
            if outcome.error is None:
                store.put(task, outcome)
            outcomes[task.key] = outcome
    return outcomes


def _run(tasks: list[Task], n_jobs: int, scheduler: str | None) -> Outcomes:
    if scheduler:
        yield from run_on_cluster(tasks, scheduler)
    elif n_jobs:
        jobs = n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)
        yield from run_in_processes(tasks, jobs)
    else:
        with threadpool_limits(1):
            yield from ((task, task.run()) for task in tasks)
