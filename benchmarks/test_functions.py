"""Every function on a million cached rows, beside PySpark. `FUNCTIONS` names some."""

import os
import statistics
from pathlib import Path

from pyspk.sql.functions.registry import entries

CALLS = Path(__file__).parent / "programs/function_calls.txt"


def test_every_function_has_a_call():
    lines = [line for line in CALLS.read_text().splitlines() if not line.startswith("#")]
    listed = {name for line in lines for name in line.partition(": ")[0].split()}
    assert {name for name in entries() if name.isidentifier()} <= listed


def test_functions(submit, figures):
    names = os.environ.get("FUNCTIONS", "").split()
    theirs, ours = (submit(engine, "functions.py", *names) for engine in ("pyspark", "pyspk"))
    timed = [call for call in ours if isinstance(ours[call], float) and isinstance(theirs[call], float)]
    gains = {call: theirs[call] / ours[call] for call in timed}
    slower = sorted((call for call in timed if gains[call] < 1), key=gains.get)
    figures.append(f"{len(timed)} calls beside PySpark: {statistics.geometric_mean(gains.values()):.2f}x")
    figures.extend(f"    {call}: {gains[call]:.2f}x ({ours[call]:.2f} s)" for call in slower)
    figures.extend(f"    {call} fails in PySpark" for call in theirs if isinstance(theirs[call], str))
    assert not {call: error for call, error in ours.items() if isinstance(error, str)}
