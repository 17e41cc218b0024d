"""A tree as a picture: the root on the left, and a line of its own for each leaf."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from trees.data.schema import Schema
from trees.engine.tree import LEAF, FlatTree
from trees.inspection.rules import Condition, outcome

MAX_DRAWN_NODES = 600
MAX_LABEL = 48


class _Branch(NamedTuple):
    node: int
    parent: int
    depth: int
    words: str


def draw(tree: FlatTree, schema: Schema, classes: np.ndarray, max_depth: int) -> Figure:
    """Draw the first ``max_depth`` levels of a tree."""
    drawn = _walk(tree, schema, max_depth)
    parents = {branch.parent for branch in drawn}
    ends = [branch.node for branch in drawn if branch.node not in parents]
    height = {node: float(line) for line, node in enumerate(ends)}
    for branch in reversed(drawn):  # a parent stands level with its first child
        height[branch.parent] = height[branch.node]
    depth_drawn = max(branch.depth for branch in drawn)
    widths = [
        0.35 + 0.068 * max(len(branch.words) for branch in drawn if branch.depth == level)
        for level in range(depth_drawn + 1)
    ]
    right = np.cumsum(widths)
    outcomes = {node: "{}: {}".format(*outcome(tree, node, classes)) for node in ends}
    width = right[-1] + 0.5 + 0.07 * max(map(len, outcomes.values()))
    figure = Figure(figsize=(width, 0.36 * (len(ends) + 1)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(len(ends), -1))
    axes.set_axis_off()
    style: dict[str, Any] = {"fontsize": 8, "parse_math": False}
    for node, parent, depth, words in drawn:
        x, y = right[depth], height[node]
        if depth:
            left = right[depth - 1]
            axes.plot([left, left, x], [height[parent], y, y], color="0.55", lw=0.9)
            axes.text(left + 0.08, y - 0.08, words, va="bottom", **style)
        if node not in parents:
            more = "" if tree.nodes[node]["kind"] == LEAF else " …"
            colour = colormaps["Pastel1"](int(np.argmax(tree.values[node])) % 9)
            box = {"boxstyle": "round", "facecolor": colour, "edgecolor": "0.55"}
            axes.text(x, y, outcomes[node] + more, va="center", bbox=box, **style)
    return figure


def _walk(tree: FlatTree, schema: Schema, max_depth: int) -> list[_Branch]:
    """List the nodes to draw in preorder, each with its parent, depth and branch condition."""
    drawn, stack = [], [_Branch(0, -1, 0, "")]
    while stack:
        drawn.append(stack.pop())
        if len(drawn) > MAX_DRAWN_NODES:
            raise ValueError(f"Over {MAX_DRAWN_NODES} nodes cannot be drawn; lower max_depth.")
        node, _, depth, _ = drawn[-1]
        test = tree.nodes[node]
        for branch in reversed(range(test["n_children"] if depth < max_depth else 0)):
            child = int(test["first_child"]) + branch
            if tree.weights[child] > 0:
                words = Condition().after(tree, node, branch).words(test["column"], schema)
                words = words if len(words) <= MAX_LABEL else words[: MAX_LABEL - 1] + "…"
                stack.append(_Branch(child, node, depth + 1, words))
    return drawn
