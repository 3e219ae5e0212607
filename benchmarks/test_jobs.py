"""RDD jobs beside PySpark, with the compiler off, on dirty data, on a cluster, and with the web UI."""

import functools
import time

import pytest

from .races import best_of, compare
from .texts import ONE_ODD_IN, write_texts

COMMON = ["word_count", "totals", "sort", "group", "join", "page_rank"]
COMPILED = ["access_log", "inverted_index", "broadcast_lookup", "longest_breaks", "bigrams", "simulation"]
NO_COMPILER = ["spark.pyspk.compile=false"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return write_texts(tmp_path_factory.mktemp("clean"), dirty=False)


@pytest.fixture
def common(submit, clean):
    def common(engine, *more, **options):
        return functools.partial(submit, engine, "engine_bound.py", clean, *COMMON, *more, **options)

    return common


def test_common_jobs(common, figures):
    theirs, ours = best_of(*(common(engine, "k_means", "tiny_jobs") for engine in ("pyspark", "pyspk")))
    assert compare(figures, "Six common RDD jobs beside PySpark", ours, theirs, COMMON) >= 10
    assert compare(figures, "Small NumPy arrays beside PySpark", ours, theirs, ["k_means"]) >= 4
    assert compare(figures, "Tiny jobs beside PySpark", ours, theirs, ["tiny_jobs"]) >= 10


def test_a_whole_script(submit, figures):
    def timed(engine):
        start = time.perf_counter()
        answer = submit(engine, "one_job.py")
        return {"one_job": {"seconds": time.perf_counter() - start, "answer": answer}}

    theirs, ours = best_of(lambda: timed("pyspark"), lambda: timed("pyspk"), rounds=3)
    assert compare(figures, "Start, one job and stop beside PySpark", ours, theirs) >= 10


def test_jobs_in_many_styles(submit, figures, clean):
    def styles(engine, conf=()):
        return lambda: submit(engine, "styles.py", clean, *COMPILED, "called_throughout", conf=conf)

    theirs, compiled, called = best_of(styles("pyspark"), styles("pyspk"), styles("pyspk", NO_COMPILER))
    compare(figures, "Styles that compile, beside PySpark", compiled, theirs, COMPILED)
    compare(figures, "Every style with the compiler off, beside PySpark", called, theirs)
    assert all(compiled[job]["answer"] == called[job]["answer"] for job in compiled)


def test_dirty_data(submit, figures, clean, tmp_path):
    jobs, dirty = COMPILED[:-1], write_texts(tmp_path, dirty=True)
    on_clean, on_dirty = best_of(*(lambda f=f: submit("pyspk", "styles.py", f, *jobs) for f in (clean, dirty)))
    called = submit("pyspk", "styles.py", dirty, *jobs, conf=NO_COMPILER)
    for job in jobs:
        assert on_dirty[job]["answer"] == called[job]["answer"]
        ratio = on_dirty[job]["seconds"] / on_clean[job]["seconds"]
        figures.append(f"{job}: {ratio:.2f}x its clean time with one odd record in {ONE_ODD_IN:,}")


def test_two_dask_workers(common, figures):
    local, cluster = best_of(common("pyspk"), common("pyspk", master="local-cluster[2,1,8192]"), rounds=3)
    assert compare(figures, "Two local executors beside two Dask workers", local, cluster) <= 1.5


def test_the_web_ui(common, figures):
    off, on = best_of(*(common("pyspk", conf=[f"spark.ui.enabled={ui}"]) for ui in ("false", "true")), rounds=5)
    assert compare(figures, "The web UI off beside the web UI on", off, on) <= 1.1
