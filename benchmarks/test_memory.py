"""Jobs on 2.1 GB, five times the memory of two executors of 200 MiB."""

import pytest

ROWS = "2100000"
BUDGET = 2 * 200 << 20
SMALL = ["spark.executor.memory=200m"]


@pytest.mark.parametrize("job", ["sort", "group", "huge_group", "reduce", "reduce_objects", "join", "persist", "cache"])
def test_peak_memory(submit, figures, job):
    run = submit("pyspk", "large.py", job, ROWS, conf=SMALL)
    assert run["right"]
    spilled = f"{run['spilled'] / 1e9:.1f} GB spilled"
    figures.append(f"{job}: peak {run['peak'] / BUDGET:.2f}x the budget, {spilled}, {run['seconds']:.1f} s")


def test_the_cost_of_spilling_a_sort(submit, figures):
    rounds = [[submit("pyspk", "large.py", "sort", ROWS, conf=conf) for conf in ([], SMALL)] for _ in range(3)]
    assert all(run["right"] for runs in rounds for run in runs)
    assert rounds[0][0]["spilled"] == 0 < rounds[0][1]["spilled"]
    in_memory, spilled = (min(run["seconds"] for run in runs) for runs in zip(*rounds))
    figures.append(f"a spilled sort takes {spilled / in_memory:.2f}x its time in memory ({in_memory:.1f} s)")
