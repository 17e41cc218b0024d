import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from tests.trees.logic.helpers import bank, link, random_database
from trees.logic import Examples, JoinTooLargeError, LogicalTreeClassifier
from trees.logic.language.literals import Link, Var
from trees.logic.language.notation import name_of
from trees.logic.query import bindings
from trees.logic.query.database_solver import solve_literal
from trees.logic.query.paths import SolvedPath


def fit(accounts, payments, **options):
    return LogicalTreeClassifier().fit(link(accounts, payments, **options), accounts["fraud"])


def test_learns_a_rule_about_one_payment_and_predicts_new_frames():
    model, (accounts, payments) = fit(*bank()), bank(seed=1)
    assert len(model.tree_.inner) == 2
    assert "B.channel = 'online'" in model.rules(True)
    assert (model.predict(link(accounts, payments[::-1])) == accounts["fraud"]).all()
    assert set(model.importances_.index) == {"payments.amount", "payments.channel"}
    assert not model.predict(link(accounts, payments[:0])).any()


def test_cross_validation_and_pickling():
    accounts, payments = bank()
    X = pickle.loads(pickle.dumps(link(accounts, payments)))
    assert cross_val_score(LogicalTreeClassifier(), X, accounts["fraud"], cv=3).min() > 0.95
    assert X[[5, 3]].keys.tolist() == [5, 3]
    assert X[2:4].store is X.store


@pytest.mark.parametrize("function", ["count", "min", "max", "mean", "sum"])
def test_each_aggregate_is_learnt(function):
    accounts, payments = bank()
    payments["amount"] = np.random.default_rng(7).integers(1, 99, len(payments))
    summary = payments.groupby("account")["amount"].agg(function).reindex(accounts["account"])
    fraud = summary <= summary.median() if function == "max" else summary > summary.median()
    model = fit(accounts.assign(fraud=fraud.to_numpy()), payments)
    assert [test[0].function for test in model.tree_.tests if test] == [function]
    assert (model.predict(link(accounts, payments)) == fraud.to_numpy()).all()


def test_aggregates_range_over_the_rows_that_satisfy_the_path():
    accounts, payments = bank(n=600)
    payments["amount"] = np.random.default_rng(7).integers(50, 99, len(payments))
    payments["channel"] = np.where(payments["account"] % 2, "shop", payments["channel"])
    online = payments[payments["channel"] == "online"]
    accounts["fraud"] = accounts["account"].map(online.groupby("account")["amount"].mean()) > 62
    model, X = fit(accounts, payments), link(accounts, payments)
    assert "mean(B.amount: B in payments of A (account) and B.channel = 'online')" in model.rules()
    first = int(accounts["fraud"].idxmax())
    rows = online.index[online["account"] == first].tolist()
    assert ("payments", rows) in model.justify(X[first])[0].witnesses.values()


def test_rows_outside_the_subset_teach_nothing():
    accounts, payments = bank()
    payments["amount"] += np.random.default_rng(7).normal(0, 300, len(payments))
    y, own = accounts["fraud"][100:], payments[payments["account"] >= 100]
    subset = LogicalTreeClassifier(prune=False).fit(link(accounts, payments)[100:], y)
    alone = LogicalTreeClassifier(prune=False).fit(link(accounts[100:], own), y)
    assert subset.tree_.tests == alone.tree_.tests


def test_keys_and_the_target_cannot_be_tested():
    accounts, payments = bank()
    accounts["fraud"] = accounts["account"] < 100
    payments = payments.sort_values("account").assign(payment_id=range(len(payments)))
    payments = payments.merge(accounts)[["account", "payment_id", "fraud"]]
    X = link(accounts, payments, depth=4)
    assert [list(table.columns) for table in X.store.tables.values()] == [[], []]
    assert LogicalTreeClassifier().fit(X, accounts["fraud"]).score(X, accounts["fraud"]) < 0.7


@pytest.mark.parametrize(
    ("names", "hidden"),
    [
        (["id", "ID", "Id", "shop_id", "shop id", "shop.ID", "shop-id", "shopId", "shopID"], True),
        (["paid", "lipid", "VALID", "id_checks_failed", "has_ssn", "idle"], False),
    ],
)
def test_columns_are_hidden_only_if_their_name_ends_in_the_word_id(names, hidden):
    accounts, payments = bank()
    X = link(accounts, payments[["account"]].assign(**dict.fromkeys(names, 1)))
    assert list(X.store.tables["payments"].columns) == ([] if hidden else names)


def test_later_facts_are_invisible_to_each_example_of_a_shared_parent():
    loans = pd.DataFrame(
        {"owner": np.repeat(range(20), 2), "day": ["2020-01-01", "2020-03-01"] * 20}
    )
    alerts = pd.DataFrame({"owner": range(20), "day": pd.Timestamp("2020-03-01")})
    X = Examples.from_frames(
        {"loans": loans, "owners": alerts[["owner"]], "alerts": alerts},
        examples="loans",
        target=None,
        keys={"owners": "owner"},
        links={"loans": {"owner": "owners"}, "alerts": {"owner": "owners"}},
        times={"loans": "day", "alerts": "day"},
    )
    for table in X.store.tables.values():
        table.columns.clear()  # leaves only which rows exist
    model = LogicalTreeClassifier().fit(X, [0, 1] * 20)
    assert model.predict(X).tolist() == [0, 1] * 20


