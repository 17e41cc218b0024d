"""Keys, times and spellings as linked tables really come."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from ensembles import load, save
from tests.trees.logic.helpers import bank, link
from trees.logic import Examples, LogicalTreeClassifier

TIMES = {"accounts": "day", "payments": "paid"}


def fit(accounts, payments, **options):
    return LogicalTreeClassifier().fit(link(accounts, payments, **options), accounts["fraud"])


def respelt(frame, form):
    return frame.assign(account=frame["account"].map(form.format))


@pytest.mark.parametrize(
    ("parent", "child"),
    [("{:06}", "{}"), ("{}", "{:06}"), ("AC{}", "ac{}"), ("{:04}", "{}.0"), ("ac{}", " AC{} ")],
)
def test_respelt_keys_match(parent, child):
    accounts, payments = bank()
    X = link(respelt(accounts, parent), respelt(payments, child))
    assert (fit(accounts, payments).predict(X) == accounts["fraud"]).all()
    assert X.notes == ()


def test_keys_that_the_parent_tells_apart_stay_apart():
    accounts = pd.DataFrame({"account": ["ab", "AB", "017", "17", "x"], "fraud": False})
    X = link(accounts, pd.DataFrame({"account": ["AB", "ab", "17", "017", "X"]}))
    assert X.store.links["payments", "account"].parents.tolist() == [1, 0, 3, 2, 4]
    with pytest.raises(ValueError, match=r"'Ab' could mean any of \['ab', 'AB'\]"):
        link(accounts, pd.DataFrame({"account": ["Ab"]}))


@pytest.mark.parametrize(("n", "form"), [(200, "AC-{}"), (200, "99999{}"), (4, "AC-{}")])
def test_a_link_that_matches_nothing_is_an_error(n, form):
    accounts, payments = bank(n=n)
    with pytest.raises(ValueError, match=r"No row of payments\.account matches.*accounts\.account"):
        link(accounts, respelt(payments, form))


@pytest.mark.parametrize("keys", [[900], ["new"], [900, 901, 902]])
@pytest.mark.parametrize("n_payments", [0, 800])
def test_new_accounts_without_payments_are_scored(keys, n_payments):
    accounts, payments = bank()
    new = link(pd.DataFrame({"account": keys, "fraud": None}), payments[:n_payments])
    assert fit(accounts, payments).predict(new).tolist() == [False] * len(keys)


def test_unmatched_rows_are_counted():
    accounts, payments = bank()
    payments.loc[:6, "account"] = 999
    [note] = link(accounts, payments).notes
    assert note.startswith("7 of the 800 rows of 'payments' match no row of 'accounts'")


ZONED = [pd.Timestamp("2024-01-31 10:00", tz="Asia/Tokyo"), "2024-01-31T10:00:00+09:00"]


@pytest.mark.parametrize("zoned", [*ZONED, "2024-01-31 10:00 UTC"])
@pytest.mark.parametrize("bare", [pd.Timestamp("2024-01-31 10:00"), "2024-01-31 10:00"])
def test_times_with_and_without_a_zone_are_an_error(zoned, bare):
    accounts, payments = bank()
    with pytest.raises(ValueError, match=r"accounts\.day have a time zone.*payments\.paid"):
        link(accounts.assign(day=zoned), payments.assign(paid=bare), times=TIMES)
    with pytest.raises(ValueError, match=r"payments\.paid have a time zone.*accounts\.day"):
        link(accounts.assign(day=bare), payments.assign(paid=zoned), times=TIMES)


@pytest.mark.parametrize("day", ZONED)
@pytest.mark.parametrize(("paid", "visible"), [("00:30", True), ("01:30", False)])
def test_times_in_two_zones_are_compared_as_moments(day, paid, visible):
    accounts, payments = bank()
    payments["paid"] = f"2024-01-31T{paid}:00Z"
    assert bool(fit(accounts.assign(day=day), payments, times=TIMES).tree_.inner) == visible


@pytest.mark.parametrize("paid", [pd.Timestamp("2024-03-01"), "2024-03-01", "18-Jul-24 10:38"])
def test_a_dated_child_must_be_timed_or_timeless(paid):
    accounts, payments = bank()
    accounts["day"], payments["paid"] = pd.Timestamp("2024-02-01"), paid
    with pytest.raises(ValueError, match=r"'payments' has dates in 'paid'.*timeless"):
        link(accounts, payments, times={"accounts": "day"})
    assert fit(accounts, payments, times={"accounts": "day"}, timeless=["payments"]).tree_.inner
    assert not fit(accounts, payments, times=TIMES).tree_.inner
    with pytest.raises(ValueError, match="cannot both"):
        link(accounts, payments, times=TIMES, timeless=["payments"])


def test_parents_may_hold_dates():
    day = pd.Timestamp("2024-01-01")
    tables = {
        "stays": pd.DataFrame({"stay": [1, 2], "patient": 1, "at": [day, day.replace(day=9)]}),
        "patients": pd.DataFrame({"patient": [1], "born": day, "town": 1}),
        "towns": pd.DataFrame({"town": [1], "founded": day}),
        "doses": pd.DataFrame({"stay": [1], "drug": 1, "at": day}),
        "drugs": pd.DataFrame({"drug": [1], "licensed": day}),
    }
    X = Examples.from_frames(
        tables,
        examples="stays",
        target=None,
        keys={"stays": "stay", "patients": "patient", "towns": "town", "drugs": "drug"},
        links={
            "stays": {"patient": "patients"},
            "patients": {"town": "towns"},
            "doses": {"stay": "stays", "drug": "drugs"},
        },
        times={"stays": "at", "doses": "at"},
    )
    assert np.diff(X.times).tolist() == [8 * 86_400]
    assert X[:1].times is None


@pytest.mark.parametrize("linked", [False, True])
def test_the_default_tree_ranks_a_rare_class(linked):
    rng, n = np.random.default_rng(0), 8000
    amounts = pd.DataFrame({"amount": rng.normal(size=n)})
    y = rng.random(n) < np.where(amounts["amount"] > 1, 0.22, 0.006)
    accounts = pd.DataFrame({"account": range(n), "fraud": y})
    X = link(accounts, amounts.assign(account=range(n))) if linked else amounts
    model = LogicalTreeClassifier().fit(X[: n // 2], y[: n // 2])
    best = roc_auc_score(y[n // 2 :], amounts["amount"][n // 2 :] > 1)
    assert roc_auc_score(y[n // 2 :], model.predict_proba(X[n // 2 :])[:, 1]) > best - 0.04 > 0.8
    assert len(model.tree_.inner) <= 4


def test_a_saved_model_applies_its_schemas(tmp_path):
    accounts, payments = bank()
    save(fit(accounts, payments), tmp_path / "model.zip")
    payments["channel"] = payments["channel"].str.upper()
    payments["amount"] = payments["amount"].astype(str)
    assert (
        load(tmp_path / "model.zip").predict(link(accounts, payments)) == accounts["fraud"]
    ).all()


def test_text_is_read_as_in_training():
    accounts, payments = bank()
    accounts["day"], payments["paid"] = "15/02/2024", "31/01/2024"
    payments["amount"] = payments["amount"].map("{} kg".format)
    model = fit(accounts, payments, times=TIMES)
    accounts["day"], payments["paid"] = "01/03/2024", "03/02/2024"  # visible if the day is first
    X = link(accounts, payments, times=TIMES)
    assert (model.predict(X) == accounts["fraud"]).all()
    with pytest.raises(ValueError, match="day or the month first"):
        LogicalTreeClassifier().fit(X, accounts["fraud"])
    with pytest.raises(ValueError, match=r"Table 'payments'.*'amount' is in 'lb'"):
        model.predict(link(accounts, payments.assign(amount="20 lb"), times=TIMES))
    with pytest.raises(ValueError, match=r"Table 'payments'.*'channel' holds levels"):
        model.predict(link(accounts, payments.assign(channel="web"), times=TIMES))


def test_a_model_of_format_version_1_tells_spellings_apart():
    accounts, payments = bank()
    payments["channel"] = payments["channel"].replace("shop", "ONLINE")
    model = fit(accounts, payments.astype({"channel": "category"}))
    state = model._fitted_state()
    del state["schemas"]
    model._restore(state)
    assert (model.predict(link(accounts, payments)) == accounts["fraud"]).all()


def test_members_neither_store_nor_apply_schemas():
    accounts, payments = bank()
    X, other = link(accounts, payments), link(*bank(seed=1))
    schemas, before = X.schemas(), joblib.hash(other)
    member = LogicalTreeClassifier().fit(X.conformed(schemas), accounts["fraud"])
    assert member.schemas_.by_table == {}
    conformed = other.conformed(schemas)
    assert other[:5].conformed(schemas).store is conformed.store
    assert conformed.conformed(member.schemas_) is conformed
    assert joblib.hash(other) == before
    assert pickle.loads(pickle.dumps(other)).store.cache == {}
