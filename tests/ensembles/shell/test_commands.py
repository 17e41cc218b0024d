import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ensembles import BlendClassifier, UBEATClassifier, load, save
from ensembles.__main__ import main
from ensembles.shell.errors import run_command


def run(*arguments):
    return run_command(lambda: main([str(each) for each in arguments]))


def scores(path):
    return pd.read_csv(
        path,
        dtype={"claim_id": str},
        converters=dict.fromkeys(["risk", "risk_0", "risk_1", "risk_2"], float),
    )


@pytest.fixture(scope="module")
def claims():
    rng = np.random.default_rng(0)
    amount, doors = rng.normal(size=300).round(4), rng.choice(["2", "4", "more"], 300)
    fraud = amount + 2 * (doors == "4") + rng.normal(size=300) > 2.5
    return pd.DataFrame(
        {
            "claim_id": [f"{i:05}" for i in rng.permutation(300)],
            "amount": amount,
            "doors": doors,
            "fraud": np.where(fraud, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def trained(claims, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    claims.to_csv(folder / "claims.csv", index=False)
    assert run("fit", folder / "claims.csv", "--out", folder / "model.zip", "--jobs", 1) == 0
    return folder


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_shell_gives_what_python_gives(claims, trained):
    assert run("predict", trained / "model.zip", trained / "claims.csv", "--out", "s.csv") == 0
    X = claims[["amount", "doors"]]
    model = BlendClassifier(class_weight="balanced", random_state=0).fit(X, claims["fraud"])
    expected = claims[["claim_id", "fraud"]].assign(
        risk=model.predict_proba(X)[:, 1], prediction=model.predict(X)
    )
    pd.testing.assert_frame_equal(scores("s.csv"), expected, check_exact=True, check_dtype=False)


def test_columns_match_by_name_and_keep_their_training_type(claims, trained):
    new = claims[claims["doors"] != "more"]  # so that doors looks numeric
    new[["doors", "fraud", "amount", "claim_id"]].to_csv(
        "new.csv", index=False, sep=";", decimal=","
    )
    arguments = "new.csv", "--out", "s.csv", "--id", "claim_id", "--reasons", 1
    assert run("predict", trained / "model.zip", *arguments) == 0
    found = scores("s.csv")
    assert list(found) == ["claim_id", "risk", "prediction", "reasons"]
    assert found["claim_id"].tolist() == new["claim_id"].tolist()
    np.testing.assert_array_equal(
        found["risk"], load(trained / "model.zip").predict_proba(new)[:, 1]
    )
    assert (found["reasons"].notna() == (found["prediction"] == "yes")).all()
    assert found["reasons"].dropna().str.match("(amount|doors) = ").all()


def test_one_row_with_gaps_to_standard_output(trained, capfd, tmp_path):
    (tmp_path / "one.csv").write_text("doors,amount\n4,N/A\n")
    assert run("predict", trained / "model.zip", "one.csv") == 0
    header, row = capfd.readouterr().out.splitlines()
    X = pd.DataFrame({"amount": [np.nan], "doors": ["4"]})
    assert header == "row,risk,prediction"
    assert float(row.split(",")[1]) == load(trained / "model.zip").predict_proba(X)[0, 1]


def test_the_options_reach_the_model(trained):
    options = "--false-alarm-rate", "5%", "--positive", "no", "--seed", 3, "--model", "beat"
    assert run("fit", trained / "claims.csv", "--out", "m.zip", *options) == 0
    model = load("m.zip")
    assert (model.false_alarm_rate, model.pos_label_, model.random_state) == (0.05, "no", 3)


@pytest.mark.parametrize("name", ["c45", "logical"])
def test_a_single_tree_reports_the_risk_of_the_named_class(claims, trained, name):
    run("fit", trained / "claims.csv", "--out", "m.zip", "--model", name, "--positive", "no")
    assert run("predict", "m.zip", trained / "claims.csv", "--out", "s.csv") == 0
    np.testing.assert_array_equal(
        scores("s.csv")["risk"], load("m.zip").predict_proba(claims)[:, 0]
    )


def test_a_model_fitted_on_an_array_takes_columns_by_position(claims):
    X = claims[["amount"]].to_numpy()
    save(model := UBEATClassifier(n_estimators=10).fit(X, np.arange(300) % 3), "m.zip")
    claims[["claim_id", "amount"]].to_csv("new.csv", index=False)
    assert run("predict", "m.zip", "new.csv", "--id", "claim_id", "--out", "s.csv") == 0
    found = scores("s.csv")[["risk_0", "risk_1", "risk_2"]]
    np.testing.assert_array_equal(found, model.predict_proba(X))


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("predict model.zip claims.csv --out claims.csv", "is an input"),
        ("predict model.zip claims.csv --out link.csv", "is an input"),
        ("predict model.zip claims.csv --out model.zip", "is an input"),
        ("predict model.zip claims.csv --out s.xlsx", "written as CSV"),
        ("predict model.zip claims.csv --id nobody", "no column 'nobody'"),
        ("predict model.zip short.csv", "short.csv: there is no column 'doors'"),
        ("predict model.zip words.csv", "column 'amount': data row 2 holds 'lots'"),
        ("predict claims.csv claims.csv", "not a model"),
        ("predict model.zip absent.csv", "absent.csv: No such file"),
        ("fit claims.csv --out claims.csv", "is an input"),
        ("fit claims.csv --out short.csv", "is not a model"),
        ("fit claims.csv --out absent/m.zip", "a folder that exists"),
        (
            "fit claims.csv --out m.zip --model c45 --recall 0.9",
            "--recall needs a model with risks",
        ),
        ("fit keel --out m.zip", "takes one file"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(trained, tmp_path, capsys, command, problem):
    for name in ("claims.csv", "model.zip"):
        (tmp_path / name).write_bytes((trained / name).read_bytes())
    (tmp_path / "link.csv").symlink_to("claims.csv")
    (tmp_path / "short.csv").write_text("amount,other\n1,x\n")
    (tmp_path / "words.csv").write_text("amount,doors\n1,2\nlots,4\n")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert run(*command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert problem in line
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}


def test_a_rule_set_has_no_reasons(trained, capsys):
    assert run("fit", trained / "claims.csv", "--out", "m.zip", "--model", "leat") == 0
    assert run("predict", "m.zip", trained / "claims.csv", "--reasons", 1) == 1
    assert "--reasons needs" in capsys.readouterr().err


DATABASE = """
examples = "accounts"
[tables.accounts]
file = "accounts.csv"
key = "account"
[tables.payments]
file = "payments.csv"
links = { account = "accounts" }
"""


def test_a_database_is_fitted_and_scored(tmp_path, capsys):
    # Only accounts from 1000 on have payments, so that there the key looks like a number.
    keys = [f"{i:04}" for i in range(990, 1050)]
    fraud = ["yes" if int(key) >= 1035 else "no" for key in keys]
    pd.DataFrame({"account": keys, "fraud": fraud}).to_csv("accounts.csv", index=False)
    payments = [(k, 900 if f == "yes" else 20) for k, f in zip(keys, fraud, strict=True)][10:]
    pd.DataFrame(payments, columns=["account", "amount"]).to_csv("payments.csv", index=False)
    (tmp_path / "old.toml").write_text('target = "fraud"' + DATABASE)
    assert run("fit", "old.toml", "--out", "m.zip", "--jobs", 1) == 0

    pd.DataFrame({"account": keys, "branch": "north"}).to_csv("accounts.csv", index=False)
    (tmp_path / "new.toml").write_text(DATABASE)
    assert run("predict", "m.zip", "new.toml", "--out", "s.csv") == 0
    found = pd.read_csv("s.csv", dtype=str)
    assert (found["id"].tolist(), found["prediction"].tolist()) == (keys, fraud)

    assert run("predict", "m.zip", "new.toml", "--out", "payments.csv") == 1
    assert "is an input" in capsys.readouterr().err
    assert run("fit", "new.toml", "--out", "m.zip") == 1
    assert "no target" in capsys.readouterr().err


def test_ctrl_c(capsys):
    def interrupted():
        raise KeyboardInterrupt

    assert run_command(interrupted) == 130
    assert capsys.readouterr().err == "Interrupted.\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ensembles", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--false-alarm-rate" in done.stdout
    assert "numpy" not in done.stderr
