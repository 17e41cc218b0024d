"""Every kind of measure, against a naive version and SWI-Prolog, and against the future."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from tests.logs import DAY, awkward, log, payments
from tests.trees.logic.helpers import needs_prolog, random_database, run_prolog
from trees.logic import Examples
from trees.logic.formats.measure_storage import dump_measure, restore_measure
from trees.logic.formats.prolog_measures import MEASURE_SUPPORT, term
from trees.logic.language.durations import UNITS
from trees.logic.language.measure_words import words
from trees.logic.language.measures import SUMMARIES, Summary
from trees.logic.learn.measure_space import MeasureSpace
from trees.logic.query.measuring import Measurer


def measures(X, seed, n=60):
    """Return the properties, and simple, random and bred summaries with every function."""
    space, rng = MeasureSpace(X.store, X.codes, X.bias.depth), np.random.default_rng(seed)
    found = [space.random(rng) for _ in range(n)]
    found += filter(
        None, (space.child(a, b, rng) for a, b in zip(found[:], found[::-1], strict=True))
    )
    found += space.summaries[seed::17]
    found += {each.function: each for each in space.summaries}.values()
    own = [each for each in space.properties() if each.cell.kind != "text"]
    return own + list(dict.fromkeys(found))


def name_of(cell):
    return cell.column or cell.path[0].column


def naive(frame, summary, i):
    """Return one row's summary and the rows behind it, by filtering the whole log."""
    me, rows = frame.iloc[i], frame
    for own, _ in summary.source.matches:
        if pd.isna(me[name_of(own)]):
            return np.nan, []
        rows = rows[rows[name_of(own)] == me[name_of(own)]]
    ages = (me["at"] - rows["at"]).dt.total_seconds()
    rows = rows[(ages > summary.delay) & (ages <= summary.delay + summary.window)]
    for cell, op, value in summary.conditions:
        known = rows = rows.dropna(subset=cell.column)
        rows = rows[getattr(rows[cell.column], {"=": "eq", ">": "gt", "=<": "le"}[op])(value)]
    if summary.cell is not None:
        rows = rows.dropna(subset=name_of(summary.cell))
    values = rows["at"] if summary.cell is None else rows[name_of(summary.cell)]
    with np.errstate(all="ignore"):
        found = np.float64(
            {
                "count": lambda: len(rows),
                "distinct": values.nunique,
                "share": lambda: np.float64(len(rows)) / len(known),
                "sum": lambda: math.fsum(values),
                "mean": lambda: np.float64(math.fsum(values)) / len(values),
                "min": lambda: values.min(),
                "max": lambda: values.max(),
                "last": lambda: exact_mean(values[rows["at"] == rows["at"].max()]),
                "since last": lambda: (
                    (me["at"] - values.max()).total_seconds() / UNITS[summary.unit]
                ),
                "since first": lambda: (
                    (me["at"] - values.min()).total_seconds() / UNITS[summary.unit]
                ),
            }[summary.function]()
        )
        if summary.against:
            own = np.float64(me[summary.cell.column])
            found = own / found if summary.against == "/" else own - found
    return found if np.isfinite(found) else np.nan, rows.index.tolist()


def exact_mean(values):
    return np.float64(math.fsum(values)) / len(values)


@pytest.mark.parametrize("seed", range(3))
def test_summaries_equal_a_naive_version_to_the_last_bit(seed):
    frame = awkward(seed)
    X, rng = log(frame), np.random.default_rng(seed)
    summaries = [each for each in measures(X, seed, 30) if isinstance(each, Summary)]
    assert {each.function for each in summaries} == set(SUMMARIES)
    measurer = Measurer(X.store, X.codes)
    for summary in summaries:
        for i in rng.integers(len(frame), size=4).tolist():
            value, rows = naive(frame, summary, i)
            np.testing.assert_array_equal(measurer.values(summary)[i], value, words(summary))
            assert sorted(measurer.witnesses(summary, i)) == rows


