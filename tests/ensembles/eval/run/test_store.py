"""What the store keeps of single rows can be neither read nor changed unnoticed."""

import sqlite3
from contextlib import closing

import pandas as pd
from sklearn.model_selection import LeaveOneOut

from ensembles.eval import compare
from ensembles.eval.run.cipher import decrypt, encrypt
from tests.ensembles.eval.samples import NB, Logged, fits, table


def test_two_contents_under_one_secret_share_no_stream():
    # Zeros show the stream itself, and a model without a seed gives a fold other contents.
    one, other = encrypt(bytes(64), "secret"), encrypt(b"\1" + bytes(63), "secret")
    assert one[-32:] != other[-32:]
    assert decrypt(one, "secret") == bytes(64)
    assert decrypt(one, "another") is None


def test_a_damaged_fold_is_computed_again(tmp_path):
    def run():
        return compare(*table(), models=Logged(str(tmp_path)), cv=2, n_jobs=0, cache=tmp_path)

    first = run()
    with closing(sqlite3.connect(tmp_path / "folds.sqlite")) as connection, connection:
        key, stored = connection.execute("SELECT * FROM predictions").fetchone()
        damaged = stored[:-1] + bytes([stored[-1] ^ 64])
        connection.execute("UPDATE predictions SET encrypted = ? WHERE key = ?", (damaged, key))
    pd.testing.assert_frame_equal(run().predictions, first.predictions)
    assert len(fits(tmp_path)) == 3


def test_the_curves_of_a_fold_of_one_row_do_not_show_its_risk(tmp_path):
    result = compare(*table(30), models=NB, cv=LeaveOneOut(), n_jobs=0, cache=tmp_path)
    stored = (tmp_path / "folds.sqlite").read_bytes()
    risks = result.predictions["risk"].to_numpy("float32")
    assert not any(risk.tobytes() in stored for risk in risks)
