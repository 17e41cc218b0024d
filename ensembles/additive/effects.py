"""The terms of one class's log-odds, as a table, as text and as a figure."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ensembles.additive.terms import Term
from trees.data.schema import Schema
from trees.data.schema.table import GAP
from trees.inspection.waterfall import LOWERS, RAISES
from trees.typing import Label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_LEVELS_SHOWN = 10


def table(terms: list[Term], schema: Schema) -> pd.DataFrame:
    """Return a row for each knot, level or gap, with its effect and its share of the rows."""
    rows = [
        (schema.names[term.column], _value(term, at, schema), term.effects[at], term.shares[at])
        for term in terms
        for at in _places(term)
    ]
    return pd.DataFrame(rows, columns=["column", "value", "effect", "share"])


def text(terms: list[Term], schema: Schema, label: Label, intercept: float) -> str:
    """Return a line for each column."""
    lines = [f"log-odds of {label} = {intercept:+.2f}, plus these effects (linear in between):"]
    for term in terms:
        shown = _leading(term)
        parts = [f"{_value(term, at, schema)}: {term.effects[at]:+.2f}" for at in shown]
        if n_more := len(_places(term)) - len(shown):
            parts.append(f"and {n_more:,} more levels")
        lines.append(f"  {schema.names[term.column]}  |  {'  |  '.join(parts)}")
    return "\n".join(lines)


def draw(terms: list[Term], schema: Schema, label: Label) -> Figure:
    """Return a panel for each term, all on one scale."""
    from matplotlib.figure import Figure

    n_across = min(len(terms), 3)
    n_down = math.ceil(len(terms) / n_across)
    figure = Figure(figsize=(0.6 + 2.9 * n_across, 0.4 + 2.3 * n_down), layout="constrained")
    for place, term in enumerate(terms):
        first = figure.axes[0] if place else None
        axes = figure.add_subplot(n_down, n_across, place + 1, sharey=first)
        is_curve = len(term.knots) > 0 and schema.kinds[term.column] != "flag"
        (_curve if is_curve else _bars)(axes, term, schema)
        axes.axhline(0, color="0.6", lw=0.7, zorder=0)
        axes.set_title(_short(schema.names[term.column], 36), fontsize=9, parse_math=False)
        axes.tick_params(labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel(f"effect on the log-odds of {label}", fontsize=9, parse_math=False)
    return figure


def _curve(axes: Axes, term: Term, schema: Schema) -> None:
    is_date = schema.kinds[term.column] == "date"
    knots = term.knots.astype("datetime64[s]") if is_date else term.knots
    axes.plot(knots, term.effects[:-1], "o-", color="0.15", ms=3, lw=1.2)
    if is_date:
        axes.set_xticks(np.unique(knots[[0, len(knots) // 2, -1]].astype("datetime64[D]")))
    if term.shares[-1]:
        axes.axhline(term.effects[-1], color=LOWERS, ls="--", lw=1, label="missing")
        axes.legend(frameon=False, fontsize=7)


def _bars(axes: Axes, term: Term, schema: Schema) -> None:
    shown = _leading(term)
    heights = term.effects[shown]
    axes.bar(range(len(shown)), heights, color=np.where(heights > 0, RAISES, LOWERS))
    names = [_short(_value(term, at, schema), 16) for at in shown]
    if len(shown) < len(_places(term)):
        axes.set_xlabel(f"{len(shown)} of {len(_places(term)):,} levels", fontsize=7)
    axes.set_xticks(range(len(shown)), names, rotation=40, ha="right", parse_math=False)


def _places(term: Term) -> list[int]:
    """Return the knots, and the levels and the gap that training rows had."""
    return [at for at, share in enumerate(term.shares) if share > 0 or at < len(term.knots)]


def _leading(term: Term) -> list[int]:
    """Return all knots, or the levels that matter most in order of their effects."""
    places = _places(term)
    if len(term.knots):
        return places
    places.sort(key=lambda at: -term.shares[at] * term.effects[at] ** 2)
    return sorted(places[:MAX_LEVELS_SHOWN], key=lambda at: -term.effects[at])


def _value(term: Term, at: int, schema: Schema) -> str:
    if at == len(term.effects) - 1:
        return GAP
    if not len(term.knots):
        return schema.show(term.column, at)
    if schema.kinds[term.column] == "number":
        return f"{term.knots[at]:.6g}"
    return (
        str(bool(term.knots[at]))
        if schema.kinds[term.column] == "flag"
        else schema.show(term.column, term.knots[at])
    )


def _short(name: str, most: int) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"
