"""One generation of the budgeted search: each individual grows one tree on a bag."""

from typing import NamedTuple

import numpy as np

from trees import sizes
from trees.engine.compile import kernel, routine
from trees.engine.growing.growth import estimate_shares, grow
from trees.engine.inputs import GAIN, Attributes, GrowthSettings, TrainingTable
from trees.engine.predicting.counting import count_rows
from trees.engine.predicting.traversal import traverse
from trees.engine.rng import below, uniform
from trees.engine.routing import load
from trees.engine.searching.genetics import Population, fitness_of
from trees.engine.sums import total
from trees.engine.tree import N_LEVELS, N_NODES, GrowingTree, TreeView
from trees.engine.workspace import DONE, RowStack, SplitSpace

GROWING, VALIDATION, WHOLE = range(3)  # the parts of a bag
CANDIDATE_SHRINKAGE = 3.0  # a single tree is validated, and needs more than a member of a forest
WEAK = 0.3  # a column is weak with under this share of the merit of the best three
MAX_DEPTH = 64
# The breadth of the search: in a candidate, in the best as it grows on, and if it is grown afresh.
CANDIDATE_BREADTH, EXTENDED_BREADTH, REGROWN_BREADTH = 1.0, 2.0, 3.0
DROP = 0.35  # the chance that an individual drops a weak column, where there are many


class GenerationSettings(NamedTuple):
    """How the trees are grown."""

    min_leaf_weight: float
    softness: float
    is_hard: bool  # whether every test is to send each row one way
    root_guided: bool
    shrinkage: float  # a factor on the amount that the candidates' loss suggests
    regrown_shrinkage: float  # a further factor, for a tree that is grown afresh
    leaf_per_shrinkage: float  # such a tree's least leaf weight, for each unit of its shrinkage


class BagRows(NamedTuple):
    """Some bags' rows and draws, end to end, with the labels and weights of the whole table."""

    rows: np.ndarray
    draws: np.ndarray
    starts: np.ndarray
    alphas: np.ndarray
    masses: np.ndarray  # of each class in each bag
    labels: np.ndarray
    weights: np.ndarray


class BagSpace(NamedTuple):
    """Space for a generation. ``rows``, ``weights`` and ``sizes`` have a row for each part."""

    rows: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    columns: np.ndarray
    votes: np.ndarray
    falls: np.ndarray  # in impurity, at each attribute's tests in this generation


@kernel
def divide_bag(source: BagRows, number: int, labels: np.ndarray, bag: BagSpace) -> None:
    """Copy a bag's ``labels``, and list its three parts, each weighted to the class masses."""
    start, stop, masses = source.starts[number], source.starts[number + 1], source.masses
    rows, draws = source.rows[start:stop], source.draws[start:stop]
    for i in range(len(rows)):
        labels[i] = source.labels[rows[i]]
    for part in range(3):
        n = at = 0
        for c in range(len(masses)):
            first, weight = n, 0.0
            while at < len(draws) and labels[at] == c:
                belongs = (draws[at] > 0) == (part == GROWING)
                if part == WHOLE or (belongs and n - first < sizes.CANDIDATE_ROWS):
                    bag.rows[part, n], bag.weights[part, n] = at, source.weights[rows[at]]
                    weight += bag.weights[part, n]
                    n += 1
                at += 1
            for i in range(first, n):
                bag.weights[part, i] *= masses[c] / weight
        bag.sizes[part] = n


@kernel
def run_generation(
    table: TrainingTable,
    settings: GenerationSettings,
    alpha: float,
    population: Population,
    candidate: GrowingTree,
    fittest: GrowingTree,
    bag: BagSpace,
    stack: RowStack,
    space: SplitSpace,
    state: np.ndarray,
) -> int:
    """Set each individual's fitness, and return the best, or −1 if out of space.

    Its tree is left in ``fittest``, grown on with the whole bag, validation rows included, and
    with the bag's rows as its counts.
    """
    weight, least = total(bag.weights[WHOLE, : bag.sizes[WHOLE]]), settings.min_leaf_weight
    is_regrown = bag.sizes[GROWING] + bag.sizes[VALIDATION] < bag.sizes[WHOLE]
    lightest = max(least, is_regrown * sizes.CANDIDATE_LEAF_SHARE * weight)
    best, growth = 0, _growth(alpha, lightest, 0.0, CANDIDATE_BREADTH)
    for i in range(len(population.genes)):
        candidate.size[N_NODES] = candidate.size[N_LEVELS] = 0
        _load(stack, bag, GROWING)
        subset = _attributes(population.genes[i], settings.root_guided, bag.columns, state)
        if grow(table, growth, subset, candidate, stack, space, state, None) != DONE:
            return -1
        estimate_shares(candidate, CANDIDATE_SHRINKAGE)
        _add_falls(candidate, bag.falls)
        rows, weights = _load(stack, bag, VALIDATION)
        for j in range(len(rows)):
            stack.weights[j] = 1.0
        view = TreeView(candidate.nodes, candidate.levels, candidate.values)
        if not traverse(view, table.values, stack, bag.votes):
            return -1
        population.fitness[i] = fitness_of(bag.votes, table.labels, rows, weights, True)
        if i == 0 or population.fitness[i] > population.fitness[best]:
            best = i
            _copy_tests(candidate, fittest)
    _load(stack, bag, WHOLE)
    validated = bag.weights[VALIDATION, : bag.sizes[VALIDATION]]
    shrinkage = settings.shrinkage * _shrinkage(candidate.counts[0], validated, population.fitness)
    subset = _attributes(population.genes[best], settings.root_guided, bag.columns, state)
    if is_regrown:  # at most its root is kept
        if fittest.size[N_NODES] > 1:
            bag.columns[-1] = fittest.nodes[0]["column"]
        fittest.size[N_NODES] = fittest.size[N_LEVELS] = 0
        shrinkage *= settings.regrown_shrinkage
        least = max(least, settings.leaf_per_shrinkage * shrinkage)
    softness = 0.0 if settings.is_hard else settings.softness
    growth = _growth(alpha, least, softness, REGROWN_BREADTH if is_regrown else EXTENDED_BREADTH)
    if grow(table, growth, subset, fittest, stack, space, state, None) != DONE:
        return -1
    if settings.is_hard or fittest.size[N_NODES] > sizes.MAX_SOFT_NODES:
        _harden(fittest.nodes[: fittest.size[N_NODES]])
    estimate_shares(fittest, shrinkage)
    _load(stack, bag, WHOLE)
    return best if count_rows(fittest, table.values, table.labels, stack) else -1


