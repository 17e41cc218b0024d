"""Files as people save them: packed, from other programs, and with more than the data in them."""

import bz2
import gzip
import lzma
import zipfile
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import keel
from ensembles.datasets import find_sources, read_table
from ensembles.datasets.read import archives
from ensembles.datasets.read.percentages import restore_percent_signs
from ensembles.datasets.read.tables import open_table
from trees.data.schema import Schema

ROWS = [f"C{i},{20 + 7 * i % 50},{i * 12.25 + 3},{int(i % 5 == 0)}" for i in range(30)]
CLAIMS = "\n".join(["claim,age,amount,fraud", *ROWS, ""])
PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


def write(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def pack(file, suffix):
    packed = file.with_name(file.name + suffix)
    if suffix in PACKERS:
        packed.write_bytes(PACKERS[suffix](file.read_bytes()))
    else:
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(file, f"export/{file.name}")
            archive.writestr(f"__MACOSX/._{file.name}", "")
            archive.writestr("README.txt", "About")
    file.unlink()
    return packed


@pytest.mark.parametrize("suffix", [*PACKERS, ".zip"])
def test_a_compressed_table_reads_as_the_plain_one(tmp_path, suffix):
    file = write(tmp_path / "claims.csv", CLAIMS)
    expected = read_table(file)
    pd.testing.assert_frame_equal(read_table(pack(file, suffix)), expected)
    assert [source.name for source in find_sources([tmp_path])] == ["claims"]


@pytest.mark.parametrize("suffix", [".gz", ".zip"])
def test_a_compressed_arff_file_keeps_its_weights_and_its_name_in_errors(tmp_path, suffix):
    text = "@relation r\n@attribute a real\n@attribute y {n,p}\n@data\n.5,n,{3}\n.2,n\n.7,p\n"
    (source,) = find_sources([pack(write(tmp_path / "r.arff", text), suffix)])
    assert source.load().weights.tolist() == [3, 1, 1]
    with pytest.raises(ValueError, match=rf"bad.arff{suffix}, line 8"):
        read_table(pack(write(tmp_path / "bad.arff", text + "x,p\n"), suffix))


@pytest.mark.parametrize("suffix", [*PACKERS, ".zip", ".dta", ".sav", ".sas7bdat", ".xpt"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    with pytest.raises(ValueError, match=r"claims.*(cannot be unpacked|not a readable)"):
        read_table(write(tmp_path / f"claims{suffix}", CLAIMS))


def test_an_archive_of_several_tables_or_of_too_much_is_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        archive.writestr("train.csv", CLAIMS)
        archive.writestr("test.csv", CLAIMS)
    with pytest.raises(ValueError, match=r"'train.csv', 'test.csv'"):
        read_table(tmp_path / "both.zip")
    monkeypatch.setattr(archives, "MAX_TEXT_BYTES", 100)
    with pytest.raises(ValueError, match="limit of 100"):
        read_table(pack(write(tmp_path / "claims.csv", CLAIMS), ".gz"))


@pytest.mark.parametrize("suffix", [".dta", ".sav", ".xpt"])
def test_files_of_statistical_programs(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "sex": [1, 2, 9, 1],
            "pain": [1, 4, 6, 10],
            "kg": [70.5, np.nan, 80, 61],
            "ward": ["a", "", "b", "a"],
            "seen": [date(2024, 1, 31)] * 4,
        }
    )
    path = str(tmp_path / f"trial{suffix}")
    if suffix == ".xpt":
        pyreadstat.write_xport(frame, path)
    else:
        labels = {"sex": {1: "male", 2: "female"}, "pain": {1: "none", 10: "worst"}}
        getattr(pyreadstat, f"write_{suffix[1:]}")(frame, path, variable_value_labels=labels)
    table = read_table(path)
    sexes = [1, 2, 9, 1] if suffix == ".xpt" else ["male", "female", "9", "male"]
    assert table["sex"].tolist() == sexes
    assert table["pain"].tolist() == [1, 4, 6, 10]
    assert table[["kg", "ward"]].isna().sum().tolist() == [1, 1]
    assert table["seen"].dtype.kind == "M"
    assert table["seen"][0] == pd.Timestamp("2024-01-31")


@pytest.mark.parametrize(
    "foot",
    [
        "Total claims,,{amount},6",
        "Total claims,17,,6",
        "Summe,,{amount},6",
        "Итого,{age},{amount},6",
        ",,,6",
        ",{mean:.1f},{amount:.0f},6",
        "\nGesamt,,{amount},6\nMittel,{mean:.2f},,0.2",
    ],
)
def test_rows_of_totals_are_passed_over_whatever_their_name(tmp_path, foot):
    clean = read_table(write(tmp_path / "clean.csv", CLAIMS))
    foot = foot.format(
        age=clean["age"].sum(), mean=clean["age"].mean(), amount=clean["amount"].sum()
    )
    table = open_table(write(tmp_path / "totals.csv", CLAIMS + foot))
    pd.testing.assert_frame_equal(table.frame(), clean)
    assert "totals" in table.notes[0]


@pytest.mark.parametrize("last", ["Total knee,33,7.5,0", ",33,7.5,1", "C30,33,7.5,6"])
def test_a_last_row_of_data_stays(tmp_path, last):
    assert len(read_table(write(tmp_path / "claims.csv", CLAIMS + last))) == 31


@pytest.mark.parametrize("first", ["A,pending,,", "C99,pending,not done,", "C99,tbd,tbd,open"])
def test_a_first_row_with_words_for_its_figures_is_data(tmp_path, first):
    table = open_table(write(tmp_path / "new.csv", CLAIMS.replace("\n", f"\n{first}\n", 1)))
    assert table.rows.tolist() == list(range(1, 32))


@pytest.mark.parametrize("blank", ["", ",,,", "  "])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_blank_row_renumbers_no_other(tmp_path, blank, end):
    lines = ["claim,age,amount,fraud", blank, ROWS[0], blank, *ROWS[1:3]]
    assert open_table(write(tmp_path / "new.csv", end.join(lines))).rows.tolist() == [2, 4, 5]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_not_read(tmp_path, state):
    book = openpyxl.Workbook()
    lookup = book.create_sheet("lookup")
    lookup.sheet_state = state
    for row in [["rate", "label"], [0.12, "a"], [0.5, "b"]]:
        book.active.append(row)
    for i in range(50):
        lookup.append([i, i, i])
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx")["rate"].tolist() == [0.12, 0.5]


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1250", ["Łódź", "Kraków", "Gdańsk", "Białystok", "Częstochowa"]),
        ("cp1250", ["Plzeň", "České Budějovice", "Třebíč", "Děčín", "Přerov"]),
        ("cp1251", ["Москва", "Казань", "Новосибирск", "Пермь", "Самара"]),
        ("cp1252", ["Málaga", "Córdoba", "A Coruña", "León", "Logroño"]),
        ("cp1252", ["München", "Köln", "Gießen", "Düsseldorf", "Nürnberg"]),
        ("cp1252", ["Orléans", "Besançon", "Nîmes", "Sète", "Béziers"]),
    ],
)
def test_windows_code_pages(tmp_path, encoding, towns):
    text = "town,amount\n" + "".join(f"{town},{i}\n" for i, town in enumerate(towns * 8))
    assert read_table(write(tmp_path / "t.csv", text, encoding))["town"].tolist() == towns * 8


