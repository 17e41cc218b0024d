"""``fit --entity`` and ``predict --history``."""

import numpy as np
import pandas as pd
import pytest

from ensembles import load
from ensembles.__main__ import main
from tests.logs import log, payments

FRAME = payments(n=3000)
OLD, NEW = FRAME[:2850], FRAME[2850:].drop(columns="fraud")
ROLES = ["--time", "at", "--entity", "Card,shop", "--label-delay", "4d"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    OLD.to_csv(folder / "old.csv", index=False)
    main(["fit", str(folder / "old.csv"), *ROLES, "--out", str(folder / "model.zip")])
    return folder / "model.zip"


def risks(model, folder, new, old, *more):
    for name, frame in {"new": new, "old": old}.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    files = [str(folder / name) for name in ("new.csv", "old.csv", "scores.csv")]
    main(["predict", str(model), files[0], "--history", files[1], "--out", files[2], *more])
    return pd.read_csv(files[2])


@pytest.mark.parametrize(
    "old",
    [
        OLD,
        FRAME,
        FRAME[:2900][::-1],
        OLD.assign(card=OLD["card"].str.lower(), shop=OLD["shop"].map("{:04}".format)),
        OLD.assign(fraud=OLD["fraud"].map({0: "No", 1: "Yes"}).mask(OLD.index > 2845, "?")),
        OLD.rename(columns=str.upper).assign(AT=OLD["at"].dt.strftime("%d/%m/%Y %H:%M:%S")),
    ],
    ids=["plain", "whole", "overlapping", "keys", "labels", "names and dates"],
)
def test_the_command_scores_as_python_does(model, tmp_path, old):
    expected = load(model).predict_proba(log(FRAME, "4d")[2850:])[:, 1]
    scores = risks(model, tmp_path, NEW, old)
    np.testing.assert_allclose(scores["risk"], expected, rtol=1e-5)
    assert scores["card"].tolist() == NEW["card"].tolist()


def test_a_file_may_be_its_own_history(model, tmp_path):
    expected = load(model).predict_proba(log(FRAME, "4d"))[:, 1]
    np.testing.assert_allclose(risks(model, tmp_path, FRAME, FRAME)["risk"], expected, rtol=1e-5)


def test_reasons_speak_of_the_history(model, tmp_path):
    reasons = risks(model, tmp_path, NEW, OLD, "--reasons", "1")["reasons"].dropna()
    assert reasons.str.contains("earlier rows").mean() > 0.8


def test_a_stale_history_is_pointed_out(model, tmp_path, capsys):
    risks(model, tmp_path, NEW, OLD[:2400])
    assert "has no row for 9 days" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("new", "old", "message"),
    [
        (NEW, OLD.drop(columns="fraud"), "old.csv.*no column 'fraud'"),
        (NEW.drop(columns="shop"), OLD, "new.csv.*no column 'shop'"),
        (NEW.assign(card="K" + NEW["card"]), OLD, "No 'card' of these rows"),
        (NEW.assign(at=NEW["at"].mask(NEW.index == 2852)), OLD, "no time in data row 3"),
        (NEW.assign(at=NEW["at"].dt.tz_localize("CET")), OLD, "zone"),
        (NEW.assign(at=NEW["at"].dt.date), OLD, "time of day"),
        (NEW, OLD.assign(fraud=OLD["fraud"].map({0: "ok", 1: "bad"})), "has the label"),
    ],
)
def test_what_would_score_wrongly_is_refused(model, tmp_path, new, old, message):
    with pytest.raises(ValueError, match=message):
        risks(model, tmp_path, new, old)
    assert not (tmp_path / "scores.csv").exists()


def test_the_history_is_needed_and_never_replaced(model):
    old = str(model.parent / "old.csv")
    with pytest.raises(ValueError, match="--history FILE"):
        main(["predict", str(model), old])
    with pytest.raises(ValueError, match="an input"):
        main(["predict", str(model), "new.csv", "--history", old, "--out", old])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--entity", "card"], "needs --time"),
        (["--time", "at", "--label-delay", "7d"], "needs --entity"),
        (["--time", "at", "--entity", "card+bank"], "no column 'bank'"),
        ([*ROLES, "--model", "c45"], "needs one of"),
    ],
)
def test_fit_names_what_is_lacking(model, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        main(["fit", str(model.parent / "old.csv"), *options, "--out", str(tmp_path / "m.zip")])


@pytest.mark.parametrize("step", ["ms", "min"])
def test_a_row_counts_once_though_one_file_has_rounded_its_time(model, tmp_path, step):
    new = NEW.assign(at=NEW["at"].dt.round(step))
    whole = FRAME.assign(at=FRAME["at"] + pd.Timedelta(123, "us"))
    expected = risks(model, tmp_path, new, whole[:2850])["risk"]
    np.testing.assert_array_equal(risks(model, tmp_path, new, whole)["risk"], expected)


def test_dates_as_digits_are_read_in_all_three_files(tmp_path):
    days = FRAME.assign(at=FRAME["at"].dt.strftime("%Y%m%d"))
    days[:2850].to_csv(tmp_path / "train.csv", index=False)
    main(["fit", str(tmp_path / "train.csv"), *ROLES, "--out", str(tmp_path / "m.zip")])
    expected = load(tmp_path / "m.zip").predict_proba(log(days, "4d")[2850:])[:, 1]
    scores = risks(tmp_path / "m.zip", tmp_path, days[2850:], days[:2850])
    np.testing.assert_allclose(scores["risk"], expected, rtol=1e-5)
