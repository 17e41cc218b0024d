"""Small databases, and SWI-Prolog as the oracle."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from trees.logic import Examples, read_ace

needs_prolog = pytest.mark.skipif(not shutil.which("swipl"), reason="swipl is not installed")
ASK = "forall(example(E), forall(predicted(E, C), (write(C), nl)))"


def run_prolog(folder, program, goal=ASK, *files):
    (folder / "program.pl").write_text(program)
    command = ["swipl", "-q", "-g", goal, "-t", "halt", folder / "program.pl", *files]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert files or not done.stderr
    return done.stdout.splitlines()


def assert_prolog_agrees(folder, model, X):
    assert run_prolog(folder, model.to_prolog(X)) == list(map(str, model.predict(X)))


def ace(folder, kb, settings, background=""):
    for suffix, text in {"kb": kb, "s": settings, "bg": background}.items():
        (folder / f"x.{suffix}").write_text(text, encoding="utf-8")
    return read_ace(folder / "x.kb")


def bank(seed=0, n=200):
    """Fraud is one payment that is both online and large."""
    rng = np.random.default_rng(seed)
    payments = pd.DataFrame(
        {
            "account": rng.integers(n, size=4 * n),
            "amount": rng.choice([10.0, 20.0, 900.0, 950.0], 4 * n, p=[0.4, 0.4, 0.1, 0.1]),
            "channel": rng.choice(["online", "shop"], 4 * n),
        }
    )
    guilty = payments.query("amount > 500 and channel == 'online'")["account"]
    accounts = pd.DataFrame({"account": range(n), "fraud": np.isin(range(n), guilty)})
    return accounts, payments


def link(accounts, payments, **options):
    return Examples.from_frames(
        {"accounts": accounts, "payments": payments},
        examples="accounts",
        target="fraud",
        keys={"accounts": "account"},
        links={"payments": {"account": "accounts"}},
        **options,
    )


def random_database(seed, n=60):
    """Three linked tables with gaps, dangling keys, times and awkward text; random labels."""
    rng = np.random.default_rng(seed)

    def numbers(size):
        return np.where(rng.random(size) < 0.15, np.nan, rng.normal(size=size) * 10.0 ** (seed - 7))

    def words(size):
        return rng.choice(np.array(["it's", "a\\b\n", "Ünï", "X), halt, (", None]), size)

    tables = {
        "people": {"key": range(n), "t": rng.integers(3, 9, n), "age[<5]": numbers(n)},
        "o'visits": {
            "who": rng.integers(-1, n, 3 * n),
            "where": rng.integers(-1, 8, 3 * n),
            "t": rng.integers(9, size=3 * n),
            "dose": numbers(3 * n),
            "drug": words(3 * n),
            "paid": rng.random(3 * n) < 0.5,
        },
        "wards": {"key": range(8), "size": numbers(8), "kind": words(8)},
    }
    X = Examples.from_frames(
        {name: pd.DataFrame(columns) for name, columns in tables.items()},
        examples="people",
        target=None,
        keys={"people": "key", "wards": "key"},
        links={"o'visits": {"who": "people", "where": "wards"}},
        times={"people": "t", "o'visits": "t"} if seed % 2 else None,
    )
    return X, rng.choice(["a", "B c", "it's"], n)


GRAPH_SETTINGS = """
predict(graph(+g, -class)). typed_language(yes). minimal_cases(1).
type(node(g, n, colour)). type(near(g, n, n)). type(mass(g, n, w)). type(lonely(g, n)).
type(heavy(w)).
rmode(3: node(+G, +-N, #[red, 'Dark blue'])). rmode(2: node(+G, +N, -C)).
rmode(3: near(+G, +N, +-M)). rmode((mass(+G, +-N, -W), W > #)). rmode(1: lonely(+G, -N)).
rmode((mass(+G, +N, -W), # >= W)). rmode(heavy(+W)). rmode(mass(+G, +N, #)).
lookahead(near(G, N, M), node(G, M, #[red, green])).
lookahead(node(G, N, C), same(C, #[green])).
"""
GRAPH_RULES = """
near(G, A, B) :- edge(G, A, B) ; edge(G, B, A).
lonely(G, N) :- node(G, N, _), \\+ near(G, N, _).
heavy(W) :- W > 1.
same(X, X).
"""


def random_graphs(seed, n=40):
    rng, lines = np.random.default_rng(seed), []
    for g in range(n):
        lines.append(f"graph({g}, {rng.choice(['yes', 'no'])}).")
        for i in range(size := rng.integers(5)):
            colour = rng.choice(["red", "green", "'Dark blue'"])
            lines.append(
                f"node({g}, n{i}, {colour}). mass({g}, n{i}, {rng.integers(-4, 5) * 0.7})."
            )
        lines += [f"edge({g}, n{a}, n{b})." for a, b in rng.integers(4, size=(size, 2))]
    return "\n".join(lines) + "\n"
