import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.trees.logic import helpers
from tests.trees.logic.helpers import ace
from trees.logic import LogicalTreeClassifier, read_ace
from trees.logic.query import bindings

KEYS = "".join(
    f"m({i}, {'bad' if i % 2 else 'good'}). part({i}, p{i % 2}). part({i}, p2).\n" for i in range(8)
)
MODELS = "".join(
    f"begin(model({i})). {'bad' if i % 2 else 'good'}. part(p{i % 2}). end(model({i})).\n"
    for i in range(8)
)
PREDICT = "predict(m(+k, -c)).\n"
SETTINGS = PREDICT + "rmode(part(+K, #[p1])).\n"
REFERENCE = {
    "mach/examples/mach": 15,
    "mach/keys/mach": 15,
    "bongard/examples/bongard": 392,
    "bongard/keys/bongard": 392,
    "muta/muta": 180,
}


def outline(text):
    """The predicates, constants and leaf counts of a printed tree, in order."""
    text = re.sub(r"(\d)\.0|, p=[\d.]+|\b[A-Z]\d*\b", r"\1", text)
    return re.findall(r"\w+", text)


@pytest.mark.parametrize("name", REFERENCE)
def test_trees_are_tildes(reference_data, tmp_path, name):
    base = reference_data / "relational/ace" / name
    X, y = read_ace(base.with_suffix(".kb"))
    model = LogicalTreeClassifier().fit(X, y)
    assert (model.predict(X) == y).sum() == REFERENCE[name]
    printed = base.with_suffix(".out.tilde").read_text().split("pruned tree:")[-1].split("-----")[0]
    assert outline(model.to_text()) == outline(printed[re.search(r".*\?", printed).start() :])


@helpers.needs_prolog
@pytest.mark.parametrize("name", REFERENCE)
def test_prolog_agrees_on_aces_examples(reference_data, tmp_path, name):
    X, y = read_ace(reference_data / "relational/ace" / f"{name}.kb")
    helpers.assert_prolog_agrees(tmp_path, LogicalTreeClassifier(prune=False).fit(X, y), X)


def test_models_form_with_rules_over_a_models_own_facts(tmp_path):
    settings, rules = "classes([good, bad]). rmode(risky).", "weak(p1). risky :- part(P), weak(P)."
    X, y = ace(tmp_path, MODELS, settings, rules)
    model = LogicalTreeClassifier().fit(X, y)
    assert model.justify(X[3])[0].facts == ("risky(3)",)
    new = "begin(model(a)). part(p1). end(model(a)). begin(model(b)). end(model(b))."
    X, y = ace(tmp_path, new, settings, rules)
    assert (y, X.keys.tolist(), model.predict(X).tolist()) == (None, ["a", "b"], ["bad", "good"])


def test_lookahead_finds_what_no_single_literal_does(tmp_path):
    settings = PREDICT + "rmode(part(+K, -P)). lookahead(part(K, P), weak(P)).\n"
    for depth, score in ((0, 0.5), (1, 1)):
        X, y = ace(tmp_path, KEYS, settings + f"max_lookahead({depth}).", "weak(p1).")
        assert LogicalTreeClassifier().fit(X, y).score(X, y) == score


def test_a_mode_is_used_no_more_often_than_its_limit(tmp_path):
    settings = "predict(graph(+g, -c)). minimal_cases(1). rmode(2: edge(+G, +-A, +-B))."
    X, y = ace(tmp_path, helpers.random_graphs(0, n=150), settings)
    tree = LogicalTreeClassifier(prune=False).fit(X, y).tree_
    assert max(sum(held for _, held in tree.steps(leaf)) for leaf in tree.leaves()) == 2


def test_files_as_people_save_them(tmp_path):
    kb = "\ufeff/* parts */\r\n:- dynamic part/2.\r\n" + KEYS.replace("p1", "'p1'") + "m(9, ?). %"
    X, y = ace(tmp_path, kb, SETTINGS + "talking(4). use_packs(ilp).")
    assert y.tolist() == ["good", "bad"] * 4 + [None]
    assert LogicalTreeClassifier().fit(X[:8], y[:8]).score(X[:8], y[:8]) == 1


CHAIN = "".join(f"r{i}(X) :- r{i + 1}(X). " for i in range(3000))
DOUBLING = "d0(X) :- X > 0. " + "".join(f"d{i + 1}(X) :- d{i}(X), d{i}(X). " for i in range(40))


