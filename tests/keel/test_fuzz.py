"""Every input is read or gets a clear error, and whatever is written is read back."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keel

VALID = (
    "@relation r\n@attribute a integer [0,9]\n@attribute 'b c' {x,'y z'} % note\n"
    '@attribute d date "yyyy-MM-dd"\n@attribute s string\n@attribute c{p,n}\n@outputs c\n@data\n'
    "1,x,2024-01-31,'it\\'s',p\n{0 2,1 'y z',4 n},{2}\n?,<null>,?,\"\",n\n"
)
PIECES = [
    *"{}[],'\"%\\?@ \t\n\r\0-.e_0é²",
    *["@attribute ", "@data\n", "@inputs ", "date", "nan", "inf", "9" * 30, "yyyy", "Z", "''"],
]
EDITS = st.lists(
    st.tuples(st.integers(0, len(VALID)), st.integers(0, 6), st.sampled_from(["", *PIECES])),
    min_size=1,
    max_size=4,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "file.arff"


def read_or_refuse(path, data):
    path.write_bytes(data)
    try:
        relation = keel.parse(path)
    except ValueError as error:
        message = str(error)
    else:
        assert relation.target in relation.frame
        return
    assert message.startswith(str(path))


@given(EDITS)
def test_damaged_files(path, edits):
    text = VALID
    for position, removed, piece in edits:
        text = text[:position] + piece + text[position + removed :]
    read_or_refuse(path, text.encode())


@given(st.binary(max_size=60), st.booleans())
def test_any_bytes(path, data, after_header):
    read_or_refuse(path, VALID.encode() * after_header + data)


def quoted(text):
    for plain, escaped in [("\\", "\\\\"), ("'", "\\'"), ("\n", "\\n"), ("\r", "\\r")]:
        text = text.replace(plain, escaped)
    return f"'{text}'"


@given(
    st.lists(
        st.tuples(st.floats(allow_infinity=False), st.text("ab{}[],'\"%\\?@ \t\n\ré1", max_size=6)),
        min_size=1,
        max_size=6,
    ),
    st.booleans(),
)
def test_round_trip(path, rows, sparse):
    levels = ",".join(quoted(text) for _, text in rows)
    form = "{{0 {!r}, 1 {}}}" if sparse else "{!r},{}"
    lines = "\n".join(form.format(number, quoted(text)) for number, text in rows)
    path.write_bytes(f"@attribute a real\n@attribute b {{{levels}}}\n@data\n{lines}".encode())
    X, y = keel.read(path)
    np.testing.assert_array_equal(X["a"], [number for number, _ in rows])
    assert y.tolist() == [text for _, text in rows]
