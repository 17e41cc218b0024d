"""Text is read alike from a file and from a DataFrame."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensembles.datasets import read_table
from trees.data.schema import Schema
from trees.data.values.dates import parse_times
from trees.data.values.reading import read_written_columns

MOMENTS = pd.to_datetime(["2024-04-13 10:38", "2024-07-08 21:05", "2023-12-31 00:00"])
RESULTS = [str(n) for n in range(5, 91)]


@pytest.fixture(params=["file", "frame"])
def read(request, tmp_path):
    def column(cells, name="a"):
        frame = pd.DataFrame({name: pd.Series(cells, dtype=object), "other": "x"})
        if request.param == "frame":
            return read_written_columns(frame)[0][name]
        frame.to_csv(tmp_path / "t.csv", index=False)
        return read_table(tmp_path / "t.csv")[name]

    return column


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC", "%Y/%m/%d %H:%M"),
        *("%Y-%m-%dT%H:%M:%S.000+00:00", "%d-%b-%y %H:%M", "%d%b%Y:%H:%M:%S", "%d.%m.%y %H:%M"),
        *("%m/%d/%Y %I:%M %p", "%m/%d/%y %H:%M", "%B %d, %Y %I:%M:%S %p", "%a, %d %b %Y %H:%M GMT"),
    ],
)
def test_times(read, form):
    assert read(MOMENTS.strftime(form)).dt.tz_localize(None).tolist() == MOMENTS.tolist()


@pytest.mark.parametrize(
    "form", ["%d%b%Y", "%d%b%y", "%d.%m.%y", "%d %B %Y", "%Y.%m.%d", "%d-%m-%y"]
)
def test_days(read, form):
    assert read(MOMENTS.strftime(form)).tolist() == MOMENTS.normalize().tolist()


def test_zones_are_kept_as_utc(read):
    times = read(["2024-01-31T12:00:00+02:00", "2024-01-31T10:00:00Z"])
    assert times.tolist() == [pd.Timestamp("2024-01-31 10:00", tz="UTC")] * 2


@pytest.mark.parametrize("name", ["a", "date_of_birth"])
@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y", "%m/%d/%y"])
def test_birth_dates_with_short_years_lie_in_the_past(read, form, name):
    born = pd.date_range(end=date.today(), periods=95, freq="370D")
    assert read(born.strftime(form), name).tolist() == born.tolist()


def test_expiry_dates_with_short_years_may_lie_ahead(read):
    ends = pd.date_range(date.today() - pd.Timedelta(days=400), periods=30, freq="67D")
    assert read(ends.strftime("%d/%m/%y")).tolist() == ends.tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["USD 12.50", "USD 3", "-USD 1"], [12.5, 3, -1]),
        (["12.50 EUR", "€3"], [12.5, 3]),
        (["R$ 5", "R$ 1.234,50"], [5, 1234.5]),
        (["25.1 kg/m2", "30 kg/m²"], [25.1, 30]),
        (["12.5g", "3g"], [12.5, 3]),
        (["$1,200.50", "$-", "$ -  ", "($3.00)", "$(4)"], [1200.5, 0, 0, -3, -4]),
        (["5.1 x10^9/L", "7 x10^9/L"], [5.1, 7]),
        (["88 mL/min/1.73m2", "61 mL/min/1.73m2"], [88, 61]),
        (["36.6°C", "38 °C"], [36.6, 38]),
        (["10³", "10^5", "50000", "10⁻²"], [1000, 100_000, 50_000, 0.01]),
        (["10⁵ CFU/mL", "200 CFU/mL"], [100_000, 200]),
        (["5.1 x10⁹/L", "7 x10^9/L"], [5.1, 7]),
        (["1 day", "2 days"], [1, 2]),
        ([1.5, "?", 2], [1.5, np.nan, 2]),
        (["1", "2", "Not Done", "1"], [1, 2, np.nan, 1]),
    ],
)
def test_amounts(read, cells, values):
    np.testing.assert_array_equal(read(cells).to_numpy(float), values)


@pytest.mark.parametrize("n", [1, 30, 300])
def test_lab_values_are_numbers_in_their_order(read, n):
    cells = [
        *["not done"] * n,
        *["awaited"] * n,
        "not detected",
        *["<5"] * n,
        *RESULTS,
        *[">90"] * n,
    ]
    values = read(cells).to_numpy(np.float32)
    assert np.isnan(values[: 2 * n]).all()
    assert (np.diff(values[2 * n :]) >= 0).all()
    assert len(np.unique(values[2 * n :])) == len(RESULTS) + 3


def test_lab_values_get_a_note():
    (note,) = Schema.learn(pd.DataFrame({"egfr": [*RESULTS, ">90", "not done"]})).notes
    assert all(part in note for part in ("'egfr'", "'>90'", "'not done' read as missing"))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "120"],
        ["01", "12"],
        ["250.1", "250.10", "401.9"],
        ["250.0", "250.00", "428"] * 40,
        ["038.9", "250.01", "428"],
        ["2", "4", "5more"],
        ["<5", "5-9", ">9"],
        ["<30", ">30", "NO"],
        ["12A", "12B", "3A"],
        ["3G", "4G", "5G"],
        ["1st", "2nd", "3rd", "4th"],
        ["INV 1042", "INV 1043"],
        [f"{n} {street}" for n in range(1, 40) for street in ("Main St", "Oak Ave", "Elm Rd.")],
        ["1.2.10", "1.3.11"],
    ],
)
def test_codes_and_bands_stay_text(read, cells):
    assert read(cells).tolist() == cells


def test_a_measurement_typed_in_two_ways_is_no_code(read):
    assert read(["1.5", "1.50", "2.25"]).tolist() == [1.5, 1.5, 2.25]


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        (["01/02/2024", "03/04/2024"], "day or the month first"),
        (pd.date_range("2024-01-01", periods=60).strftime("%y-%m-%d"), "day or the year first"),
        ([f"{n} kg" for n in range(50, 90)] + [f"{n} lb" for n in range(150, 180)], "'150 lb'"),
        (["15%", "20%", "0.12"], "'0.12'"),
        (["2024-01-31 10:00Z", "2024-01-31 11:00"], "with a zone"),
    ],
)
def test_what_reads_two_ways_is_refused(read, cells, problem):
    with pytest.raises(ValueError, match=f"column 'a': .*{problem}"):
        read(cells)


def test_a_column_of_times_keeps_its_index_and_gaps():
    times = parse_times(pd.Series(["13Apr2024", None], index=[7, 9], name="at"))
    assert (times[7], times.isna()[9]) == (pd.Timestamp("2024-04-13"), True)
    with pytest.raises(ValueError, match="column 'at': data row 1 holds 'soon'"):
        parse_times(pd.Series(["soon"], name="at"))


PIECES = [*"0015.,-/:<>%$( )eé\n", "kg", "Jan", "31", "2024", "T", "NA", "inf", "not done", "Z"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), min_size=1, max_size=6))
def test_what_is_learnt_from_any_text_can_encode_it(cells):
    X = pd.DataFrame({"a": cells})
    try:
        schema, typed = Schema.learn(X), read_written_columns(X)[0]
        values = schema.encode(typed)
    except ValueError as error:
        assert "olumn 'a'" in str(error)  # noqa: PT017
    else:
        np.testing.assert_array_equal(schema.encode(X), values)
