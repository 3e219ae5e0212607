"""Cases whose answers were recorded from PySpark 4.3."""

import json
import runpy
from pathlib import Path

import pytest

ANSWERS = Path(__file__).parent


def named(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("cases", sorted(ANSWERS.glob("*/*.txt")), ids=named)
def test_the_answers_are_pysparks(cases, sc, tmp_path):
    check(cases, sc, tmp_path)


@pytest.mark.parametrize("cases", sorted(ANSWERS.glob("frames/*.txt")), ids=named)
def test_so_they_are_with_a_clusters_plans(cases, start, tmp_path):
    check(cases, start(spark_pyspk_sql_distributed="true"), tmp_path)


def check(cases, sc, tmp_path):
    found = runpy.run_path(str(ANSWERS / "evaluate.py"))["answers"](cases, sc, tmp_path)
    recorded = json.loads(cases.with_suffix(".json").read_text("utf-8"))
    assert found.keys() == recorded.keys(), "record the answers again"
    wrong = [
        f"{case}\n  PySpark: {right}\n  pyspk:   {found[case]}"
        for case, right in recorded.items()
        if found[case] != right
    ]
    assert not wrong, "\n".join(wrong)
