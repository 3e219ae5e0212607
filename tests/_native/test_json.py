import json

import pyarrow as pa
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pyspk._native.json import queries
from pyspk.errors import NotSupportedError
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql import types as t
from pyspk.sql.codecs.json import parsing, paths, writing
from pyspk.sql.codecs.json.inference import Inference
from pyspk.sql.codecs.json.options import SYNTAX, Spelling
from pyspk.sql.codecs.options import Options
from pyspk.sql.types import values

MODE = SQLConf(True, "UTC", case_sensitive=True)
PLAIN = Spelling(Options({}), MODE)
SCHEMAS = [
    t.DataType.fromDDL(text)
    for text in (
        "a string, b struct<a: array<int>, b: binary>, c map<string, array<double>>",
        "a array<struct<a: decimal(38,2), b: string>>, b timestamp, c boolean",
        "a binary, b float, c map<string, struct<a: tinyint, b: void>>",
    )
]
PIECES = [
    *(bytes([byte]) for byte in b"{}[]:,\"'\\/* \n-+.e01a\x00\xc3\xa9\xed\xf0\xff"),
    *b'"a": "b": "c": {"a": {"b": {"c": "YQ== "x", null true NaN -INF \\u \\ud83d \\ude00 /* */ 1e9 1.50'.split(),
    *(b"9" * 40, b"\xef\xbb\xbf", "😀".encode(), b'"2024-01-02"', b"abcdefghijk"),
]
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
documents = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner), max_leaves=12
)
garbage = st.lists(st.sampled_from(PIECES), max_size=16).map(b"".join)


@st.composite
def damaged(draw):
    text = json.dumps({name: draw(documents) for name in "abc"}).encode()
    start, stop = sorted(draw(st.integers(0, len(text))) for _ in range(2))
    return text[:start] + draw(garbage) + text[draw(st.sampled_from([start, stop, len(text)])) :]


@seed(7)
@settings(max_examples=120, deadline=None)
@given(st.lists(garbage | damaged() | st.binary(), max_size=4), st.booleans(), st.booleans())
def test_any_bytes_give_valid_arrays(texts, is_lenient, from_bytes):
    spelling = Spelling(Options({name: str(is_lenient) for name, _ in SYNTAX.values()}), MODE, from_bytes)
    for array in [pa.array([None, *texts], pa.binary())[1:], *(pa.array([text]) for text in texts)]:
        names = pa.array(["a"] * len(array), pa.string())
        results = [queries.array_lengths(array), queries.object_keys(array), *queries.members(array, names, names)]
        for path in ("$", "$.a[*].b", "$[*][*]", "$.b[0][*]"):
            results.append(paths.follow(array, pa.array([path] * len(array), pa.string())))
        results += [parsing.parse(array, schema, spelling).values for schema in SCHEMAS]
        assert {len(result) for result in results} == {len(array)}
        results += [parsing.parse(array, schema, spelling, as_records=True).values for schema in SCHEMAS]
        for result in results:
            result.validate(full=True)
        assert isinstance(Inference(spelling).with_records(t.NULL, array, t.StructType), t.StructType | t.NullType)


@seed(7)
@settings(max_examples=100, deadline=None)
@given(documents, st.booleans(), st.sampled_from([None, 1]))
def test_a_document_is_copied_with_its_meaning(document, only_ascii, indent):
    text = json.dumps([document], ensure_ascii=only_ascii, indent=indent)
    assert json.loads(paths.follow(pa.array([text]), pa.array(["$"]))[0].as_py()) == [document]


@seed(7)
@settings(max_examples=100, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.none() | st.text(),
            st.none() | st.lists(st.none() | st.floats(allow_nan=False), max_size=3),
            st.none() | st.dictionaries(st.text(), st.none() | st.binary(), max_size=9).map(lambda d: [*d.items()]),
            st.none() | st.integers(-(2**63), 2**63 - 1),
        ),
        max_size=4,
    )
)
def test_what_is_written_is_read_back(rows):
    schema = t.DataType.fromDDL("a string, b array<double>, c map<string,binary>, d bigint")
    array = pa.array(rows, values.arrow_type(schema))[1:]
    read = parsing.parse(writing.write(schema, PLAIN, array), schema, PLAIN)
    assert (read.values.to_pylist(), read.are_malformed.true_count) == (array.to_pylist(), 0)


def test_nesting_past_the_limits_is_refused():
    texts = pa.array(['{"a":' + "[" * depth + "]" * depth + "}" for depth in (999, 1000, 1_000_000)])
    read = parsing.parse(texts, t.DataType.fromDDL("a string"), PLAIN)
    assert read.are_malformed.to_pylist() == [False, True, True]
    assert Inference(PLAIN).type_of_text(texts[2].as_py()) is None
    with pytest.raises(NotSupportedError, match="nested over 60"):
        Inference(PLAIN).type_of_text(texts[0].as_py())