def test_a_leak_from_the_future_is_not_learnt():
    accounts, payments = bank()
    chargebacks = accounts.loc[accounts["fraud"], ["account"]].assign(channel="chargeback", t=6)
    payments = pd.concat([payments.assign(t=5), chargebacks])
    assert "chargeback" in fit(accounts, payments.drop(columns=["t", "amount"])).rules()
    times = {"accounts": "t", "payments": "t"}
    assert "chargeback" not in fit(accounts.assign(t=5), payments, times=times).rules()


@pytest.mark.parametrize("kind", [float, str, "category", "Int64"])
def test_keys_match_whatever_their_type(kind):
    accounts, payments = bank()
    assert fit(accounts, payments.astype({"account": kind})).rules() == fit(*bank()).rules()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a, p: link(pd.concat([a, a]), p), "more than once"),
        (lambda a, p: link(a.drop(columns="fraud"), p), "no column 'fraud'"),
        (lambda a, p: link(a, p, times={"payments": "amount"}), "needs one too"),
        (lambda a, p: link(a.assign(t=np.nan), p, times={"accounts": "t"}), "missing in row 0"),
        (lambda a, p: link(a.assign(t="soon"), p, times={"accounts": "t"}), "time of table"),
        (lambda a, p: link(a, p.assign(amount=np.inf)), "'payments'.*'amount'.*row 0"),
        (lambda a, p: link(a, p, depth=9), "depth"),
        (lambda a, p: Examples.from_frames({"a": a, "p": p}, examples="a", target=None), "No link"),
        (lambda a, p: fit(a, p).predict(link(a, p.drop(columns="amount"))), "'payments'.*'amount'"),
        (lambda a, p: fit(a, p).predict(link(a, p.assign(amount="x"))), "'payments'.*'amount'"),
        (lambda a, p: fit(a, p).predict(a), "needs Examples"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        change(*bank())


def test_large_joins_are_bounded(monkeypatch):
    accounts, payments = bank()
    X, model = link(accounts, payments), fit(accounts, payments)
    monkeypatch.setattr(bindings, "MAX_JOIN_CELLS", 800)
    assert (model.predict(X) == accounts["fraud"]).all()  # in batches
    with pytest.warns(UserWarning, match="800 solutions.*left out"):
        assert not fit(accounts, payments).tree_.inner
    with pytest.raises(JoinTooLargeError, match="the limit"):
        model.predict(link(accounts, payments.assign(account=0)))


def test_rows_of_one_parent_are_not_multiplied():
    """Six tests on 1,000 payments of one account have 10¹⁸ solutions together."""
    tables = {
        "loans": pd.DataFrame({"account": [0, 1]}),
        "accounts": pd.DataFrame({"account": [0, 1]}),
        "payments": pd.DataFrame({"account": [0] * 1000}),
    }
    links = {name: {"account": "accounts"} for name in ("loans", "payments")}
    keys = {"accounts": "account"}
    X = Examples.from_frames(tables, examples="loans", target=None, keys=keys, links=links)
    test = [Link("loans", "account", "accounts", False, False, Var(0), Var(1))]
    test += [
        Link("payments", "account", "accounts", True, False, Var(1), Var(i)) for i in range(2, 8)
    ]
    passed, path = SolvedPath.start(X.store, X.codes).extend(tuple(test), np.arange(2))
    assert passed.tolist() == [0]
    assert len(path.first_solution()) == 8


@pytest.mark.parametrize("seed", range(4))
def test_witnesses_satisfy_the_whole_path(seed):
    X, y = random_database(seed)
    model = LogicalTreeClassifier.for_ensemble(random_state=0).fit(X, y)
    for i, (leaf, reason) in enumerate(zip(model.apply(X), model.justify(X), strict=True)):
        every = bindings.Bindings.start(X.codes, np.array([i]))
        for literal in model.tree_.passed(leaf):
            every = solve_literal(X.store, every, literal)
        witness = tuple(reason.witnesses[name_of(var)][1] for var in every.columns)
        assert witness in set(zip(*every.columns.values(), strict=True))


def test_a_link_to_another_table_than_in_training_is_refused():
    accounts, payments = bank()
    X = Examples.from_frames(
        {"accounts": accounts, "payments": payments, "owners": accounts[:3]},
        examples="accounts",
        target=None,
        keys={"owners": "account"},
        links={name: {"account": "owners"} for name in ("accounts", "payments")},
    )
    with pytest.raises(ValueError, match=r"link from payments\.account to accounts"):
        fit(accounts, payments).predict(X)
