"""Screening from end to end. Labels are noise unless stated, so the right AUROC is 0.5."""

import numpy as np
import pandas as pd
import pytest

from ensembles import UBEATClassifier, load
from ensembles.__main__ import main
from ensembles.datasets import find_sources, from_frame


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fit(tmp_path):
    def run(frame, *options):
        frame.to_csv(tmp_path / "train.csv", index=False)
        main(["fit", str(tmp_path / "train.csv"), "--out", str(tmp_path / "m.zip"), *options])
        return load(tmp_path / "m.zip")

    return run


def visits(rng, name, n_rows):
    subject = np.repeat(np.arange(400), n_rows)
    values = rng.normal(size=(400, 4))[subject] + 0.05 * rng.normal(size=(len(subject), 4))
    frame = pd.DataFrame(values).add_prefix("x")
    frame[name] = rng.choice(10**7, 400, replace=False)[subject]
    return frame.assign(ill=(rng.random(400) < 0.3)[subject].astype(int))


@pytest.mark.parametrize(
    ("name", "n_rows"), [("member", 4), ("cc_num", 4), ("USUBJID", 3), ("card_id", 25), ("q", 4)]
)
def test_a_subject_does_not_flatter(fit, rng, name, n_rows):
    model = fit(visits(rng, name, n_rows))
    assert model.oob_score_ == pytest.approx(0.5, abs=0.1)
    assert any(f"Rows with the same {name!r}" in note for note in model.notes_)


def test_the_options_overrule(fit, rng):
    frame = visits(rng, "member", 4)
    frame.insert(5, "ward", rng.integers(0, 5, 1600))
    assert fit(frame, "--no-group").oob_score_ > 0.8
    model = fit(frame, "--keep", "Member", "--drop", "x0,x1", "--categorical", "ward")
    assert model.feature_names_in_.tolist() == ["x2", "x3", "member", "ward"]
    assert model.predict_proba(frame).shape == (1600, 2)
    with pytest.raises(ValueError, match="no column 'x9'"):
        fit(frame, "--drop", "x9")


def test_rows_without_a_label(fit, rng):
    frame = visits(rng, "member", 4)
    frame["ill"] = frame["ill"].where(frame.index % 4 > 0)
    with pytest.raises(ValueError, match="--drop-unlabelled"):
        fit(frame)
    assert "Left out 400 rows without a label." in fit(frame, "--drop-unlabelled").notes_


def test_recall_is_of_the_ill_even_if_they_are_most(fit, rng):
    x = rng.normal(size=4000)
    frame = pd.DataFrame({"x": x, "ill": np.where(x + rng.normal(size=4000) > -1, "yes", "no")})
    model = fit(frame[:2000], "--recall", "90%")
    ill = frame[2000:].query("ill == 'yes'")
    assert (model.predict(ill) == "yes").mean() == pytest.approx(0.9, abs=0.04)


def test_time_takes_the_figure_from_later_rows_and_keeps_customers(fit, rng, capsys):
    day = np.repeat(np.arange(40), 75)
    frame = pd.DataFrame({"day": day, "customer_id": rng.integers(0, 60, 3000)})
    frame["drift"] = day + rng.random(3000)
    frame["fraud"] = (rng.random(3000) < np.where(day // 2 % 2, 0.4, 0.02)).astype(int)
    assert fit(frame, "--drop", "day").oob_score_ > 0.7
    model = fit(frame, "--time", "day")
    assert model.oob_score_ == pytest.approx(0.5, abs=0.1)
    assert f"AUROC on later rows: {model.oob_score_:.3f}" in capsys.readouterr().out
    assert from_frame("log", frame, "fraud", time="day").groups is None


@pytest.mark.parametrize("flaw", ["every row twice", "an id in class order"])
def test_fit_in_python_screens_too(rng, flaw):
    X, y = pd.DataFrame(rng.normal(size=(800, 5))).add_prefix("x"), np.arange(800) < 200
    if flaw == "every row twice":
        X, y = pd.concat([X, X]), np.tile(y, 2)
    else:
        X["id"] = np.arange(800)
    for table in (X, X.to_numpy()):
        model = UBEATClassifier(random_state=0).fit(table, y)
        assert model.oob_score_ == pytest.approx(0.5, abs=0.08)


def test_framingham_is_grouped_by_participant(reference_data):
    data = find_sources([reference_data / "awkward" / "framingham-visits.csv"])[0].load()
    assert "RANDID" not in data.X
    assert len(set(data.groups)) == 4434


def test_amazons_integer_codes_stay_as_categories(fit, reference_data):
    frame = pd.read_parquet(reference_data / "tables" / "amazon-access.parquet")
    codes = {name: frame[name].str[1:].astype(int) for name in frame.columns[:-1]}
    model = fit(frame.assign(**codes))
    assert model.feature_names_in_.tolist() == list(codes)
    assert model.oob_score_ > 0.83
