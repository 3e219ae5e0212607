"""Variants in files that others wrote, and in columns too large for the driver."""

import json
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pyspk.errors import NotSupportedError, PySparkException

FROM_PYSPARK = Path(__file__).with_name("from_pyspark")
DOCUMENTS = [
    {"n": 1, "s": "x", "d": 1.5, "l": [1, 2], "o": {"b": True}, "any": 1},
    {"n": 300, "s": None, "d": 1.25, "l": [{"k": 1}], "o": {"b": False, "e": 1.0}, "any": "s"},
    {"o": {}},
    None,
    {"l": [], "n": -5},
]


def documents(frame, column="v"):
    return [text and json.loads(text) for [text] in frame.selectExpr(f"to_json({column})").collect()]


@pytest.mark.parametrize("name", ["shredded", "partly_shredded"])
def test_pysparks_shredded_files_are_read(spark, name):
    assert documents(spark.read.parquet(str(FROM_PYSPARK / f"{name}.parquet"))) == DOCUMENTS


def test_a_shredded_field_keeps_its_types(spark):
    frame = spark.read.parquet(str(FROM_PYSPARK / "shredded.parquet"))
    [[found]] = frame.selectExpr("schema_of_variant_agg(inner.w)").collect()
    assert found == "OBJECT<at: TIMESTAMP, day: DATE, f: FLOAT, raw: BINARY>"
    assert documents(frame, "inner.w")[0] == {
        "at": "2031-05-06 07:08:09+00:00",
        "day": "2031-05-06",
        "f": 1.5,
        "raw": "AP8=",
    }


def test_parquets_annotation_marks_a_variant(spark, tmp_path):
    path = str(tmp_path / "other.parquet")
    duckdb.sql("select 7 as id, {'b': 1, 'a': [1.5]}::variant as v, {'metadata': 1} as s").write_parquet(path)
    frame = spark.read.parquet(path)
    assert frame.dtypes == [("id", "int"), ("v", "variant"), ("s", "struct<metadata:int>")]
    assert documents(frame) == [{"a": [1.5], "b": 1}]
    assert frame.select("id").first().id == 7


@pytest.mark.parametrize(
    ("stored", "condition"),
    [
        ({"metadata": b"\x01\x00\x00", "value": b"\x03\xff"}, "MALFORMED_VARIANT"),
        ({"metadata": b"\x01\x00\x00", "value": b"\x00", "typed_value": 1}, "MALFORMED_VARIANT"),
        ({"metadata": b"\x01\x00\x00", "typed_value": [1]}, "INVALID_VARIANT_SHREDDING_SCHEMA"),
        ({"other": 1}, "PARQUET_COLUMN_DATA_TYPE_MISMATCH"),
    ],
)
def test_a_damaged_column_is_an_error(spark, tmp_path, stored, condition):
    pq.write_table(pa.table({"v": [stored]}), path := str(tmp_path / "damaged.parquet"))
    with pytest.raises(PySparkException, match=condition):
        documents(spark.read.schema("v variant").parquet(path))


def test_a_large_column_goes_through_files_and_a_shuffle(spark, tmp_path):
    rows = 300_000
    line = """if(id % 10 = 0, null, '{"id":' || id || ',"k' || id % 500 || '":["' || id % 3 || '",0.5]}')"""
    spark.range(0, rows, 1, 4).selectExpr(line).write.text(str(tmp_path / "lines"))
    parsed = spark.read.option("singleVariantColumn", "v").json(str(tmp_path / "lines"))
    parsed.repartition(3).write.parquet(str(tmp_path / "variants"))
    stored = spark.read.parquet(str(tmp_path / "variants"))
    found = stored.selectExpr("sum(v:id::long)", "sum(v:k7[0]::int)", "sum(v:k7[1]::double)").first()
    sevens = range(7, rows, 500)
    assert tuple(found) == (sum(n for n in range(rows) if n % 10), sum(n % 3 for n in sevens), len(sevens) / 2)


def test_the_deepest_json_goes_through_each_function(spark):
    text = "[" + ",".join('{"a":' * 999 + leaf + "}" * 999 for leaf in ("1", "true")) + "]"
    frame = spark.createDataFrame([(text,)], "text string").selectExpr("parse_json(text) as v")
    found = frame.selectExpr("schema_of_variant(v)", "to_json(variant_strip_nulls(v))", "is_valid_variant(v)").first()
    assert tuple(found) == ("ARRAY<" + "OBJECT<a: " * 999 + "VARIANT" + ">" * 1000, text, True)


def test_csv_and_xml_refuse_to_parse_into_variants(spark, tmp_path):
    (path := tmp_path / "lines").write_text("1")
    with pytest.raises(NotSupportedError, match="singleVariantColumn"):
        spark.read.option("singleVariantColumn", "v").csv(str(path)).collect()
    for call in ("from_csv('1', 'a variant')", "from_xml('<a/>', 'variant')", "to_xml(struct(parse_json('1')))"):
        with pytest.raises(NotSupportedError, match=r"(?i)variant"):
            spark.sql(f"select {call}")


@pytest.mark.parametrize("kind", ["variant", "struct<a: struct<b: variant, c: int>>", "array<variant>"])
def test_a_column_of_only_nulls_goes_to_parquet(spark, tmp_path, kind):
    nulls = spark.range(3).selectExpr(f"cast(null as {kind}) v", f"array(cast(null as {kind})) listed")
    nulls.write.parquet(str(tmp_path / "nulls"))
    assert spark.read.parquet(str(tmp_path / "nulls")).collect() == [(None, [None])] * 3
