"""The cohort table and the subgroups: true, and about no single row."""

import numpy as np
import pandas as pd

from ensembles.eval.assessment.cohort import cohort_table
from ensembles.eval.assessment.subgroups import subgroups_of

ILL = np.arange(200) < 40


def described(ill=ILL, **columns):
    table = cohort_table(pd.DataFrame(columns), {"well": ~ill, "ill": ill})
    return {(a, b): cells for a, b, *cells in table.to_numpy().tolist()}


def test_columns_are_described_by_outcome_with_their_gaps():
    age = np.where(np.arange(200) % 20 == 0, np.nan, np.arange(200.0))
    found = described(age=age, smokes=np.arange(200) % 2, male=np.arange(200) % 4 == 0)
    low, median, high = np.nanquantile(age[ILL], [0.25, 0.5, 0.75])
    assert found["age", "median (quartiles)"][1] == f"{median:g} ({low:g} to {high:g})"
    assert found["age", "missing"] == ["8 (5.0%)", "<5"]
    assert found["smokes", "1"] == ["80 (50.0%)", "20 (50.0%)"]
    assert found["male", "True"] == ["40 (25.0%)", "10 (25.0%)"]
    assert len(found) == 7


def test_no_small_count_or_rare_name_can_be_read_or_worked_out():
    ward = np.array(["a"] * 30 + ["b"] * 8 + ["c"] * 2 + ["a", "b", "c", "c"] * 39 + ["Ann"] * 4)
    found = described(ward=ward, name=[f"person{i // 2}x{i % 2}" for i in range(200)])
    assert [found["ward", level][1] for level in "abc"] == ["30 (75.0%)", "hidden", "<5"]
    assert found["ward", "(others)"][0] == "<5"
    assert "Ann" not in str(found)
    assert "person" not in str(found)
    few = described(np.arange(200) < 3, age=np.arange(200.0))
    assert few["age", "median (quartiles)"][1] == "hidden"


def test_neither_a_zero_nor_the_sum_of_the_levels_gives_a_few_rows_away():
    found = described(ward=["a"] * 27 + ["b"] * 12 + [None] + ["a", "b"] * 80)
    assert found["ward", "missing"] == ["<5", "<5"]
    assert [found["ward", level][1] for level in "ab"] == ["27 (67.5%)", "hidden"]


def test_subgroups_are_levels_quarters_or_periods():
    def sizes(values, are_codes=False):
        masks = subgroups_of(pd.Series(values, name="by"), are_codes)
        return {name: mask.sum() for name, mask in masks.items()}

    sites = ["York"] * 20 + ["york "] * 5 + ["Ely"] * 12 + [None] * 10 + list("abcdefghijk")
    assert sizes(sites) == {"Ely": 12, "York": 25, "(missing)": 10, "(others)": 11}
    assert list(sizes(np.arange(101)).items())[:2] == [("up to 25", 26), ("over 25, up to 50", 25)]
    assert len(sizes(np.arange(400) // 10, are_codes=True)) == 31
    assert sizes(pd.date_range("2024-01-01", periods=60)) == {"2024-01": 31, "2024-02": 29}
    assert sizes([12345678901, 12345678902] * 10) == {"12345678901": 10, "12345678902": 10}
    assert sizes([0.3, 0.1 + 0.2, 0.5] * 10) == {"0.3": 20, "0.5": 10}
