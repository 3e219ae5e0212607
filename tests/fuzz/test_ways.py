"""Random queries give the same in each way that pyspk runs them, and each time. `ci/full fuzz` asks PySpark too."""

import generator
import pytest
import ways
from pyspark.sql import SparkSession

QUERIES = 30


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    ways.write_tables(folder)
    return folder


@pytest.fixture
def sessions(sc, folder):
    return {way: ways.session_for(SparkSession.builder.getOrCreate(), way, folder) for way in ways.WAYS}


@pytest.mark.parametrize("seed", range(QUERIES))
def test_the_ways_agree(sessions, seed):
    assert ways.disagreement(sessions, generator.query(seed)) is None


@pytest.mark.parametrize("seed", range(QUERIES // 2))
def test_rows_stay_in_their_places(sessions, seed):
    assert ways.disagreement(sessions, generator.query(seed, shows_places=True)) is None
