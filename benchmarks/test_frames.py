"""The cost of small queries and of long plans."""


def test_a_unit_tests_work_beside_warm_pyspark(submit, figures):
    theirs, ours = (submit(engine, "small_frames.py")["unit_test"] for engine in ("pyspark", "pyspk"))
    figures.append(f"a unit test's work: {theirs / ours:.1f}x warm PySpark ({ours * 1000:.1f} ms)")
    assert theirs / ours >= 20


def test_a_chain_of_with_column_takes_time_in_step_with_its_length(submit, figures):
    seconds = submit("pyspk", "small_frames.py", "100", "300")
    growth = seconds["300"] / seconds["100"]
    figures.append(f"300 withColumn calls: {growth:.1f}x the time of 100 ({seconds['300'] * 1000:.0f} ms)")
    assert growth <= 4.5
