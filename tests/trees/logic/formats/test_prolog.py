import numpy as np
import pandas as pd
import pytest

from tests.trees.logic import helpers
from tests.trees.logic.helpers import ace, assert_prolog_agrees, needs_prolog, run_prolog
from trees import allow_unfamiliar
from trees.logic import LogicalTreeClassifier
from trees.logic.language.notation import constant

pytestmark = needs_prolog


def assert_counts_are_the_predicted_ones(model, X):
    """The search's shortcuts must send each example where the plain procedure does."""
    leaves = list(model.tree_.leaves())
    reached = np.bincount(model.apply(X), minlength=len(model.tree_.tests))
    assert reached[leaves].tolist() == model.tree_.counts[leaves].sum(axis=1).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_random_databases(tmp_path, seed):
    X, y = helpers.random_database(seed)
    model = LogicalTreeClassifier.for_ensemble(max_candidates=2, random_state=seed).fit(X, y)
    assert len(model.tree_.inner) > 5
    assert_counts_are_the_predicted_ones(model, X)
    assert_prolog_agrees(tmp_path, model, X)
    with allow_unfamiliar():  # its numbers are on another scale
        assert_prolog_agrees(tmp_path, model, helpers.random_database(seed + 2)[0])


@pytest.mark.parametrize("seed", range(8))
def test_random_knowledge_bases(tmp_path, seed):
    settings, rules = helpers.GRAPH_SETTINGS, helpers.GRAPH_RULES
    X, y = ace(tmp_path, helpers.random_graphs(seed), settings, rules)
    model = LogicalTreeClassifier.for_ensemble(max_candidates=2, random_state=seed).fit(X, y)
    assert len(model.tree_.inner) > 5
    assert_counts_are_the_predicted_ones(model, X)
    assert_prolog_agrees(tmp_path, model, X)
    # On new graphs, Prolog reads the original files, and so runs the background rules itself.
    new, _ = ace(tmp_path, helpers.random_graphs(seed + 99), settings, rules)
    lines = sorted((tmp_path / "x.kb").read_text().replace("). ", ").\n").splitlines())
    program = "\n".join([model.to_prolog(), rules, *lines, ""])
    goal = "forall(between(0, 39, G), (predicted(G, C), writeln(C)))"
    assert run_prolog(tmp_path, program, goal) == model.predict(new).tolist()


def test_a_later_binding_succeeds_where_the_first_fails(tmp_path):
    accounts, payments = helpers.bank()
    model = LogicalTreeClassifier().fit(helpers.link(accounts, payments), accounts["fraud"])
    rows = [(0, 900.0, "shop"), (0, 10.0, "online"), (0, 900.0, "online")]
    rows += [(1, 900.0, "shop"), (1, 10.0, "online")]
    X = helpers.link(accounts[:2], pd.DataFrame(rows, columns=payments.columns))
    assert model.predict(X).tolist() == [True, False]
    assert model.justify(X)[0].witnesses == {"A": ("accounts", 0), "B": ("payments", 2)}
    assert_prolog_agrees(tmp_path, model, X)


def test_plain_table_with_gaps_and_close_values(tmp_path):
    X = pd.DataFrame({"it's": [0.0, 1e-7, np.nan, 1e22] * 5, "=1+1": list("abcde") * 4})
    model = LogicalTreeClassifier().fit(X, [0, 1, 2, 3] * 5)
    assert model.predict(X).tolist() == [0, 1, 2, 3] * 5
    assert_prolog_agrees(tmp_path, model, X)


def test_text_and_floats_survive(tmp_path):
    text, numbers = "a'b\\c\n\"é😀%.", [1e-7, 0.1 + 0.2, -1e300, 5e-324]
    program = f"t({constant(text)}).\n" + "".join(f"n({constant(x)}).\n" for x in numbers)
    goal = "t(T), atom_codes(T, Cs), forall((member(X, Cs) ; n(X)), writeln(X))"
    assert list(map(float, run_prolog(tmp_path, program, goal))) == [*map(ord, text), *numbers]
