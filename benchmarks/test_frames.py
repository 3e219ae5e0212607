"""The cost of small queries and of long plans."""

import pytest


def test_a_unit_tests_work_beside_warm_pyspark(submit, figures):
    theirs, ours = (submit(engine, "small_frames.py")["unit_test"] for engine in ("pyspark", "pyspk"))
    figures.append(f"a unit test's work: {theirs / ours:.1f}x warm PySpark ({ours * 1000:.1f} ms)")
    assert theirs / ours >= 20


def test_a_chain_of_with_column_takes_time_in_step_with_its_length(submit, figures):
    seconds = submit("pyspk", "small_frames.py", "100", "300")
    growth = seconds["300"] / seconds["100"]
    figures.append(f"300 withColumn calls: {growth:.1f}x the time of 100 ({seconds['300'] * 1000:.0f} ms)")
    assert growth <= 4.5


@pytest.mark.parametrize(("shape", "size"), [("wide", 150), ("nested", 30), ("shared", 30)])
def test_planning_takes_time_in_step_with_a_querys_size(submit, figures, shape, size):
    small, large = submit("pyspk", "planning.py", shape, str(size), str(10 * size)).values()
    figures.append(f"planning {shape} at {10 * size}: {large / small:.1f}x the time at {size} ({large * 1000:.0f} ms)")
    assert large / small < 15
