"""A knowledge base as columns."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trees.logic import helpers
from tests.trees.logic.formats.test_ace_settings import PAIR_SETTINGS, pairs
from tests.trees.logic.helpers import ace
from trees.logic.attributes import queries
from trees.logic.attributes.queries import (
    Query,
    QuerySpace,
    dump_query,
    query_values,
    restore_query,
)
from trees.logic.formats import prolog
from trees.logic.language.literals import Atom, Var, calls, variables
from trees.logic.language.notation import name_of
from trees.logic.query import bindings
from trees.logic.query.errors import JoinTooLargeError

VALUE = """
value(count, Solutions, N) :- !, length(Solutions, N).
value(_, [], nan) :- !.
value(max, Solutions, V) :- pairs_keys(Solutions, Vs), max_list(Vs, V).
value(min, Solutions, V) :- pairs_keys(Solutions, Vs), min_list(Vs, V).
value(mean, Solutions, V) :-
    pairs_keys(Solutions, Vs), sum_list(Vs, Sum), length(Vs, N), V is Sum / N.
"""


def graphs(folder, seed):
    return ace(folder, helpers.random_graphs(seed), helpers.GRAPH_SETTINGS, helpers.GRAPH_RULES)[0]


def space_of(X):
    return QuerySpace(X.store, X.codes, X.bias)


def bred(space, n, seed=0):
    """The starting queries and the founders, then ``n`` of their descendants."""
    rng = np.random.default_rng(seed)
    found = space.starting() + space.founders(rng)
    for _ in range(n):
        mother, father = (found[i] for i in rng.integers(len(found) // 2, len(found), 2))
        found += filter(None, [space.child(mother, father, rng)])
    return list(dict.fromkeys(found))


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    space = space_of(X := graphs(tmp_path_factory.mktemp("graphs"), 0))
    return X, space, bred(space, 200)


@helpers.needs_prolog
def test_values_on_new_facts_are_prologs(tmp_path, searched):
    some, new = searched[2][::3], graphs(tmp_path, 1)
    assert {query.function for query in some} == {"count", "max", "min", "mean"}
    lines = [":- style_check(-singleton).", VALUE, new.to_prolog()]
    for query in some:
        value = name_of(query.variable) if query.variable else "1"
        solution = f"{value}-[{', '.join(map(name_of, variables(query.literals)))}]"
        found = f"findall({solution}, ({prolog.query(query.literals, None)}), All)"
        lines.append(
            f"column(Value) :- example(A), {found}, sort(All, Set), "
            f"value({query.function}, Set, Value)."
        )
    printed = helpers.run_prolog(tmp_path, "\n".join(lines), "forall(column(V), writeln(V))")
    ours = np.concatenate([query_values(new.store, new.codes, query) for query in some])
    np.testing.assert_allclose(ours, np.array(printed, dtype=float), atol=1e-12)


def test_the_search_sees_the_values_that_scoring_gives(searched):
    X, space, found = searched
    for query in found[::4]:
        stored = restore_query(json.loads(json.dumps(dump_query(query))))
        assert (stored, hash(stored)) == (query, hash(query))
        expected = query_values(X.store, X.codes, stored)
        np.testing.assert_array_equal(space.values(query), expected)
        np.testing.assert_array_equal(space.values(stored), expected)


def test_starting_columns_vary_and_differ_and_all_words_do(searched):
    X, space, found = searched
    starting = space.starting()
    columns = np.nan_to_num([space.values(query) for query in starting], nan=-99)
    assert 30 < len(np.unique(columns, axis=0)) == len(starting) <= 150
    assert np.ptp(columns, axis=1).all()
    assert space_of(X).starting() == starting
    assert len({query.words() for query in found}) == len(found) > len(starting) + 200


def test_descendants_keep_to_the_modes(searched):
    *_, found = searched
    assert max(query.size for query in found) > 5
    for query in found:
        used = Counter(calls(query.literals))
        assert used.keys() <= {("node", 3), ("near", 3), ("mass", 3), ("lonely", 2)}
        assert used["near", 3] <= 3
        assert used["lonely", 2] <= 1
        kinds = {"node": "gnc", "near": "gnn", "mass": "gnw", "lonely": "gn"}
        typed = {
            (arg, kind)
            for atom in query.literals
            if isinstance(atom, Atom)
            for arg, kind in zip(atom.args, kinds[atom.name], strict=True)
            if isinstance(arg, Var)
        }
        assert len(dict(typed)) == len(typed)
        assert query.variable is None or dict(typed)[query.variable] == "w"


def test_every_query_begins_with_the_root_and_no_label_counts(tmp_path):
    found = bred(space_of(ace(tmp_path, pairs(), PAIR_SETTINGS)[0]), 30)
    assert all(query.words().startswith("count(pair(A, B, C)") for query in found)
    assert "count(pair(A, B, C) and wrote(D, B) and wrote(D, C))" in [q.words() for q in found]
    unlabelled = pairs().replace("yes", "?").replace("no", "?")
    assert bred(space_of(ace(tmp_path, unlabelled, PAIR_SETTINGS)[0]), 30) == found


@pytest.mark.parametrize("types", ["", "typed_language(yes). type(has(k, p, n)). type(worn(p))."])
def test_numbers_that_only_name_things_are_not_summarised(tmp_path, types):
    kb = "".join(
        f"m({i}, c{i % 2}). has({i}, {100 + 7 * (i % 9)}, {i * i % 11}). has({i}, 100, 0).\n"
        f"worn({100 + 7 * (i % 8)}). batch({i}, {500 + i}).\n"
        for i in range(30)
    )
    modes = "rmode(has(+K, -P, -N)). rmode(worn(+P)). rmode(batch(+K, -S))."
    X, _ = ace(tmp_path, kb, f"predict(m(+k, -c)). {modes} {types}")
    summaries = [query for query in space_of(X).starting() if query.variable]
    assert summaries[0].words() == "max(C: has(A, B, C))"
    for query in summaries:
        assert np.nanmax(query_values(X.store, X.codes, query)) < 11


def test_examples_without_any_facts(tmp_path, searched):
    X, _ = ace(tmp_path, "graph(1, ?).", helpers.GRAPH_SETTINGS, helpers.GRAPH_RULES)
    assert space_of(X).starting() == space_of(X).founders(np.random.default_rng(0)) == []
    for query in searched[1].starting():
        expected = [0 if query.function == "count" else np.nan]
        np.testing.assert_array_equal(query_values(X.store, X.codes, query), expected)


def test_large_joins(tmp_path, monkeypatch):
    X = graphs(tmp_path, 0)
    query = Query(tuple(Atom("mass", (Var(0), Var(i), Var(i + 1))) for i in (1, 3, 5)))
    expected = query_values(X.store, X.codes, query)
    monkeypatch.setattr(bindings, "MAX_JOIN_CELLS", 2000)
    np.testing.assert_array_equal(query_values(X.store, X.codes, query), expected)
    assert np.isnan(space_of(X).values(query)).all()
    monkeypatch.setattr(bindings, "MAX_JOIN_CELLS", 100)
    with pytest.raises(JoinTooLargeError):
        query_values(X.store, X.codes, query)


def test_a_sample_chooses_the_queries_of_many_examples(tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "MAX_SURVEYED_EXAMPLES", 50)
    X, _ = ace(tmp_path, pairs(), PAIR_SETTINGS)
    space, pair = space_of(X), Atom("pair", (Var(0), Var(1), Var(2)))
    assert set(space.starting()) >= {Query((pair, Atom("old", (Var(i),)))) for i in (1, 2)}
    for query in space.starting():
        np.testing.assert_array_equal(space.values(query), query_values(X.store, X.codes, query))


JSON = st.recursive(
    st.none() | st.integers(-1, 3) | st.floats() | st.sampled_from(["Atom", "max", ">", "Link"]),
    lambda items: st.lists(items, max_size=3) | st.dictionaries(st.text(max_size=1), items),
    max_leaves=5,
)


@given(st.data())
def test_a_damaged_query_is_refused_or_can_be_computed(searched, data):
    X, _, found = searched
    stored = part = [dump_query(found[data.draw(st.integers(0, 149))])]
    i = 0
    while isinstance(part[i], list) and part[i] and data.draw(st.integers(0, 4)):
        part = part[i]
        i = data.draw(st.integers(0, len(part) - 1))
    part[i] = data.draw(JSON)
    try:
        query = restore_query(stored[0])
    except ValueError:
        return
    assert query.words()
    assert query_values(X.store, X.codes, query).shape == (len(X),)
