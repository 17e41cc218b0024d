import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensembles.datasets import read_table
from tests.trees.logic.helpers import bank, link
from trees.logic import LogicalTreeClassifier, read_database

SPEC = """
examples = "accounts"
target = "fraud"
depth = 2

[tables.accounts]
file = "accounts.csv"
key = "account"
time = "day"

[tables.payments]
file = "payments.csv"
time = "day"
links = { account = "accounts" }
ignore = ["note"]
categorical = ["channel"]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (accounts, payments) = tmp_path_factory.mktemp("bank"), bank(n=100)
    accounts.assign(day="2024-02-01").to_csv(folder / "accounts.csv", index=False)
    payments = payments.assign(day="2024-01-01", note=payments["account"].map(accounts["fraud"]))
    payments.to_csv(folder / "payments.csv", index=False)
    return folder


def read(folder, text, **options):
    (folder / "bank.toml").write_text(text, encoding="utf-8")
    return read_database(folder / "bank.toml", read_table, **options)


@pytest.mark.parametrize("text", [SPEC, "\ufeff" + SPEC.replace("\n", "\r\n")])
def test_gives_the_same_model_as_the_frames(folder, text):
    accounts, payments = bank(n=100)
    accounts, payments = accounts.assign(day="2024-02-01"), payments.assign(day="2024-01-01")
    X = link(accounts, payments, times={"accounts": "day", "payments": "day"})
    expected = LogicalTreeClassifier().fit(X, accounts["fraud"])
    assert LogicalTreeClassifier().fit(*read(folder, text)).rules() == expected.rules()


def test_new_examples_need_no_labels(folder):
    X, y = read(folder, SPEC.replace("fraud", "unknown"), labelled=False)
    assert (len(X), y) == (100, None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("time =", "tme =", "'tme' is not a setting"),
        ("depth = 2", "depth = true", "must be an integer"),
        ('examples = "accounts"', "", "'examples' is missing"),
        ('"fraud"', '"fruad"', "no column 'fruad'.*'fraud'"),
        ('["note"]', '["nope"]', "no column 'nope'"),
        ('"accounts" }', '"acounts" }', "no table 'acounts'"),
        ("depth = 2", "depth = ", "line 4"),
        ("depth = 2", "depth = " + "[" * 5000, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(folder, old, new, message):
    with pytest.raises(ValueError, match=r"bank\.toml.*" + message):
        read(folder, SPEC.replace(old, new))


@pytest.mark.parametrize("amounts", [[20, 900], range(100)], ids=["few values", "many values"])
def test_a_stray_cell_among_numbers_is_named_unless_they_are_codes(tmp_path, amounts):
    rows = [f"{i},{i % 2},{amounts[i % len(amounts)]}" for i in range(100)]
    rows[6] = "6,0,about 20"
    (tmp_path / "a.csv").write_text("\n".join(["id,fraud,amount", *rows]))
    spec = 'examples = "a"\ntarget = "fraud"\n[tables.a]\nfile = "a.csv"\n'
    with pytest.raises(ValueError, match=r"a\.csv: column 'amount': data row 7 holds 'about 20'"):
        read(tmp_path, spec)
    for setting in ("ignore", "categorical"):
        assert len(read(tmp_path, f'{spec}{setting} = ["amount"]')[0]) == 100


VALUES = ['"accounts"', '"payments"', '"account"', '"fraud"', '"day"', '"amount"', '"channel"']
VALUES += ['""', '"."', '"accounts.csv"', "1", "[]", "[[]]", "{}", "{ a = 1 }", "key", "time", ""]


@given(st.data())
def test_fuzzed_files_give_a_model_or_a_clear_error(folder, data):
    tokens = re.findall(r'"[^"]*"|\w+|\s+|.', SPEC)
    places = [i for i, token in enumerate(tokens) if token[0] == '"' or token.isalnum()]
    for i in data.draw(st.lists(st.sampled_from(places), min_size=1, max_size=2)):
        tokens[i] = data.draw(st.sampled_from(VALUES) | st.text(max_size=3))
    try:
        X, _ = read(folder, "".join(tokens))
    except (ValueError, OSError) as error:
        if str(folder) not in str(error):
            raise
    else:
        labels = [i % 2 for i in range(len(X))]
        assert len(LogicalTreeClassifier(max_depth=2).fit(X, labels).predict(X)) == len(X)
