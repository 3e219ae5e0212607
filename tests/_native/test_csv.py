"""The CSV kernels on any bytes. CI runs these under AddressSanitizer."""

import struct

from hypothesis import given
from hypothesis import strategies as st

from pyspk._native.csv import fields
from pyspk._native.csv.tokens import STRAY_RULES, Tokenizer

PIECES = st.sampled_from(
    [b",", b"::", b'"', b"\\", b" ", b"\n", b"#", b"1", b"-", b".", b"e", b"9" * 20, b"\xff", b"\0"]
)


def only_column(text):
    tokenizer = Tokenizer(b",", "", "", "", "", False, False, STRAY_RULES[0], b"", b"")
    return tokenizer.cells(memoryview(struct.pack("2i", 0, len(text))).cast("i"), text, [0])


@given(
    st.lists(PIECES).map(b"".join),
    st.sampled_from([b",", b"::", b" "]),
    st.sampled_from(["\\", '"', ""]),
    st.booleans(),
    st.sampled_from(STRAY_RULES[:3]),
)
def test_any_text_is_cut_into_records_and_fields(text, delimiter, escape, trims, stray):
    tokenizer = Tokenizer(delimiter, '"', escape, escape.strip('"'), "#", trims, trims, stray, b"", b"")
    (count, offsets, data), used = tokenizer.records(text, True)
    assert used == len(text)
    cells = tokenizer.cells(memoryview(offsets)[: 4 * count + 4].cast("i"), data, [0, 2])
    for index in (0, 1):
        assert len(fields.strings(cells, index)[2]) <= 2 * len(text)
        bad = bytearray(count)
        fields.wholes(cells, index, 32, bad), fields.reals(cells, index, {}, True, bad)
        fields.decimals(cells, index, 38, 2, bad), fields.widest_number(cells, index, {}, fields.Number.NOTHING, 0)


@given(st.from_regex(r"-?[0-9]{1,19}(\.[0-9]{0,19})?(e-?[0-9]{1,3})?", fullmatch=True))
def test_doubles_are_rounded_as_python_rounds_them(text):
    _, data = fields.reals(only_column(text.encode()), 0, {}, False, bytearray(1))
    assert data == struct.pack("d", float(text))
