"""Logical trees beside SWI-Prolog, and at scale: python -m benchmarks.logic"""

import multiprocessing
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from trees.logic import Examples, LogicalTreeClassifier
from trees.logic.formats import prolog
from trees.logic.language.literals import EXAMPLE, Attribute, Conjunction, Link, Var, substitute
from trees.logic.learn.families import PathContext
from trees.logic.learn.link_bias import RowType
from trees.logic.query.paths import SolvedPath

QUERY_ACCOUNTS = 2_000
SCALES = (10_000, 100_000)
PAYMENTS_PER_ACCOUNT = 20
THRESHOLDS_PER_FEATURE = 8
PAYMENT = Var(1)
PATHS: dict[str, Conjunction] = {
    "at the root": (),
    "below “has an online payment”": (
        Link("payments", "account_id", "accounts", True, False, EXAMPLE, PAYMENT),
        Attribute("payments", "channel", "text", PAYMENT, "=", "online"),
    ),
}
# SWI-Prolog gets a predicate for each column and link, the layout that it indexes best.
DRIVER = """
name_for(Table, Column, Name) :- atomic_list_concat([Table, Column], '.', Name).
direct(Old, New) :- compound(Old), Old =.. [F, T, C, X, Y], memberchk(F, [cell, link]), atom(T),
    !, name_for(T, C, Name), New =.. [Name, X, Y].
direct(Old, New) :- compound(Old), !, Old =.. [F|As], maplist(direct, As, Bs), New =.. [F|Bs].
direct(Term, Term).
term_expansion(Old, New) :- Old \\= (:- _), direct(Old, New).
answers(All) :- findall(As, (candidate(I), findall(A, (example(A), once(q(I, A))), As)), All).
main :- answers(_), statistics(cputime, Start), answers(All), statistics(cputime, Stop),
    Seconds is Stop - Start, writeln(Seconds),
    forall(member(As, All), (atomic_list_concat(As, ' ', Line), writeln(Line))).
"""


def bank(n_accounts: int) -> tuple[dict[str, pd.DataFrame], np.ndarray]:
    """Return accounts and payments. Fraud is a large online payment at night, with label noise."""
    rng, n = np.random.default_rng(0), n_accounts * PAYMENTS_PER_ACCOUNT
    payments = pd.DataFrame(
        {
            "account_id": rng.integers(n_accounts, size=n),
            "amount": rng.lognormal(4, 1, n).round(2),
            "hour": rng.integers(24, size=n),
            "channel": pd.Categorical.from_codes(
                rng.integers(4, size=n), ["online", "shop", "cash", "transfer"]
            ),
        }
    )
    suspect = payments.query("amount > 300 and hour < 6 and channel == 'online'")["account_id"]
    fraud = np.isin(np.arange(n_accounts), suspect) ^ (rng.random(n_accounts) < 0.01)
    accounts = pd.DataFrame(
        {"account_id": np.arange(n_accounts), "age": rng.integers(18, 90, n_accounts)}
    )
    return {"accounts": accounts, "payments": payments}, fraud


def as_examples(tables: dict[str, pd.DataFrame]) -> Examples:
    """Index the bank."""
    return Examples.from_frames(
        tables,
        examples="accounts",
        target=None,
        keys={"accounts": "account_id"},
        links={"payments": {"account_id": "accounts"}},
    )


def our_answers(
    X: Examples, above: Conjunction
) -> tuple[np.ndarray, list[Conjunction], list[np.ndarray]]:
    """Return a node's examples, its candidates, and the examples that pass each, from scratch."""
    everyone = np.arange(len(X), dtype=np.int32)
    examples, path = SolvedPath.start(X.store, X.codes).extend(above, everyone)
    types = {EXAMPLE: X.bias.root_type, PAYMENT: RowType("payments", ("payments", "account_id"))}
    tests, answers = [], []
    for family in X.bias.families(PathContext(path, types)):
        block = family.answer(examples)
        names = {var: Var(2 + i) for i, var in enumerate(family.types)}
        at_node = block.values[:, np.searchsorted(block.examples, examples)]
        for values, side, test in zip(at_node, block.sides, block.tests, strict=True):
            cuts = np.unique(values[values < np.inf])[:-1]
            for cut in cuts[:: max(1, -(-len(cuts) // THRESHOLDS_PER_FEATURE))].tolist():
                tests.append(substitute(test(side > 0, cut), names))
                passes = (values > cut) & (values < np.inf) if side > 0 else values <= cut
                answers.append(examples[passes])
    return examples, tests, answers


def prolog_answers(X: Examples, queries: list[Conjunction]) -> tuple[float, list[list[int]]]:
    """Return SWI-Prolog's CPU time, with its facts loaded and indexed, and its answers."""
    clauses = [f"q({i}, A) :- {prolog.query(q, 'accounts')}." for i, q in enumerate(queries)]
    clauses.append(f"candidate(I) :- between(0, {len(queries) - 1}, I).")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "queries.pl")
        file.write_text("\n".join([DRIVER, prolog.TABLE_SUPPORT, X.to_prolog(), *clauses, ""]))
        command = ["swipl", "-O", "-q", "-g", "main", "-t", "halt", str(file)]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    seconds, *lines = output.splitlines()
    return float(seconds), [list(map(int, line.split())) for line in lines]


def query_row(name: str, X: Examples) -> str:
    """Time both on one node's candidates, and check that they agree."""
    our_answers(X, PATHS[name])
    start = time.process_time()
    examples, tests, answers = our_answers(X, PATHS[name])
    ours = time.process_time() - start
    theirs, expected = prolog_answers(X[examples], [PATHS[name] + test for test in tests])
    if [answer.tolist() for answer in answers] != expected:
        raise SystemExit(f"The answers {name} differ from SWI-Prolog's.")
    return f"| {name} | {len(tests)} | {ours:.3f} | {theirs:.2f} | {theirs / ours:.0f}× |"


def scale_row(n_accounts: int) -> str:
    """Index and fit one bank. Runs in a process of its own, so that the peak is its own."""
    small, labels = bank(200)
    LogicalTreeClassifier().fit(as_examples(small), labels)  # loads the kernel
    tables, fraud = bank(n_accounts)
    start = time.process_time()
    model = LogicalTreeClassifier().fit(as_examples(tables), fraud)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_gb = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    sizes = f"{n_accounts:,} | {len(tables['payments']):,}"
    return f"| {sizes} | {seconds:.2f} | {peak_gb:.2f} | {len(model.tree_.inner)} |"


def main() -> None:
    """Print both tables."""
    if shutil.which("swipl"):
        X = as_examples(bank(QUERY_ACCOUNTS)[0])
        print(f"One node's candidate queries on {len(X):,} accounts; the answers are equal.\n")
        print("| node | queries | ours, CPU s | SWI-Prolog, CPU s | speed-up |")
        print("| --- | --- | --- | --- | --- |")
        print(*(query_row(name, X) for name in PATHS), "", sep="\n")
    else:
        print("SWI-Prolog (swipl) is not installed, so the comparison with it is left out.\n")
    print("| accounts | payments | index and fit, CPU s | peak memory, GB | tests in the tree |")
    print("| --- | --- | --- | --- | --- |")
    for n_accounts in SCALES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(scale_row, n_accounts).result())


if __name__ == "__main__":
    main()
