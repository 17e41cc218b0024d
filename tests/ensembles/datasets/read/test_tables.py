import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ensembles.datasets import read_table
from ensembles.datasets.output import write_csv
from ensembles.datasets.read import limits

CLEAN = (
    "region,amount,age,drug,label\nNA,1250.5,34,None,ok\nEU,80.25,,café,ok\nEU,-3.5,51,None,bad\n"
)
EXPECTED = pd.DataFrame(
    {
        "region": ["NA", "EU", "EU"],
        "amount": [1250.5, 80.25, -3.5],
        "age": [34, np.nan, 51],
        "drug": ["None", "café", "None"],
        "label": ["ok", "ok", "bad"],
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1250", "1.250"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "bare CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "title": "Claims, 2024\n\n" + CLEAN,
    "padded title": "Claims,,,,\nRows,3,,,\n,,,,\n" + CLEAN,
    "group names": "Where,Figures,,,\n" + CLEAN,
    "units": CLEAN.replace("label\n", "label\n,$,years,,\n"),
    "types and keys": CLEAN.replace("label\n", "label\ntext,real,int,text,text\nkey,,,,\n"),
    "sep line": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("ok\n", "ok\n\n,,,,\n   \n"),
    "totals": CLEAN + "Total,1327.25,85,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "padding": CLEAN.replace(",", " , ").replace("café", '"café"'),
    "N/A": CLEAN.replace(",,", ",N/A,"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "accountant": CLEAN.replace("-3.5", "(3.5)"),
    "currency": CLEAN.replace("1250", "$1250").replace("80", "$80").replace("-3", "-$3"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
}


@pytest.fixture
def read(tmp_path):
    def save_and_read(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv")

    return save_and_read


@pytest.mark.parametrize("name", SAME)
def test_as_the_clean_file(read, name):
    pd.testing.assert_frame_equal(read(SAME[name]), EXPECTED, check_dtype=False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    pd.testing.assert_frame_equal(read(CLEAN, encoding), EXPECTED, check_dtype=False)


def test_excel_and_parquet(tmp_path):
    table = EXPECTED.assign(day=pd.date_range("2024-01-30", periods=3), flag=[True, False, True])
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["notes"]}).to_excel(book, sheet_name="about", index=False)
        table.to_excel(book, sheet_name="data", index=False, startrow=2)
        book.sheets["data"]["A1"] = "Claims of 2024"
    table.set_axis([7, 3, 9]).to_parquet(tmp_path / "t.parquet")
    for name in ("t.xlsx", "t.parquet"):
        pd.testing.assert_frame_equal(read_table(tmp_path / name), table, check_dtype=False)


def test_a_parquet_index_comes_first(tmp_path):
    EXPECTED.set_index("region").to_parquet(tmp_path / "t.parquet")
    assert list(read_table(tmp_path / "t.parquet")) == list(EXPECTED)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv"])
def test_damaged_files_are_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04\x00\xff\x81" * 9)
    with pytest.raises(ValueError, match=name):
        read_table(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "n_rows"),
    [
        ("0.5,1.5,'-1'\n0.25,2.5,'1'\n", 2),
        (",,,1\n0.5,1.5,3,0\n0.25,2.5,4,1\n", 3),
        ("1,2,3,yes\n4,1,3,no\n2,2,2,yes\n", 3),
        ("a,x,yes\nb,x,no\na,y,yes\n", 3),
        ("low,more,ok\n" * 3 + "low,2,ok\nhigh,4,bad\n" * 15, 33),
    ],
)
def test_no_row_is_lost_without_a_header(read, text, n_rows):
    table = read(text)
    assert (len(table), table.columns[0]) == (n_rows, "column1")


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,label", ",a,b", "a,b,c"])
def test_headers_of_any_kind(read, header):
    last = "1" if header == "0,1,2" else "yes"
    assert len(read(f"{header}\n" + f"5,7,{last}\n" * 4)) == 4


def test_a_first_row_without_figures_is_kept(read):
    assert read("sex,age,label\nf,,ok\nm,30,ok\nf,40,bad\n")["sex"].tolist() == ["f", "m", "f"]


def column(read, cells):
    return read("a;b\n" + "".join(f"{cell};x\n" for cell in cells))["a"].tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["00017", "12345"], ["00017", "12345"]),
        (["4111111111111111111", "1"], ["4111111111111111111", "1"]),
        (["2", "4", "more"] * 2, ["2", "4", "more"] * 2),
        (["428", "250.1", "401", "414", "V57"], ["428", "250.1", "401", "414", "V57"]),
        (["5%", "12.5%"], [5, 12.5]),
        (["70 kg", "81 kg"], [70, 81]),
        (["3 days", "2 years"], ["3 days", "2 years"]),
        (["1"] * 300 + ["1.5"], [1] * 300 + [1.5]),
        (["1"] * 300 + ["1,5"], [1] * 300 + [1.5]),
        (["TRUE", "false"], [True, False]),
    ],
)
def test_types(read, cells, values):
    assert column(read, cells) == values


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y"]
)
def test_dates(read, form):
    days = pd.to_datetime(["2024-05-02", "2024-01-31"])
    assert column(read, days.strftime(form)) == days.tolist()


