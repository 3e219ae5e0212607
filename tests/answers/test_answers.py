"""Cases whose answers were recorded from PySpark 4.3."""

import runpy
from pathlib import Path

import pandas as pd
import pytest

ANSWERS = Path(__file__).parent
FRAMES = sorted(ANSWERS.glob("frames/*.txt"))
EVALUATE = runpy.run_path(str(ANSWERS / "evaluate.py"))
WAYS = {
    "task": {"spark_pyspk_sql_smallQueriesInDriver": "false"},
    "stages": {"spark_pyspk_sql_distributed": "true"},
}


def named(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("cases", sorted(ANSWERS.glob("*/*.txt")), ids=named)
def test_the_answers_are_pysparks(cases, sc, tmp_path):
    check(cases, sc, tmp_path)


@pytest.mark.parametrize("cases", [cases for cases in FRAMES if "D(" in cases.read_text("utf-8")], ids=named)
def test_so_they_are_from_parquet_files(cases, start, tmp_path):
    check(cases, start(), tmp_path, from_parquet=True)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("cases", FRAMES, ids=named)
def test_so_they_are_in_executors(cases, way, start, tmp_path):
    check(cases, start(**WAYS[way]), tmp_path)


def check(cases, sc, tmp_path, from_parquet=False):
    """From files either of PySpark's answers is right, since some differ only by an order that it leaves open."""
    recorded = EVALUATE["recorded"](cases, *([] if pd.__version__.startswith("2.") else ["pandas3"]))
    from_files = EVALUATE["recorded"](cases, "parquet") if from_parquet else recorded
    found = EVALUATE["answers"](cases, sc, tmp_path, from_parquet=from_parquet)
    assert found.keys() == recorded.keys(), "record the answers again"
    wrong = [
        f"{case}\n  PySpark: {from_files[case]}\n  pyspk:   {found[case]}"
        for case, right in recorded.items()
        if found[case] not in (right, from_files[case])
    ]
    assert not wrong, "\n".join(wrong)
