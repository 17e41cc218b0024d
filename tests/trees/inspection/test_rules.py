import io
import re

import numpy as np
import pandas as pd
import pytest

from ensembles import UBEATClassifier, load, save
from trees import (
    AlphaTreeClassifier,
    BudgetedGARGDTClassifier,
    C45Classifier,
    CARTClassifier,
    GARGDTClassifier,
)

Y = ["no"] * 4 + ["yes"] * 4


@pytest.mark.parametrize(
    ("values", "left", "right"),
    [
        ([1, 1, 1, 1, 2, 2, 2, 2], "x <= 1.5", "x > 1.5"),
        ([*"aaaabbbb"], "x = b", "x != b"),
        ([False] * 4 + [True] * 4, "x = False", "x = True"),
        ([1, 2, 3, 4] + [np.nan] * 4, "x is not missing", "x is missing"),
        (pd.to_datetime(["2020-01-01"] * 4 + ["2020-01-03"] * 4), "x <= 2020-01-02", "x > 2020"),
    ],
)
def test_a_rule_speaks_in_its_columns_terms(values, left, right):
    first, second = str(AlphaTreeClassifier().fit(pd.DataFrame({"x": values}), Y)).splitlines()
    assert first.startswith(f"IF {left} THEN ")
    assert second.startswith(f"IF {right}")
    assert second.endswith("(4 of 4 rows)")


def test_tests_of_one_column_merge_into_one_condition():
    X = pd.DataFrame({"age": range(30)})
    model = CARTClassifier().fit(X, X["age"].between(10, 19))
    assert "IF 9.5 < age <= 19.5 THEN True (10 of 10 rows)" in model.rules()


def counts_in(rules):
    return np.array(re.findall(r"\(([\d.]+) of ([\d.]+) rows?", rules), dtype=float)


@pytest.mark.parametrize(
    "model",
    [C45Classifier(class_weight={True: 7}), GARGDTClassifier(n_generations=2, random_state=0)],
)
def test_leaves_count_rows_whatever_their_weights_and_shrinkage(model, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 20, (300, 3)), columns=[*"abc"])
    y = X["a"] + rng.normal(0, 4, 300) > 16
    save(model.fit(X, y, rng.uniform(0.5, 2, 300)), tmp_path / "tree.zip")
    rules = load(tmp_path / "tree.zip").rules()
    assert "; estimate " in rules
    for line in rules.splitlines():
        premise, label = re.match(r"IF (.*) THEN (\w+)", line).groups()
        labels = y[X.eval(premise.replace(" AND ", " and "))]
        assert counts_in(line).tolist() == [[(labels == (label == "True")).sum(), len(labels)]]


@pytest.mark.parametrize("member", [None, AlphaTreeClassifier()])
def test_a_members_leaves_count_the_rows_of_its_bag(member):
    X = np.random.default_rng(0).normal(size=(400, 4))
    y = X[:, 0] + X[:, 1] > 1.5
    tree = UBEATClassifier(member, 4, random_state=0).fit(X, y).estimators_[0]
    counts, in_bag = counts_in(tree.rules()), tree.tree_.counts[0]
    assert (counts == counts.round()).all()
    assert counts[:, 1].sum() == in_bag.sum()
    assert y.sum() / 2 < in_bag[1] <= y.sum()
    assert any(
        re.search(r": \d+ of \d+ row", text.get_text()) for text in tree.plot().axes[0].texts
    )


def test_a_constructed_attribute_is_defined_below_the_rules():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["in", "out"])
    text = BudgetedGARGDTClassifier(random_state=0).fit(X, X["in"] > X["out"]).rules()
    assert "z1 <=" in text
    assert all(word in text.splitlines()[-1] for word in ("WHERE z1 = ", "(in ", "(out "))


@pytest.mark.parametrize("name", ["age[<5]", "<b>", "=1+1", "it's", r"$\oops{ $"])
def test_names_stay_text_in_rules_and_pictures(name):
    X = pd.DataFrame({name: [name] * 4 + ["other"] * 4})
    model = C45Classifier().fit(X, [name] * 4 + ["rest"] * 4)
    assert f"IF {name} = {name} THEN {name} " in model.rules()
    for figure in model.plot(), model.explain(X, name).plot():
        figure.savefig(io.BytesIO(), format="png")
        axes = figure.axes[0]
        assert f"{name} = {name}" in [t.get_text() for t in (*axes.texts, *axes.get_yticklabels())]


def test_a_very_deep_tree_fits_prints_saves_and_loads(tmp_path):
    X, y = np.arange(6000.0)[:, None], np.arange(6000) // 2 % 2
    model = CARTClassifier(prune=True).fit(X, y)
    nodes, depths = model.tree_.nodes, np.zeros(len(model.tree_.nodes))
    for i, (first, n) in enumerate(nodes[["first_child", "n_children"]].tolist()):
        depths[first : first + n] = depths[i] + 1
    assert depths.max() > 2000
    assert len(model.rules().splitlines()) == model.n_leaves_
    assert model.plot().axes
    save(model, tmp_path / "deep.zip")
    assert load(tmp_path / "deep.zip").score(X, y) == 1
