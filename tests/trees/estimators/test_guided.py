import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keel
from tests.trees import naive
from trees import C45Classifier, GARGDTClassifier, RGDTClassifier
from trees.engine import grower
from trees.engine.searching.genetics import Rates, evolve


@pytest.fixture(scope="module")
def parity():
    """Two columns decide together, and a third tempts a greedy tree."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(["no", "yes"], (400, 8)), columns=[*"abcdefgh"])
    y = X["b"] != X["e"]
    return X.assign(a=y ^ (rng.random(400) < 0.3)), y


def test_root_guidance_finds_what_a_greedy_root_misses(parity):
    X, y = parity
    assert C45Classifier(max_depth=2).fit(X, y).score(X, y) < 0.8
    model = RGDTClassifier(max_depth=2).fit(X, y)
    assert (model.score(X, y), model.root_attribute_, model.n_leaves_) == (1, "b", 4)


@given(naive.tables())
def test_rgdt_fits_its_rows_at_least_as_well_as_c45(table):
    assert RGDTClassifier().fit(*table).score(*table) >= C45Classifier(prune=False).fit(
        *table
    ).score(*table)


def test_the_search_names_its_attributes_and_stops_at_the_threshold(parity):
    model = GARGDTClassifier(fitness="accuracy", random_state=0).fit(*parity)
    assert {"b", "e"} <= {*model.selected_attributes_}
    assert model.used_attributes_ == ["b", "e"]
    assert model.fitness_history_[-1] == 1
    assert len(model.fitness_history_) < 50


def test_only_training_accuracy_rewards_memorising():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.choice([*"abc"], (200, 10))), rng.integers(2, size=200)
    settings = {"n_generations": 5, "prune": False, "min_leaf_weight": 1, "random_state": 0}
    for fitness, low, high in ("training_accuracy", 0.85, 1), ("accuracy", 0.5, 0.66):
        history = GARGDTClassifier(fitness=fitness, **settings).fit(X, y).fitness_history_
        assert low < history[-1] <= high
        assert (np.diff(history) >= 0).all()


@pytest.mark.parametrize("size", [0, 4])
def test_the_cache_of_splits_changes_no_result(size, monkeypatch):
    X, y = keel.load("cleveland-0_vs_4")
    usual = GARGDTClassifier(n_generations=4, random_state=0).fit(X, y)
    monkeypatch.setattr(grower, "CACHE_SIZE", size)
    other = GARGDTClassifier(n_generations=4, random_state=0).fit(X, y)
    assert (other.rules(), [*other.fitness_history_]) == (usual.rules(), [*usual.fitness_history_])


@given(st.integers(1, 9), st.integers(0, 99), st.floats(0, 1))
def test_breeding_keeps_the_best_and_leaves_no_subset_empty(n_genes, seed, mutation):
    search = evolve(n_genes, np.full(6, 0.1), Rates(0.6, mutation), seed)
    parents = next(search)
    parents.fitness[:] = np.random.default_rng(seed).random(6)
    best = parents.genes[parents.fitness.argmax()].copy()
    assert parents.genes.any(axis=1).all()
    children = next(search)
    assert (children.genes[0] == best).all()
    assert children.genes.any(axis=1).all()


def test_without_mutation_a_child_is_one_parents_head_on_anothers_tail():
    search = evolve(30, np.full(9, 0.5), Rates(1.0, 0.0), 0)
    parents = next(search).genes.copy()
    crosses = {(*a[:k], *b[k:]) for a in parents for b in parents for k in range(1, 30)}
    children = {*map(tuple, next(search).genes)}
    assert children <= crosses
    assert children - {*map(tuple, parents)}
