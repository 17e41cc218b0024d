"""The settings of ACE files: those that shape the tree, and those that cannot."""

import numpy as np
import pytest

from tests.trees.logic import helpers
from tests.trees.logic.formats.test_ace import KEYS, MODELS, PREDICT, SETTINGS
from tests.trees.logic.helpers import ace, needs_prolog, run_prolog
from trees.logic import LogicalTreeClassifier, read_ace

HARMLESS = """
:- use_module(library(lists)), write(starting), nl.
discretize(equal_freq). discretization(bounds(3)). to_be_discretized(part(_, P), [P]).
query_batch_size(50000). use_packs(cf_ilp). tilde_rst_optimization(no). exhaustive_lookahead(0).
write_predictions([testing, distribution]). output_options([c45, prolog]). ftest(0.01).
warmr_maxdepth(3). leave_out(false). confidence_level(0.25). pruning(c45). accuracy(1).
root(m(K, C)). execute(loofl(tilde, [1])). execute(quit).
"""
UNUSED_RULES = """
app([], L, L). app([H|T], L, [H|R]) :- app(T, L, R).
half(X, Y) :- X > 0, !, Y is X / 2.
above(X, Y) :- on(X, Z), above(Z, Y).
"""
PAIR_TYPES = """
typed_language(yes). type(pair(key, person, person)). type(wrote(paper, person)). type(old(person)).
rmode(wrote(+-Paper, +Person)). rmode(old(+Person)).
"""
PAIR_SETTINGS = PAIR_TYPES + "predict(advises(+key, -c)). root((advises(K, C), pair(K, _, _))). "


def pairs(seed=0, n=10):
    """One person advises another if the first is old and they wrote a paper together."""
    rng, lines = np.random.default_rng(seed), []
    wrote = rng.random((n, n)) < 0.25
    lines += [f"wrote(w{paper}, p{person})." for paper, person in np.argwhere(wrote)]
    lines += [f"old(p{person})." for person in range(0, n, 2)]
    for key, (a, b) in enumerate(np.ndindex(n, n)):
        label = "yes" if a % 2 == 0 and (wrote[:, a] & wrote[:, b]).any() else "no"
        lines += [f"advises({key}, {label}).", f"pair({key}, p{a}, p{b})."]
    return "\n".join(sorted(lines)) + "\n"


def fitted(folder, kb, settings, rules="", **params):
    X, y = ace(folder, kb, settings, rules)
    return LogicalTreeClassifier(**params).fit(X, y), X, y


def test_what_cannot_change_the_tree_does_not(tmp_path):
    plain, *_ = fitted(tmp_path, KEYS, SETTINGS)
    assert fitted(tmp_path, KEYS, SETTINGS + HARMLESS, UNUSED_RULES)[0].to_text() == plain.to_text()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("pruning(vsb).", r"the setting pruning\(vsb\)"),
        ("leave_out(part(_, p1)).", "the setting leave_out"),
        ("leave_out(K) :- part(K, p1).", "a rule for leave_out"),
        ("sampling_strategy(fixed(100)).", "the setting sampling_strategy"),
        ("minimal_case(3).", r"the setting minimal_case\(3\)"),
        (":- use_module(mine).", "the directive use_module"),
        ("confidence_level(0).", "confidence_level must be"),
        ("m_estimate(m(-1)).", "m_estimate must be"),
        ("rmode(#(1*9*C: threshold(part(_, P), [P], C), +P < C)).", "constant generator"),
        ("root((m(K, C), part(K, C))).", "leak the label"),
        ("root(m(K, bad)).", "leak the label"),
        ("root((m(K, _), m(K, bad))).", "leak the label"),
        ("root(part(K, P)).", "must hold m/2"),
        ("root((m(K, _), P > 1)).", "before anything binds it"),
        ("root((m(K, _), part(K, #))).", "cannot hold #"),
        ("root(true). root(true).", "a second root"),
        ("auto_lookahead(part(K, P), [Q]).", "some of its variables"),
    ],
)
def test_what_would_change_it_is_refused_with_its_line(tmp_path, setting, message):
    with pytest.raises(ValueError, match=rf"x\.s, line 3: .*{message}"):
        ace(tmp_path, KEYS, SETTINGS + setting)


@needs_prolog
def test_a_root_binds_variables_for_every_test(tmp_path):
    model, X, y = fitted(tmp_path, pairs(), PAIR_SETTINGS + "exhaustive_lookahead(1).")
    assert model.score(X, y) == 1
    assert model.to_text().startswith("pair(A, B, C) and wrote(D, B) and wrote(D, C) ?")
    new = pairs(seed=1).replace("pair(0, p0, p0).\n", "")  # the root fails for this example
    X, _ = ace(tmp_path, new, PAIR_SETTINGS)
    assert model.apply(X)[0] == len(model.tree_.tests) - 1
    goal = "forall(advises(K, _), (predicted(K, C), writeln(C)))"
    assert run_prolog(tmp_path, model.to_prolog() + new, goal) == model.predict(X).tolist()


def test_a_root_may_mark_the_key_by_its_type_or_be_about_a_model(tmp_path):
    expected = fitted(tmp_path, pairs(), PAIR_SETTINGS)[0].to_text()
    by_type = PAIR_SETTINGS.replace("advises(K, C), ", "")
    assert fitted(tmp_path, pairs(), by_type)[0].to_text() == expected
    settings = "classes([good, bad]). root(part(P)). rmode(weak(+P))."
    model, *_ = fitted(tmp_path, MODELS, settings, "weak(p1).")
    assert model.to_text().startswith("part(A, B) and weak(B) ?")