@pytest.mark.parametrize(
    ("settings", "rules", "message"),
    [
        ("tilde_mode(regression).", "", r"x\.s, line 3: the setting tilde_mode\(regression\)"),
        ("aggregate_condition(a, b).", "", r"line 3: the setting aggregate_condition/2"),
        ("rmode(#(3*1*X: part(_, X), part(+K, X))).", "", r"line 3: .*#"),
        ("rmode(member(+X, [a])).", "", "line 3: the built-in member/2"),
        ("rmode(m(+K, #[bad])).", "", "line 3: .*leak"),
        ("rmode(r(+K)).", "r(K) :- m(K, bad).", "line 3: .*leak"),
        ("rmode(r(+K)).", "r(X) :- s(X).\ns(X) :- r(X).", r"x\.bg, line \d: recursion"),
        ("rmode(r(+K, -Y)).", "\nr(X, Y) :- Y is X + 1.", "line 2: is/2"),
        ("rmode(s(+K)).", "s(X) :- r(X). r(X) :- (a -> b ; c).", "line 1: ->/2"),
        ("rmode(r(+K)).", "r([H|T]).", "line 1: list patterns"),
        ("", ":- consult(other).", "line 1: the directive consult"),
        ("", "a.\nb(c", "line 2: the last clause has no full stop"),
        ("", "a(b).\na(c) a(d).", "line 2: cannot read"),
        ("", "a(" * 5000 + "b" + ")" * 5000 + ".", "nested over 50"),
        ("rmode(r0(+K)).", CHAIN, "nested over 100"),
        ("rmode(r).", "r :- " + ", ".join(["(a ; b)"] * 40) + ".", "over 1000 alternatives"),
        ("rmode(d40(+X)).", DOUBLING, "over 100 literals"),
        ("rmode(r(+K)).", "r(A) :- " + "part(_, _), " * 9 + "part(A, _).", "line 1: A join has"),
        ("", "m(K, bad) :- part(K, _), !.", "line 1: !/0"),
        ("", "m(1, good).", "example 1 has several classes"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals_name_the_construct_and_line(tmp_path, monkeypatch, settings, rules, message):
    monkeypatch.setattr(bindings, "MAX_JOIN_CELLS", 10**6)
    with pytest.raises(ValueError, match=message):
        ace(tmp_path, KEYS, SETTINGS + settings, rules)


SAMPLES = [
    (helpers.random_graphs(0, n=8), helpers.GRAPH_SETTINGS, helpers.GRAPH_RULES),
    (
        MODELS,
        "classes([good, bad]). rmode(part(+-P)). rmode(risky(+P)). rmode(part(#)). "
        "lookahead(part(P), eq(P, #[p1])).",
        "weak(p1). risky(P) :- part(P), \\+ weak(P). eq(X, X).",
    ),
    (
        KEYS,
        PREDICT + "root((m(K, C), part(K, P))). m_estimate(m(2)). exhaustive_lookahead(1). "
        "typed_language(yes). type(part(k, p)). type(eq(p, p)). type(eq(k, k)). accuracy(0.9). "
        "rmode(part(+K, -P)). rmode(#(1*2*X: member(X, [p0, p1]), eq(+P, X))). "
        "auto_lookahead(part(K, P), [P]).",
        "eq(A, B) :- A == B. first([H|T], H).",
    ),
    (KEYS, "predict(n(+k, +p, -c)). rmode(part(+K, #)).", "n(K, P, C) :- part(K, P), m(K, C)."),
]
WORDS = ["X", "G", "N", "_", "+X", "-Y", "#", "#[]", "#[1,a]", "[]", "0", "-1.5", "part", "node"]
WORDS += ["good", "graph", "same", "heavy", "'$model'", "true", "'\\x0\\'", "f(X)", "X > 1", ""]
MARKS = [*",;().+-#=<>[]'%:", ":-", "\\+", "\\=", ""]


@given(st.sampled_from(SAMPLES), st.data())
def test_fuzzed_files_give_a_model_or_a_clear_error(tmp_path_factory, sample, data):
    files = [re.findall(r"\w+|:-|\s+|.", text) for text in sample]
    for _ in range(data.draw(st.integers(1, 3))):
        tokens = data.draw(st.sampled_from(files))
        i = data.draw(st.integers(0, len(tokens) - 1))
        tokens[i] = data.draw(st.sampled_from(WORDS if tokens[i].isalnum() else MARKS))
    try:
        X, y = ace(tmp_path_factory.getbasetemp(), *map("".join, files))
        model = LogicalTreeClassifier.for_ensemble(max_depth=3, random_state=0).fit(X, y)
    except ValueError as error:
        if not re.search(
            r"x\.(kb|s|bg)|label|class|without a list|y is None|with a key", str(error)
        ):
            raise
    else:
        again = LogicalTreeClassifier()
        again._restore(model._fitted_state())
        assert again.predict(X).tolist() == model.predict(X).tolist()