@pytest.mark.parametrize("seed", range(12))
def test_no_measure_changes_with_later_rows_or_labels_inside_the_delay(seed):
    frame, other = awkward(seed), awkward(seed + 100)
    now = frame["at"].quantile(0.6, interpolation="lower")
    mine = np.flatnonzero(frame["at"] == now)[:1]
    changed = frame.copy()
    unseen = frame["at"].ge(now) & (frame.index != mine[0])
    changed[unseen] = other[unseen].assign(at=other["at"].clip(lower=now), amount=1e200)
    recent = changed["at"] >= now - 2 * DAY
    changed.loc[recent, "fraud"] = frame["fraud"].map({"yes": "no", "no": "yes"})
    rows = np.append(mine, np.flatnonzero(frame["at"] < now))
    X, Y = log(frame), log(changed)
    before, after = Measurer(X.store, rows), Measurer(Y.store, rows)
    for each in measures(X, seed):
        np.testing.assert_array_equal(before.values(each), after.values(each), words(each))


def test_a_label_shows_as_soon_as_the_delay_has_passed():
    hours = [0, 48, 48.01, 49]
    frame = pd.DataFrame({"at": pd.Timestamp("2024") + pd.to_timedelta(hours, unit="h"), "card": 1})
    X = log(frame.assign(fraud=[1, 0, 0, 0]), "2d", ["card"])
    more = log(
        pd.concat(
            [frame.assign(fraud=[1, 0, 0, 0]), frame.assign(at=frame["at"] + 9 * DAY, fraud=0)]
        ),
        "2d",
        ["card"],
    )
    space = MeasureSpace(more.store, more.codes, 2)
    name = "count of this card's earlier rows with fraud = 1, up to 2 days ago"
    [count] = [each for each in space.summaries if words(each) == name]
    assert Measurer(X.store, X.codes).values(count).tolist() == [0, 0, 1, 1]


def test_without_a_delay_no_measure_reads_a_label():
    X = log(awkward(0), delay=None)
    assert not any("fraud" in words(each) for each in measures(X, 0))
    assert "fraud" not in X.to_prolog()


def visits(seed):
    """Stays of patients, with tests under the stays: a path of two links, and a timed parent."""
    rng = np.random.default_rng(seed)
    tables = {
        "patients": {"patient": range(8), "t": rng.integers(6, size=8), "age": rng.random(8)},
        "stays": {
            "stay": range(40),
            "patient": rng.integers(9, size=40),
            "t": rng.integers(20, size=40),
        },
        "tests": {
            "stay": rng.integers(40, size=150),
            "t": np.where(rng.random(150) < 0.1, np.nan, rng.integers(20, size=150)),
            "result": rng.normal(size=150),
        },
        "codes": {"stay": rng.integers(40, size=80), "code": rng.choice(["a", "b", "c"], 80)},
    }
    return Examples.from_frames(
        {name: pd.DataFrame(columns) for name, columns in tables.items()},
        examples="stays",
        target=None,
        keys={"patients": "patient", "stays": "stay"},
        links={
            "stays": {"patient": "patients"},
            "tests": {"stay": "stays"},
            "codes": {"stay": "stays"},
        },
        times=dict.fromkeys(["patients", "stays", "tests"], "t"),
        depth=3,
    )


def wards(seed, kind_of_latest="a"):
    """Stays in wards, of which one opens in the middle of the stays and one after them all."""
    rng = np.random.default_rng(seed)
    tables = {
        "patients": {"patient": range(3)},
        "wards": {"ward": range(4), "t": [0, 0, 20, 99], "kind": ["a", "b", "a", kind_of_latest]},
        "stays": {"patient": np.arange(40) % 3, "ward": rng.integers(4, size=40), "t": range(40)},
    }
    return Examples.from_frames(
        {name: pd.DataFrame(columns) for name, columns in tables.items()},
        examples="stays",
        target=None,
        keys={"patients": "patient", "wards": "ward"},
        links={"stays": {"patient": "patients", "ward": "wards"}},
        times={"stays": "t", "wards": "t"},
        depth=3,
    )


def test_no_summary_reads_a_later_parent_of_an_earlier_row():
    X, Y = wards(0, "a"), wards(0, "b")
    summaries = MeasureSpace(X.store, X.codes, 3).summaries
    assert "count of this patient's earlier rows with this ward.kind" in map(words, summaries)
    before, after = Measurer(X.store, X.codes), Measurer(Y.store, Y.codes)
    for each in summaries:
        np.testing.assert_array_equal(before.values(each), after.values(each), words(each))


def with_new_levels(seed):
    frame = awkward(seed, 60)
    trained = log(frame)
    frame.loc[::5, "channel"] = ["post", "app"] * 6
    return log(frame).conformed(trained.schemas())