@routine
def _growth(alpha: float, least: float, softness: float, breadth: float) -> GrowthSettings:
    return GrowthSettings(GAIN, alpha, least, MAX_DEPTH, True, False, softness, breadth, 2)


@routine
def _shrinkage(masses: np.ndarray, validated: np.ndarray, fitness: np.ndarray) -> float:
    """Return how much to shrink the best tree: the noisier the labels proved, the more."""
    weight, at_chance = total(masses), 1e-300
    for c in range(len(masses)):
        at_chance += 0.5 * masses[c] * (1.0 - masses[c] / weight)
    loss = total(validated) - total(fitness) / len(fitness)
    least, most = sizes.LEAST_SHRINKAGE_CAP, sizes.MOST_SHRINKAGE_CAP
    cap = least + (most - least) * min(loss / at_chance, 1.0) ** 4
    return min(sizes.SHRINKAGE_PER_WEIGHT * weight, cap)


@routine
def _load(stack: RowStack, bag: BagSpace, part: int) -> tuple[np.ndarray, np.ndarray]:
    rows, weights = bag.rows[part, : bag.sizes[part]], bag.weights[part, : bag.sizes[part]]
    load(stack, rows, weights, part)
    return rows, weights


@routine
def _attributes(
    genes: np.ndarray, guided: bool, columns: np.ndarray, state: np.ndarray
) -> Attributes:
    """Return a subset's attributes and, if ``guided``, a random one of them for the root."""
    n, last = 0, len(genes)
    for column in range(last):
        columns[n] = column
        n += genes[column]
    columns[last] = columns[below(state, n)]
    return Attributes(columns[:n], columns[last : last + guided])


@routine
def _copy_tests(tree: GrowingTree, copy: GrowingTree) -> None:
    for i in range(tree.size[N_NODES]):
        copy.nodes[i] = tree.nodes[i]
    for i in range(tree.size[N_LEVELS]):
        copy.levels[i] = tree.levels[i]
    copy.size[N_NODES], copy.size[N_LEVELS] = tree.size[N_NODES], tree.size[N_LEVELS]


@routine
def _harden(nodes: np.ndarray) -> None:
    """Make every test send each row one way."""
    for i in range(len(nodes)):
        first, nodes[i]["band"] = nodes[i]["first_child"], 0.0
        if first:
            nodes[first]["share"] = nodes[first]["share"] > 0.5
            nodes[first + 1]["share"] = 1.0 - nodes[first]["share"]


@routine
def _add_falls(tree: GrowingTree, falls: np.ndarray) -> None:
    """Credit each attribute with the fall in impurity at its tests, but for the small nodes'."""
    for parent in range(tree.size[N_NODES]):
        test = tree.nodes[parent]
        for child in range(test["first_child"], test["first_child"] + test["n_children"]):
            if tree.weights[child] > 0.05 * tree.weights[0]:
                for c in range(tree.values.shape[1]):
                    move = tree.values[child, c] - tree.values[parent, c]
                    falls[test["column"]] += tree.weights[child] * move * move


@kernel
def mutate_by_merit(
    population: Population, bag: BagSpace, terms: np.ndarray, merit: np.ndarray, state: np.ndarray
) -> None:
    """Let the individuals keep what their trees have shown: a mutation that is not blind.

    Ten generations are too few for selection alone to weed out dozens of useless columns.
    """
    n_columns, falls = len(merit), bag.falls
    for slot in range(n_columns, len(falls)):
        whole = 1e-300
        for t in range(len(terms)):
            whole += abs(terms[t]["factor"]) * (terms[t]["attribute"] == slot - n_columns)
        for t in range(len(terms)):
            if terms[t]["attribute"] == slot - n_columns:
                falls[terms[t]["column"]] += falls[slot] * abs(terms[t]["factor"]) / whole
        falls[slot] = 0.0
    first = second = third = 0.0
    for column in range(n_columns):
        merit[column], falls[column] = merit[column] + falls[column], 0.0
        third = max(third, min(second, merit[column]))
        second = max(second, min(first, merit[column]))
        first = max(first, merit[column])
    scarcity = min(sizes.AMPLE_ROWS_PER_COLUMN * n_columns / bag.sizes[WHOLE], 1.0) ** 0.5
    bar, n_weak = WEAK * scarcity * (first + second + third) / 3.0, 0
    for column in range(n_columns):
        n_weak += merit[column] < bar
    chance = DROP * (n_weak / (n_weak + sizes.MANY_WEAK_COLUMNS)) ** 2
    for column in range(n_columns):
        for i in range(len(population.genes)):
            kept = population.genes[i, column] and uniform(state) >= chance
            population.genes[i, column] = kept or merit[column] >= bar
