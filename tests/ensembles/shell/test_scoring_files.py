"""A file that means the same gives the same risks; any other is refused or remarked on."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensembles import UBEATClassifier, load, save
from ensembles.datasets import find_sources, read_table
from tests.ensembles.shell.test_commands import run

RNG = np.random.default_rng(0)
N = 300
CLEAN = pd.DataFrame(
    {
        "channel": RNG.choice(["online", "shop", "phone"], N),
        "smoker": RNG.choice(["Yes", "No"], N),
        "zip": RNG.choice(["01234", "00501", "90210"], N),
        "doors": RNG.choice(["2", "4", "more"], N),
        "weight": [f"{each:.1f} kg" for each in RNG.normal(75, 10, N)],
        "rate": [f"{each}%" for each in RNG.integers(0, 60, N)],
        "glucose": [f"{each:.1f}" for each in RNG.normal(110, 20, N)],
        "day": pd.to_datetime(RNG.integers(19700, 20000, N), unit="D").strftime("%d/%m/%Y"),
    }
)
FIRST_LETTERS = sum(CLEAN[name].str[0].rank(pct=True) for name in CLEAN)
LABELS = np.where(FIRST_LETTERS.rank(pct=True) > 0.8, "ill", "well")


def each(change):
    return lambda column: column.map(change)


def dates(form):
    return lambda column: pd.to_datetime(column, format="%d/%m/%Y").dt.strftime(form)


def number(cell):
    return float(re.match(r"[\d.]+", cell)[0])


SAME = {
    "channel": [each(str.upper), each(str.title), each(" {} ".format)],
    "smoker": [each(lambda x: x[0]), each(lambda x: str(x == "Yes")), each({"Yes": 1, "No": 0})],
    "zip": [each(int), each(float)],
    "doors": [each({"2": "2.0", "4": "4.00", "more": "More"})],
    "weight": [each(number), each(lambda x: x.replace(" kg", "KG")), each(lambda x: x + "s")],
    "rate": [each(number), each(lambda x: x.replace("%", " %"))],
    "glucose": [each(float), each(lambda x: x.replace(".", ",")), each("{}0".format)],
    "day": [dates(form) for form in ("%Y-%m-%d", "%d%b%Y", "%d.%m.%y", "%Y-%m-%dT00:00:00Z")],
}
OTHER = {
    "channel": [each(lambda x: x[:3]), each(lambda x: "")],
    "weight": [each(lambda x: f"{number(x) * 2.2:.0f} lb"), each(lambda x: number(x) * 1000)],
    "rate": [each(lambda x: number(x) / 100)],
    "glucose": [each(lambda x: round(float(x) / 18, 2)), each("{} mg/dL".format)],
}


def respellings(choices):
    optional = {name: st.sampled_from(changes) for name, changes in choices.items()}
    return st.fixed_dictionaries({}, optional=optional)


def respelt(changes):
    return CLEAN.assign(**{name: change(CLEAN[name]) for name, change in changes.items()})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scoring")
    CLEAN.assign(label=LABELS).to_csv(folder / "train.csv", index=False)
    assert run("fit", folder / "train.csv", "--out", folder / "model.zip", "--jobs", 1) == 0
    return folder


@pytest.fixture(scope="module")
def expected(folder):
    model = load(folder / "model.zip")
    assert model.schema_.kinds == ("text",) * 4 + ("number",) * 3 + ("date",)
    return model.predict_proba(read_table(folder / "train.csv"))[:, 0]


@pytest.fixture
def predict(folder, capsys):
    def risks_and_messages(data, *options, sep=","):
        if isinstance(data, pd.DataFrame):
            data.to_csv(folder / "new.csv", index=False, sep=sep)
            data = folder / "new.csv"
        capsys.readouterr()
        failed = run("predict", folder / "model.zip", data, "--out", folder / "s.csv", *options)
        risks = (
            None if failed else pd.read_csv(folder / "s.csv", converters={"risk": float})["risk"]
        )
        return risks, capsys.readouterr().err

    return risks_and_messages


@given(respellings(SAME), st.sampled_from([1, 3, 40, N]), st.sampled_from(",;\t"))
def test_a_file_that_means_the_same_gives_the_same_risks(
    folder, predict, expected, changes, n, sep
):
    rows = respelt(changes)[:n]
    risks, said = predict(rows, sep=sep)
    np.testing.assert_array_equal(risks, expected[:n], said)
    assert "0 unknown, 0 missing, 0 out of range" in said
    np.testing.assert_array_equal(load(folder / "model.zip").predict_proba(rows)[:, 0], risks)


@given(respellings(SAME), respellings(OTHER), st.sampled_from([1, 3, 40, N]))
def test_no_respelling_changes_a_risk_in_silence(predict, expected, same, other, n):
    risks, said = predict(respelt(same | other)[:n])
    if risks is None or not np.array_equal(risks, expected[:n]):
        assert any(repr(name) in said for name in other), said


def test_formats_reach_a_model_fitted_in_python(folder):
    (source,) = find_sources([folder / "train.csv"])
    early = CLEAN[CLEAN["day"].str[:2] <= "12"]
    for X in (source.load().X, read_table(folder / "train.csv").drop(columns="label"), CLEAN):
        save(
            UBEATClassifier(n_estimators=10).fit(X.iloc[:250], LABELS[:250]), folder / "python.zip"
        )
        model = load(folder / "python.zip")
        np.testing.assert_array_equal(
            model.predict_proba(early), model.predict_proba(X)[early.index]
        )
        respelt({"weight": OTHER["weight"][0]}).to_csv(folder / "pounds.csv", index=False)
        with pytest.raises(ValueError, match="'weight' is in 'lb', but was in 'kg'"):
            model.predict(read_table(folder / "pounds.csv"))


def test_dates_are_read_as_in_training(predict, expected):
    early = CLEAN[CLEAN["day"].str[:2] <= "12"]
    np.testing.assert_array_equal(predict(early)[0], expected[early.index])


@pytest.mark.parametrize("n", [1, N])
def test_a_workbooks_percent_cells(folder, predict, expected, n):
    rows = respelt({"rate": OTHER["rate"][0]})[:n]
    rows.to_excel(path := folder / "new.xlsx", index=False)
    assert "'rate' held percentages" in predict(path)[1]
    book = openpyxl.load_workbook(path)
    for cell in book.active["F"]:
        cell.number_format = "0%"
    book.save(path)
    np.testing.assert_array_equal(predict(path)[0], expected[:n])


@pytest.mark.parametrize("change", [{"channel": "kiosk"}, {"channel": ""}])
def test_a_new_or_empty_column_stops_until_it_is_allowed(predict, change):
    risks, said = predict(CLEAN.assign(**change))
    assert risks is None
    assert re.search("'channel'.*--allow-unfamiliar", said)
    risks, said = predict(CLEAN.assign(**change), "--allow-unfamiliar", "--reasons", 1)
    assert len(risks) == N
    assert "'channel': 300 " in said


def test_values_are_counted_against_training(predict):
    rows = CLEAN.copy()
    rows.loc[:2, "channel"], rows.loc[:1, "glucose"], rows.loc[5, "weight"] = (
        "kiosk",
        "NA",
        "300 kg",
    )
    assert "3 unknown, 2 missing, 1 out of range" in predict(rows)[1]


def test_another_unit_that_is_not_written_gets_a_note(predict):
    risks, said = predict(respelt({"glucose": OTHER["glucose"][0]}))
    assert len(risks) == N
    assert "Column 'glucose' lies outside its training range" in said


def test_only_a_file_of_scores_is_replaced(folder, capsys):
    CLEAN.to_csv(folder / "other.csv", index=False)
    before, command = (folder / "train.csv").read_bytes(), ("predict", folder / "model.zip")
    assert run(*command, folder / "other.csv", "--out", folder / "train.csv") == 1
    assert "is not a file of scores" in capsys.readouterr().err
    assert (folder / "train.csv").read_bytes() == before
    for options in (["--reasons", 1], [], []):
        assert run(*command, folder / "other.csv", "--out", folder / "again.csv", *options) == 0


def test_a_blank_row_shifts_no_row_number(folder, predict):
    header, *rows = CLEAN[:3].to_csv(index=False).splitlines()
    (folder / "blank.csv").write_text("\n".join([header, rows[0], "," * 7, *rows[1:]]))
    predict(folder / "blank.csv")
    assert pd.read_csv(folder / "s.csv")["row"].tolist() == [1, 3, 4]
