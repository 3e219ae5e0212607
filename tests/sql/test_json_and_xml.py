import json

import pytest

from pyspk.errors import NotSupportedError
from pyspk.sql import functions as F


def test_a_large_file_is_inferred_and_read_in_splits(spark, tmp_path):
    records = [{"n": n, "text": "é" * (n % 40), "at": {"tags": [n, None]}} for n in range(30_000)]
    records[-1]["at"]["last"] = 0.5
    (path := tmp_path / "data.json").write_text("\n".join(map(json.dumps, records)))
    spark.conf.set("spark.sql.files.maxPartitionBytes", 1_000_000)
    frame = spark.read.json(str(path))
    assert frame.schema.simpleString() == "struct<at:struct<last:double,tags:array<bigint>>,n:bigint,text:string>"
    assert frame.rdd.getNumPartitions() > 2
    assert [json.loads(text) for text in frame.toJSON().collect()] == records


def test_a_document_gives_all_its_rows_though_they_fill_several_batches(spark, tmp_path):
    (path := tmp_path / "data.json").write_text(json.dumps([*({"n": n} for n in range(70_000)), {"n": "x"}], indent=1))
    frame = spark.read.json(str(path), "n int", multiLine=True)
    assert frame.select(F.count("*"), F.sum("n")).first() == (70_001, sum(range(70_000)))


@pytest.mark.parametrize(
    ("content", "option"),
    [(b'{\n"a": 1\n}', "multiLine"), (b"{a: 1}", "allowUnquotedFieldNames"), (b'{"b": "\xe9"}', "encoding")],
)
def test_a_malformed_record_is_reported_with_the_option_that_would_help(spark, tmp_path, content, option):
    (path := tmp_path / "data.json").write_bytes(content)
    with pytest.raises(Exception, match=f"MALFORMED_RECORD_IN_PARSING.*{option}"):
        spark.read.json(str(path), "a int", mode="FAILFAST").collect()


def test_xml_that_declares_entities_is_refused(spark, tmp_path):
    (path := tmp_path / "data.xml").write_text('<!DOCTYPE r [<!ENTITY e "x">]><r><a>&e;</a></r>')
    with pytest.raises(NotSupportedError, match="declares entities"):
        spark.read.xml(str(path), rowTag="r")