@pytest.mark.parametrize("row", [0, 25])
@pytest.mark.parametrize("piece", ["word ", "one; two, three\n"])
def test_a_very_long_quoted_cell(tmp_path, row, piece):
    cell = (piece * (200_000 // len(piece))).strip()
    table = read_table(write(tmp_path / "t.csv", CLAIMS.replace(f"C{row},", f'"{cell}",')))
    assert table.shape == (30, 4)
    assert table["claim"][row] == cell


@pytest.mark.parametrize(
    "row",
    ["1,2,p,", ",1,2,p", "1,,2,,,p", "1, ,2,'p',,", "1 2,p", "1,2,p\n,,", "{,0 1,,1 2,2 p,},"],
)
def test_spare_commas_in_arff_are_read_as_weka_reads_them(tmp_path, row):
    header = "@relation r\n@attribute a real\n@attribute b real\n@attribute y {n,,p,}\n@data\n"
    frame = keel.parse(write(tmp_path / "r.arff", f"{header}{row}\n")).frame
    assert frame.to_numpy().tolist() == [[1, 2, "p"]]


def test_a_codebook_is_not_taken_for_the_table_of_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        archive.writestr("claims.txt", CLAIMS)
        archive.writestr("codebook.csv", "name,meaning\nage,in years\n")
        archive.writestr("LICENSE.txt", CLAIMS)
    with pytest.raises(ValueError, match=r"holds 'codebook.csv', 'claims.txt'\."):
        read_table(tmp_path / "study.zip")


@pytest.mark.parametrize(
    ("labels", "training", "scoring", "values"),
    [
        ({1: "never", 5: "always"}, [1, 2, 3, 4, 5], [1, 3, 5], [1, 3, 5]),
        ({1: "never", 5: "always"}, [1, 2, 5], [1, 2], [0, 1]),
        ({1: "10 mg", 2: "20 mg"}, [1, 2], [2], [20]),
    ],
)
def test_value_labels_are_used_as_in_training(tmp_path, labels, training, scoring, values):
    def saved(codes):
        path = tmp_path / "trial.sav"
        frame = pd.DataFrame({"a": codes})
        pyreadstat.write_sav(frame, str(path), variable_value_labels={"a": labels})
        return open_table(path)

    schema = Schema.learn(saved(training).frame())
    X = saved(scoring).frame_like({"a": schema.columns[0]})
    assert schema.encode(X)[:, 0].tolist() == values


def test_each_percent_cell_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["rate", "n"])
    for value, shown in [(0.12, "0%"), (1 / 3, "0%"), (15, "General"), ("NaN", "0%"), ("7", "0%")]:
        book.active.append([value, 1])
        book.active.cell(book.active.max_row, 1).number_format = shown
    book.save(path := tmp_path / "book.xlsx")
    restore_percent_signs(table := open_table(path), path, ["rate"])
    np.testing.assert_allclose(table.frame()["rate"], [12, 100 / 3, 15, np.nan, 7])