def test_another_column_settles_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n12;1,25\n")["a"].tolist() == [1234, 12]
    assert read("a;b\n1.234;0.5\n12;1.25\n")["a"].tolist() == [1.234, 12]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "empty"),
        ("a,b\n", "no data rows"),
        ("a,a\n1,5\n", "same name: 'a'"),
        ("a,b\n1,5\n\n3\n4,7\n", "line 4 has 1 fields"),
        ("a,b\n1,5\n3,4,5\n4,7\n", "line 3 has 3 fields"),
        ("a,b\n" + "1,x\n" * 300 + '2,"y\n3,z\n', "line 302 has a quote"),
        ("a;b\n1.234;x\n12;y\n", "'1.234' may have a decimal mark or a thousands mark"),
        ("a\tb\n1,234\tx\n12\ty\n", "'1,234' may have a decimal mark"),
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", "day or the month first"),
        ("a,b\n1,x\n2,x\n3,x\n4,x\nc. 5,y\n", "column 'a': data row 5 holds 'c. 5'"),
    ],
)
def test_faults_and_ambiguities_are_named(read, text, problem):
    with pytest.raises(ValueError, match=rf"t\.csv: .*{problem}"):
        read(text)


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    with pytest.raises(ValueError, match="3 rows of 5 columns pass the limit"):
        read(CLEAN)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "t.csv"


@given(
    st.lists(
        st.tuples(st.floats(-1e6, 1e6), st.text("ab ,;\"'\n\té", max_size=6).map("x{}x".format)),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",\t"),
)
@example([(0.0, 'x" \nx')], ",")
def test_what_the_csv_module_writes_is_read_back(path, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("number", "text"), *rows])
    path.write_bytes(text.getvalue().encode())
    assert list(read_table(path).itertuples(index=False, name=None)) == rows


@given(st.lists(st.sampled_from([*"12,,;\t\"'\n\n\r .-/a%(²", "NA", "2024-01-31", "true"])))
def test_any_text_is_read_or_refused(path, pieces):
    path.write_bytes("".join(pieces).encode())
    try:
        outcome = str(len(read_table(path)))
    except ValueError as error:
        outcome = str(error)
    assert outcome.startswith(str(path)) or int(outcome) > 0


def test_written_text_is_never_a_formula(tmp_path):
    cells = ["=1+1", "@x", "-1", "-1+A1", "a\r=b", None]
    write_csv(pd.DataFrame({"=name": cells, "n": -2.5}), tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert first == ("'=name", "'=1+1", "'@x", "-1", "'-1+A1", "a\r=b", "")
    assert second[1] == "-2.5"


@pytest.mark.parametrize("form", ["{y}-{m}-{d}", "{d}.{m}.{y}", "{m}/{d}/{y}"])
def test_dates_beyond_the_range_of_nanoseconds(form, tmp_path):
    days = ["2024-01-31", "9999-12-31", "1600-02-03", "2024-03-15"]
    cells = [form.format(**dict(zip("ymd", day.split("-"), strict=True))) for day in days]
    (tmp_path / "t.csv").write_text("until,n\n" + "".join(f"{cell},1\n" for cell in [*cells, ""]))
    read = read_table(tmp_path / "t.csv")["until"].to_numpy("datetime64[D]")
    assert read.astype(str).tolist() == [*days, "NaT"]


def test_writing_leaves_the_frame_as_it_was(tmp_path):
    frame = pd.DataFrame({"a": ["=1"], "b": ["=2"]})
    write_csv(frame, tmp_path / "t.csv")
    assert frame.iloc[0].tolist() == ["=1", "=2"]
