"""Text that was cast from bytes that are not UTF-8."""

import pytest

TEXTS = "(select cast(raw as string) text, raw from values (x'61'), (x'fe'), (x'ff') t(raw))"


@pytest.mark.parametrize(
    "query",
    [
        "select hex(text) from {0}",
        "select md5(concat(text, '!')) from {0}",
        "select xxhash64(array(text)) from {0}",
        "select octet_length(item) from {0} lateral view explode(array(text)) as item",
        "select text = string(x'fd') from {0}",
        "select count(distinct text) from {0}",
        "select text, count(*) from {0} group by text",
        "select * from {0} a join {0} b on a.text = b.text",
        "select hash(text) from (select 'b' text union all select text from {0})",
    ],
)
def test_it_is_refused_where_the_bytes_would_show(spark, query):
    assert spark.sql(query.format(TEXTS).replace("x'f", "x'6")).collect()
    with pytest.raises(NotImplementedError, match="not UTF-8"):
        spark.sql(query.format(TEXTS)).collect()


def test_it_is_shown_with_replacements(spark):
    assert [row[0] for row in spark.sql(f"select text from {TEXTS} order by raw").collect()] == ["a", "�", "�"]
    mended = spark.sql(f"select hex(make_valid_utf8(raw)) from {TEXTS}")
    assert [row[0] for row in mended.collect()] == ["61", "EFBFBD", "EFBFBD"]
