"""The native kernels agree with Python's arithmetic, and with the functions' own slow ways, on seeded inputs."""

import base64
import decimal
import random
import zlib
from decimal import Decimal

import pytest
from pyspark.errors import ArithmeticException
from pyspark.sql import functions as F

from pyspk.sql.functions.text import formatter, number_formats, similarity

EXACT = decimal.Context(200, decimal.ROUND_HALF_UP)
TYPES = [(38, 18), (38, 0), (38, 38), (18, 2), (30, 9), (5, 5), (25, 1)]
ATOMS = ["a", "b", "é", " ", ".", r"\w", r"\W", r"\d", "[ab]", "[^a]", "😀", r"\n"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\z", r"\Z", "(?m:^)", "(?m:$)", r"\1"]


def decimal_of(rng, precision, scale):
    count = rng.randint(1, precision)
    edges = [10**count - 1, 10 ** (count - 1), 5 * 10 ** (count - 1), 2 ** rng.choice([63, 64, 126]) % 10**precision]
    digits = rng.choice([rng.randrange(10**count)] * 4 + edges)
    return Decimal(rng.choice([digits, -digits])).scaleb(-scale, EXACT)


def fitted(number, to, mode=decimal.ROUND_HALF_UP):
    number = number.quantize(Decimal(1).scaleb(-to.scale), mode, EXACT)
    return number if not number or number.adjusted() < to.precision - to.scale else None


@pytest.mark.parametrize("left", TYPES, ids=str)
def test_decimal_arithmetic_is_exact(spark, left):
    spark.conf.set("spark.sql.ansi.enabled", False)
    rng, operations = (
        random.Random(str(left)),
        [EXACT.add, EXACT.subtract, EXACT.multiply, EXACT.divide, EXACT.remainder],
    )
    for right in TYPES:
        pairs = [(decimal_of(rng, *left), decimal_of(rng, *right) or None) for _ in range(300)]
        frame = spark.createDataFrame(pairs, f"a decimal{left}, b decimal{right}")
        frame = frame.selectExpr(*(f"a {sign} b" for sign in "+-*/%"))
        for (a, b), row in zip(pairs, frame.collect()):
            wanted = [b and fitted(each(a, b), field.dataType) for each, field in zip(operations, frame.schema)]
            assert list(row) == wanted, (a, b)


def test_a_decimal_that_does_not_fit_raises(spark):
    frame = spark.range(5000).select((F.col("id") ** 5).cast("decimal(38,18)").alias("n"))
    with pytest.raises(ArithmeticException, match="NUMERIC_VALUE_OUT_OF_RANGE"):
        frame.agg(F.max(frame.n * frame.n)).collect()


@pytest.mark.parametrize("places", [-3, 0, 1, 17])
def test_decimals_round_in_each_direction(spark, places):
    rng = random.Random(places)
    numbers = [decimal_of(rng, 37, 18) for _ in range(1000)]
    frame = spark.createDataFrame(numbers, "decimal(38,18)")
    modes = {"round": "HALF_UP", "bround": "HALF_EVEN", "ceil": "CEILING", "floor": "FLOOR"}
    for number, row in zip(numbers, frame.selectExpr(*(f"{name}(value, {places})" for name in modes)).collect()):
        unit = Decimal(1).scaleb(-places)
        assert list(row) == [number.quantize(unit, f"ROUND_{mode}", EXACT) for mode in modes.values()]


def pattern_of(rng, depth=0):
    def item():
        if rng.random() < 0.15:
            return rng.choice(ANCHORS)
        atom = rng.choice(ATOMS)
        if depth < 2 and rng.random() < 0.3:
            kind = rng.choice(["", "", "?:", "?>", "?=", "?!", "?<=", "?<!"])
            atom = f"({kind}{atom if '<' in kind else pattern_of(rng, depth + 1)})"
            if kind[-1:] in ("=", "!"):
                return atom
        return atom + rng.choice(["", "", "", "*", "+", "?", "{2}", "{1,3}", "*?", "+?", "??", "++"])

    return "|".join("".join(item() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 2])))


@pytest.mark.parametrize("seed", range(3))
def test_a_constant_pattern_matches_as_one_in_a_column_does(spark, seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices("aaabb 1_é\n😀\u0301", k=rng.randrange(9))) for _ in range(150)] + [None]
    for _ in range(40):
        pattern = f"({pattern_of(rng)})" if rng.random() < 0.5 else f"(a)?{pattern_of(rng)}"
        frame = spark.createDataFrame([(text, pattern) for text in texts], "text string, pattern string")
        calls = [
            "text rlike {}",
            "regexp_extract(text, {}, 1)",
            "regexp_extract_all(text, {}, 0)",
            "split(text, {}, 3)",
        ]
        calls += ["split(text, {})", "regexp_replace(text, {}, '<$1>')", "regexp_instr(text, {})"]
        constant, varying = (
            frame.selectExpr("text", *(call.format(each) for call in calls)).collect()
            for each in (f"r'{pattern}'", "pattern")
        )
        assert list(map(tuple, constant)) == list(map(tuple, varying)), pattern


def test_a_pattern_that_backtracks_without_end_still_finishes(spark):
    frame = spark.createDataFrame(["a" * 5000 + "!", "aab"], "string")
    assert [row[0] for row in frame.select(F.regexp_extract("value", "(a+)+b", 1)).collect()] == ["", "aa"]


def doubles(rng):
    ties = [(2 * rng.randrange(10**6) + 1) / (2 * 10**places) for places in range(4) for _ in range(100)]
    others = [rng.random() * 10 ** rng.randint(-6, 17) for _ in range(600)]
    return [rng.choice([each, -each]) for each in ties + others] + [0.0, -0.0, float("inf"), float("nan"), None]


