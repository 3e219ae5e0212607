"""Cases whose answers were recorded from PySpark 4.3."""

import json
import runpy
from pathlib import Path

import pytest

ANSWERS = Path(__file__).parent


@pytest.mark.parametrize("cases", sorted(ANSWERS.glob("*/*.txt")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_answers_are_pysparks(cases, sc, tmp_path):
    found = runpy.run_path(str(ANSWERS / "evaluate.py"))["answers"](cases, sc, tmp_path)
    recorded = json.loads(cases.with_suffix(".json").read_text("utf-8"))
    assert found.keys() == recorded.keys(), "record the answers again"
    wrong = [
        f"{case}\n  PySpark: {right}\n  pyspk:   {found[case]}"
        for case, right in recorded.items()
        if found[case] != right
    ]
    assert not wrong, "\n".join(wrong)