@needs_prolog
def test_a_target_with_several_keys(tmp_path):
    expected, one_key, _ = fitted(tmp_path, pairs(), PAIR_SETTINGS)
    rule = "advises(A, B, C) :- pair(K, A, B), advises(K, C)."
    settings = PAIR_TYPES + "predict(advises(+person, +person, -c))."
    model, X, _ = fitted(tmp_path, pairs(), settings, rule)
    assert model.to_text() == expected.to_text().replace("pair(", "advises_key(")
    assert (len(X), X.keys[0]) == (len(one_key), "p0+p0")
    helpers.assert_prolog_agrees(tmp_path, model, X)


def test_a_comparison_counts_for_the_predicate_that_gave_its_value(tmp_path):
    settings = PREDICT + "rmode(part(+K, -P)). lookahead(part(K, P), eq(P, #[p1]))."
    model, *_ = fitted(tmp_path, KEYS, settings, "eq(A, B) :- A == B.")
    assert model.importances_.to_dict() == {"part": 1}


def test_a_key_written_as_a_variable_has_its_declared_type(tmp_path):
    settings = "predict(m(+K, -C)). typed_language(yes). type(m(k, c)). type(part(k, p)). "
    model, X, y = fitted(tmp_path, KEYS, settings + "rmode(part(+K, #[p1])).")
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("m(2)", (4 + 2 * 0.4) / 6), ("m(0.5)", 4.2 / 4.5), ("laplace", 5 / 6), ("none", 1)],
)
def test_m_estimate(tmp_path, setting, expected):
    kb = KEYS + "m(8, good). m(9, good)."
    model, X, _ = fitted(tmp_path, kb, f"{SETTINGS} m_estimate({setting}).")
    again = LogicalTreeClassifier()
    again._restore(model._fitted_state())
    assert again.predict_proba(X[1])[0] == pytest.approx([expected, 1 - expected])


def test_the_m_estimate_draws_every_leaf_to_the_overall_shares(tmp_path):
    settings = helpers.GRAPH_SETTINGS + "m_estimate(m(3)). pruning(none)."
    model, X, y = fitted(tmp_path, helpers.random_graphs(0), settings, helpers.GRAPH_RULES)
    leaves, yes = model.apply(X), y == "yes"
    expected = (np.bincount(leaves, yes) + 3 * yes.mean()) / (np.bincount(leaves) + 3)
    assert model.predict_proba(X)[:, 1] == pytest.approx(expected[leaves])


def test_settings_for_pruning_and_stopping(tmp_path):
    def tree(setting, **params):
        settings, kb = helpers.GRAPH_SETTINGS + setting, helpers.random_graphs(1, n=80)
        return fitted(tmp_path, kb, settings, helpers.GRAPH_RULES, **params)[0].tree_

    sizes = [len(tree(f"confidence_level({level}).").tests) for level in (0.001, 0.25, 0.95)]
    assert sizes[0] < sizes[1] < sizes[2]
    assert tree("pruning(none).").tests == tree("", prune=False).tests
    early = tree("pruning(none). accuracy(0.7).")
    purity = early.counts.max(axis=1) / early.counts.sum(axis=1)
    assert purity[early.inner].max() < 0.7 <= purity[purity < 1].max()


@pytest.mark.parametrize(
    ("setting", "score"),
    [
        ("", 0.5),
        ("max_lookahead(0). exhaustive_lookahead(1).", 1),
        ("auto_lookahead(part(K, P), [P]).", 1),
        ("auto_lookahead(part(K, P), [P]). max_lookahead(0).", 0.5),
        ("auto_lookahead(part(K, P), [K]).", 0.5),
        ("rmode(#(1*2*P: member(P, [p2, p1]), part(+K, P))).", 1),
        ("rmode(#(1*1*P: member(P, [p2, p1]), part(+K, P))).", 0.5),
    ],
)
def test_automatic_lookahead_and_listed_constants(tmp_path, setting, score):
    settings = PREDICT + "rmode(part(+K, -P)). rmode(weak(+P)). " + setting
    model, X, y = fitted(tmp_path, KEYS, settings, "weak(p1).")
    assert model.score(X, y) == score


@pytest.mark.parametrize(("kinds", "score"), [("a", 0.5), ("ap", 1), ("pa", 1), ("ab", 0.5)])
def test_a_predicate_may_have_several_types(tmp_path, kinds, score):
    settings = PREDICT + "typed_language(yes). exhaustive_lookahead(1). type(part(k, p)). "
    settings += "rmode(part(+K, -P)). rmode(weak(+P)). "
    settings += "".join(f"type(weak({kind})). " for kind in kinds)
    model, X, y = fitted(tmp_path, KEYS, settings, "weak(p1).")
    assert model.score(X, y) == score


@needs_prolog
@pytest.mark.parametrize("name", ["uwcse/uwcse", "muta-discrete/muta-d"])
def test_researchers_files_export_programs_that_run_beside_them(reference_data, tmp_path, name):
    base = reference_data / "relational/ace" / name
    X, y = read_ace(base.with_suffix(".kb"))
    model = LogicalTreeClassifier(prune=False, max_depth=6).fit(X, y)
    assert len(model.tree_.inner) >= 3
    facts = sorted(base.with_suffix(".kb").read_text().splitlines())
    program = "\n".join([model.to_prolog(), base.with_suffix(".bg").read_text(), *facts, ""])
    goal = f"forall(member(K, {X.keys.tolist()}), (predicted(K, C), writeln(C)))"
    assert run_prolog(tmp_path, program, goal) == model.predict(X).tolist()