MAKERS = {
    "log": lambda seed: log(awkward(seed, 60)),
    "new levels": with_new_levels,
    "linked": lambda seed: random_database(seed, 30)[0],
    "stays": visits,
    "wards": wards,
}


@needs_prolog
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", MAKERS)
def test_prolog_computes_the_same_values(tmp_path, kind, seed):
    X = MAKERS[kind](seed)
    tried, measurer = measures(X, seed, 40), Measurer(X.store, X.codes)
    asked = "".join(f"asked({term(each)}).\n" for each in tried)
    shown = f"(measure({X.store.main}, E, M, V) -> print(V) ; write(nan)), nl"
    goal = f"forall((asked(M), example(E)), ({shown}))"
    lines = run_prolog(tmp_path, MEASURE_SUPPORT + X.to_prolog() + asked, goal)
    for each, theirs in zip(tried, np.array(lines, float).reshape(len(tried), -1), strict=True):
        np.testing.assert_array_equal(measurer.values(each), theirs, words(each))


@pytest.mark.parametrize("kind", MAKERS)
def test_measures_are_stored_whole_and_worded_apart(kind):
    X = MAKERS[kind](1)
    tried = measures(X, 1)
    for each in tried:
        assert restore_measure(json.loads(json.dumps(dump_measure(each))), X.store.main) == each
    assert len(set(map(words, tried))) == len(tried)


def test_new_levels_are_told_apart():
    frame = pd.DataFrame({"at": range(6), "card": 1, "fraud": 0, "channel": list("abaabb")})
    trained = log(frame, None, ["card"])
    space = MeasureSpace(trained.store, trained.codes, 2)
    by_name = {words(each): each for each in space.summaries}
    X = log(frame.assign(channel=list("axyXza")), None, ["card"]).conformed(trained.schemas())
    values = Measurer(X.store, X.codes).values
    assert values(by_name["distinct channel of this card's earlier rows"]).tolist() == [
        0,
        1,
        2,
        3,
        3,
        4,
    ]
    assert values(by_name["count of this card's earlier rows with this channel"]).tolist() == [
        0,
        0,
        0,
        1,
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("step", "expected"), [("s", "10 seconds"), ("h", "7 days"), ("D", "90 days")]
)
def test_windows_follow_the_scale_of_the_data(step, expected):
    times = pd.date_range("2024", periods=400, freq=step)
    X = log(pd.DataFrame({"at": times, "card": np.arange(400) % 3, "fraud": 0}), None, ["card"])
    windows = MeasureSpace(X.store, X.codes, 2).summaries
    assert f"count of this card's earlier rows in the last {expected}" in map(words, windows)
    unit = pd.Timedelta(1, step).total_seconds()
    assert all(3 * unit <= each.window < 400 * unit for each in windows if each.window < np.inf)


def test_a_date_has_an_age_only_beside_times_that_are_dates():
    def own_measures(frame):
        X = log(frame)
        return [words(each) for each in MeasureSpace(X.store, X.codes, 2).properties()]

    frame = awkward(0).assign(opened=lambda rows: rows["at"] - 90 * DAY)
    assert "days since opened" in own_measures(frame)
    elapsed = frame.assign(at=frame["at"] - frame["at"].min())
    assert not any("opened" in name for name in own_measures(elapsed))


def test_a_long_history_in_which_every_label_is_empty_is_refused():
    frame = awkward(0)
    trained = log(frame)
    summaries = MeasureSpace(trained.store, trained.codes, 2).summaries
    count = next(each for each in summaries if each.reads_labels and each.function == "count")

    def unlabelled(rows):
        X = log(rows.assign(fraud=None)).conformed(trained.schemas())
        return Measurer(X.store, X.codes).values(count)

    assert np.nansum(unlabelled(frame[:10])) == 0
    with pytest.raises(ValueError, match="this log has none"):
        unlabelled(frame)


def test_a_count_that_only_grows_with_the_time_is_not_used():
    X = log(payments(), None)
    space = MeasureSpace(X.store, X.codes, 2)
    unused = {words(each) for each in space.summaries if np.isnan(space.values(each)).all()}
    assert "count of this card's earlier rows" in unused
    assert "hours since the first of this shop's earlier rows" in unused
    assert not any("last 3 days" in each or "mean" in each for each in unused)