@pytest.mark.parametrize("pattern", [0, 2, 9, "#,##0.00", "$0.0;(#)", "000", "#.00 'kg'", "#,####", "#.##"])
@pytest.mark.parametrize("kind", ["double", "float", "long", "decimal(30,3)"])
def test_format_number_with_a_constant_pattern(spark, pattern, kind):
    frame = spark.createDataFrame([(each, pattern) for each in doubles(random.Random(0))], ["n", "pattern"])
    frame = frame.withColumn("n", frame.n.try_cast(kind))
    found = frame.select("n", F.format_number("n", F.lit(pattern)), F.expr("format_number(n, pattern)")).collect()
    assert [row for row in found if row[1] != row[2]] == []


@pytest.mark.parametrize("format", ["999,990.00", "S$9999.9", "0000MI", "99,999PR", ".99", "9.", "MI999.999S"])
def test_to_char_and_to_number(spark, format):
    rng = random.Random(format)
    numbers = [decimal_of(rng, 7, rng.randrange(4)) for _ in range(500)] + [Decimal(0)]
    binder = type("Constants", (), {"constant": lambda _, value, __: value})()
    parsed = number_formats._number_format(binder, format)
    written = spark.createDataFrame(numbers, "decimal(12,3)").select(F.to_char("value", F.lit(format)))
    assert [row[0] for row in written.collect()] == [number_formats._text(parsed, each) for each in numbers]
    texts = [f"{abs(each):{comma}f}".rjust(rng.randrange(8), "0") for each in numbers for comma in ("", ",")]
    texts = [rng.choice([text, f"${text}"]) for text in texts if "." in text or "." not in format]
    read = spark.createDataFrame(texts, "string").select(F.try_to_number("value", F.lit(format)))
    assert [row[0] for row in read.collect()] == [number_formats._number_or_null(parsed, each) for each in texts]


@pytest.mark.parametrize("format", ["%.2f", "%,10.1f|%<.0f", "%(09.3f", "%-+8.1f", "%#.0f", "% f"])
def test_format_string_of_doubles(spark, format):
    numbers = doubles(random.Random(format))
    frame = spark.createDataFrame(numbers, "double").select(F.format_string(format, "value"))
    wanted = [formatter._formatted(format, [each], [formatter.t.DOUBLE]) for each in numbers]
    assert [row[0] for row in frame.collect()] == wanted


def edit_distance(first, second):
    above = range(len(second) + 1)
    for number, letter in enumerate(first, 1):
        row = [number]
        for column, other in enumerate(second):
            row.append(min(row[-1] + 1, above[column + 1] + 1, above[column] + (letter != other)))
        above = row
    return above[-1]


def test_functions_of_text(spark):
    rng = random.Random(0)
    pairs = [["".join(rng.choices("abAB 1_" * 4 + "éÉ😀", k=rng.randrange(12))) for _ in "ab"] for _ in range(2000)]
    calls = (
        "crc32(a)",
        "initcap(a)",
        "translate(a, 'abaB', 'xyz')",
        "levenshtein(a, b)",
        "jaro_winkler_similarity(a, b)",
    )
    for (a, b), row in zip(pairs, spark.createDataFrame(pairs, "a string, b string").selectExpr(*calls).collect()):
        assert list(row) == [
            zlib.crc32(a.encode()),
            " ".join(word.capitalize() for word in a.split(" ")),
            a.translate(str.maketrans("ab", "xy", "B")),
            edit_distance(a, b),
            similarity._jaro_winkler(a, b),
        ]


def test_doubles_of_few_places_are_written_with_the_fewest_digits(spark, tmp_path):
    rng = random.Random(0)
    numbers = [rng.randrange(10**6, 10 ** rng.randint(7, 13)) / 10 ** rng.randint(6, 9) for _ in range(20_000)]
    spark.createDataFrame(numbers, "double").coalesce(1).write.csv(str(tmp_path / "numbers"))
    assert next((tmp_path / "numbers").glob("*.csv")).read_text().split() == list(map(repr, numbers))


def test_other_bases_agree_with_the_standard_library(spark):
    rng = random.Random(32)
    rows = [(rng.randbytes(rng.randrange(20)), rng.getrandbits(rng.randint(1, 64))) for _ in range(3000)]
    frame = spark.createDataFrame([(data, f"{number:o}") for data, number in rows], "data binary, octal string")
    found = frame.selectExpr("to_base32(data)", "from_base32(lower(to_base32(data)))", "conv(octal, 8, 36)").collect()
    for (data, number), (text, back, digits) in zip(rows, found, strict=True):
        assert (text, back, int(digits, 36)) == (base64.b32encode(data).decode(), data, number)


def test_windows_that_share_a_sort_and_lists_whose_order_is_unseen(spark):
    frame = spark.range(0, 200_000, 1, 4).selectExpr("id % 100 as k", "id * 7919 % 200000 as v")
    by_key = [sorted(n * 7919 % 200_000 for n in range(k, 200_000, 100)) for k in range(100)]
    windows = frame.selectExpr("*", "lag(v) over (partition by k order by v) as before")
    windows = windows.selectExpr("k", "before", "rank() over (partition by k order by v) as place")
    assert sorted(windows.where("place = 5").collect()) == [(k, each[3], 5) for k, each in enumerate(by_key)]
    lists = frame.groupBy("k").agg(F.size(F.collect_list("v")), F.sort_array(F.collect_list("v")))
    assert sorted(lists.collect()) == [(k, 2000, each) for k, each in enumerate(by_key)]
