import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import keel
from ensembles import BEATClassifier, BlendClassifier, UBEATClassifier, load, save, saving
from tests import logs
from tests.test_estimators import ESTIMATORS
from trees import BudgetedGARGDTClassifier, C45Classifier, CARTClassifier, allow_unfamiliar

SAVED = Path(__file__).parent / "saved"
FUZZ = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 300)))
X, Y = keel.load("abalone9-18")
X = X.mask(np.arange(X.size).reshape(X.shape) % 23 == 0)
WRITTEN = pd.DataFrame(
    {
        "sex": X.iloc[:, 0].astype(object),
        "weight": X.iloc[:, -1].map("{:.4f} kg".format, na_action="ignore"),
        "day": pd.date_range("2024-02-01", periods=len(X)).strftime("%d/%m/%Y"),
    }
)


def payments(n=4000):
    """Return rows that call for every kind of constructed attribute, the same on any machine."""
    paid, due, amount, shop, city, hour = (
        np.arange(n) ** 2 * step % 10_007 / 10_007 for step in (17, 523, 1201, 2843, 4099, 7013)
    )
    shop, city = (shop * 32).astype(int), (city * 12).astype(int)
    table = pd.DataFrame({"paid": paid + 1, "due": due + 1, "amount": (1 + amount) * 1.3**shop})
    table["shop"], table["city"] = [f"s{i}" for i in shop], [f"c{i}" for i in city]
    table["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta((hour * 9000).astype(int), "h")
    odd = (shop * 5 + city * city) % 11 == 0
    return table, (abs(paid - due) < 0.04) | (amount > 0.9) | odd | (table["at"].dt.hour < 2)


FITTED = {  # by the fixture ``files``
    "0-ubeat": UBEATClassifier(n_estimators=2, random_state=0),
    "1-c45": C45Classifier(),
    "2-cart": CARTClassifier(),
    "3-blend": BlendClassifier(random_state=0),
}


def entries_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, model in FITTED.items():
        save(model.fit(X, Y), folder / f"{name}.zip")
    return sorted(folder.iterdir())


def test_every_estimator_predicts_the_same_bits_in_a_new_process(tmp_path):
    sampled = BEATClassifier(
        None, 5, sampler=SMOTE(k_neighbors=2), recall=0.9, class_weight={"positive": 2}
    )
    models = [clone(model).fit(X, Y) for model in (*ESTIMATORS, sampled)]
    for i, model in enumerate(models):
        save(model, tmp_path / f"{i}.zip")
        assert repr(load(tmp_path / f"{i}.zip")) == repr(model)
    X.to_pickle(tmp_path / "X")
    program = """
import ensembles, pandas as pd, sys
folder, n = sys.argv[1], int(sys.argv[2])
X, models = pd.read_pickle(f"{folder}/X"), [ensembles.load(f"{folder}/{i}.zip") for i in range(n)]
pd.to_pickle([(m.predict_proba(X), m.predict(X)) for m in models], f"{folder}/out")"""
    command = [sys.executable, "-c", program, tmp_path, str(len(models))]
    subprocess.run(command, check=True, cwd=Path(keel.__file__).parents[1])
    for model, (risks, labels) in zip(models, pd.read_pickle(tmp_path / "out"), strict=True):
        np.testing.assert_array_equal(risks, model.predict_proba(X))
        np.testing.assert_array_equal(labels, model.predict(X))


@pytest.mark.parametrize("version", range(1, saving.FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["ubeat", "ga-rgdt", "beat-logical"])
def test_a_file_of_each_format_version_still_opens(version, name):
    expected = pd.read_csv(SAVED / f"v{version}-risks.csv")[name]
    risks = load(SAVED / f"v{version}-{name}.zip").predict_proba(X[: len(expected)])[:, 1]
    np.testing.assert_allclose(risks, expected, rtol=1e-12)


@pytest.mark.parametrize("name", ["blend", "attributes"])
def test_a_stored_blend_and_stored_attributes_still_open(name):
    expected, rows = pd.read_csv(SAVED / "v2-risks.csv")[name], payments()[0]
    risks = load(SAVED / f"v2-{name}.zip").predict_proba(rows[: len(expected)])[:, 1]
    np.testing.assert_allclose(risks, expected, rtol=1e-9)


def small_log():
    frame = logs.payments(n=1000)
    return logs.log(frame), frame["fraud"]


@pytest.mark.parametrize("name", ["log", "log-logical"])
def test_a_stored_model_of_a_log_still_opens(name):
    expected = pd.read_csv(SAVED / "v2-risks.csv")[name]
    risks = load(SAVED / f"v2-{name}.zip").predict_proba(small_log()[0][-len(expected) :])[:, 1]
    np.testing.assert_allclose(risks, expected, rtol=1e-9)


def test_a_file_of_version_2_keeps_its_formats():
    model, rows = load(SAVED / "v2-formats.zip"), WRITTEN[:12]  # no day is past the 12th
    risks = model.predict_proba(rows.assign(sex=rows["sex"].str.lower()))[:, 1]
    np.testing.assert_allclose(risks, pd.read_csv(SAVED / "v2-risks.csv")["formats"][:12])
    with pytest.raises(ValueError, match="'weight' is in 'lb'"):
        model.predict(rows.assign(weight="1 lb"))


def test_a_file_of_version_1_predicts_as_it_did(tmp_path):
    old = load(SAVED / "v1-ubeat.zip")
    assert old.get_params()["drop"] == UBEATClassifier().drop
    save(old, tmp_path / "again.zip")
    sex = X.columns[0]
    unknown = old.predict_proba(X.assign(**{sex: None}))
    for model in (old, load(tmp_path / "again.zip")):
        respelt = X.assign(**{sex: X[sex].str.lower()})
        np.testing.assert_array_equal(model.predict_proba(respelt), unknown)


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model.zip"
    path.write_text("old")
    with pytest.raises(NotFittedError):
        save(C45Classifier(), path)
    with pytest.raises(ValueError, match="holds a LogisticRegression"):
        save(BEATClassifier(LogisticRegression(), 2).fit(X, Y), path)

    def disk_full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", disk_full)
    with pytest.raises(OSError, match=r"No space.*model\.zip"):
        save(C45Classifier().fit(X, Y), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 2', b'"version": 99', "newer"),
        (b'["trees", "C45Classifier"', b'["os", "system"', "names the module 'os'"),
        (b'"C45Classifier"', b'"__loader__"', "names the class"),
    ],
)
def test_a_newer_or_hostile_file_is_refused(files, tmp_path, old, new, message):
    entries = entries_of(files[1])
    entries["model.json"] = entries["model.json"].replace(old, new)
    with pytest.raises(saving.ModelFileError, match=message):
        load(write(tmp_path / "bad.zip", entries))


def test_a_pickled_array_and_a_huge_file_are_refused(files, tmp_path, monkeypatch):
    np.save(pickled := io.BytesIO(), np.array([print], dtype=object))
    with pytest.raises(saving.ModelFileError, match="OBJECT"):
        load(write(tmp_path / "bad.zip", entries_of(files[1]) | {"0.npy": pickled.getvalue()}))
    monkeypatch.setattr(saving, "MAX_UNPACKED_BYTES", 10**6)
    with pytest.raises(saving.ModelFileError, match="limit"):
        load(write(tmp_path / "bomb.zip", entries_of(files[1]) | {"0.npy": bytes(10**7)}))


def opens_or_is_refused(path):
    try:
        model = load(path)
    except saving.ModelFileError as error:
        return str(path) in str(error)
    codes = np.arange(40)[:, None] % (model.schema_.n_levels + 2) - 1.0
    rows = model.schema_.decode(
        np.where((codes < 0) | (codes == model.schema_.n_levels), np.nan, codes)
    )
    with np.errstate(all="ignore"), allow_unfamiliar():
        return len(model.predict(rows[:40])) + len(model.predict(rows[:1])) == 41


@FUZZ
@given(st.data())
def test_a_cut_or_scratched_file_is_refused_or_unharmed(files, tmp_path, data):
    original = data.draw(st.sampled_from(files))
    content = bytearray(original.read_bytes())
    # Bytes 10 to 13 are the first entry's date, which nothing reads: such a file must open.
    at = data.draw(st.integers(10, 13) | st.integers(0, len(content) - 1))
    content[at : data.draw(st.sampled_from([at + 1, None]))] = data.draw(st.binary(max_size=1))
    (path := tmp_path / "bad.zip").write_bytes(content)
    try:
        model = load(path)
    except saving.ModelFileError as error:
        assert str(path) in str(error)  # noqa: PT017
    else:
        np.testing.assert_array_equal(
            model.predict_proba(X), FITTED[original.stem].predict_proba(X)
        )


@FUZZ
@given(st.data())
def test_no_changed_index_reaches_a_kernel_unchecked(files, tmp_path, data):
    entries = entries_of(data.draw(st.sampled_from([*files, SAVED / "v2-attributes.zip"])))
    name = data.draw(st.sampled_from([name for name in entries if name.endswith(".npy")]))
    content = bytearray(entries[name])
    at = 4 * data.draw(st.integers(0, len(content) // 4 - 1))
    number = data.draw(st.integers(-2, 40) | st.integers(-(2**31), 2**31 - 1))
    content[at : at + 4] = number.to_bytes(4, "little", signed=True)
    assert opens_or_is_refused(write(tmp_path / "bad.zip", entries | {name: content}))


@FUZZ
@given(st.data())
def test_any_change_to_the_json_is_read_or_refused(files, tmp_path, data):
    entries = entries_of(data.draw(st.sampled_from([*files, SAVED / "v2-attributes.zip"])))
    places, pending = [], [document := json.loads(entries["model.json"])]
    while pending:
        parent = pending.pop()
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            pending += [parent[key]] if isinstance(parent[key], dict | list) else []
    parent, key = places[data.draw(st.integers(0, len(places) - 1))]
    parent[key] = data.draw(st.sampled_from([None, -1, 0, 3, 1e300, "x", [], {}, {"array": 1}]))
    entries["model.json"] = json.dumps(document)
    assert opens_or_is_refused(write(tmp_path / "bad.zip", entries))


def test_a_leaf_that_points_at_a_child_is_refused(tmp_path):
    model = C45Classifier().fit(X, Y)
    model.forest_.nodes["first_child"][-1] = 10**6
    save(model, tmp_path / "bad.zip")
    with pytest.raises(saving.ModelFileError, match="a leaf has a child"):
        load(tmp_path / "bad.zip")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("column", -1),
        ("column", X.shape[1]),
        ("attribute", 16),
        ("scores_start", 10**6),
        ("centre", np.nan),
        ("scale", np.inf),
        ("factor", np.nan),
    ],
)
def test_a_constructed_attribute_out_of_range_is_refused(field, value, tmp_path):
    model = BudgetedGARGDTClassifier(random_state=0).fit(X, Y)
    model.forest_.terms[field][0] = value
    save(model, tmp_path / "bad.zip")
    with pytest.raises(saving.ModelFileError, match="a constructed attribute is out of range"):
        load(tmp_path / "bad.zip")


def test_a_file_of_version_1_does_not_pass_weights_off_as_rows():
    rules = load(SAVED / "v1-ga-rgdt.zip").rules()
    assert "weight" in rules
    assert " rows" not in rules
