"""The native core, on a million `(str, float)` pairs."""

import itertools
import pickle
import random

import pytest

from pyspk._native.blocks import BlockStore
from pyspk._native.frames import batches_in, dumps, loads
from pyspk._native.hashing import hash_partitions
from pyspk._native.memory import MemoryPool
from pyspk._native.shuffle import ShuffleWriter, read_partition

ROWS = 1_000_000
SERIALIZERS = {"pyspk": (dumps, loads), "pickle": (lambda pairs: pickle.dumps(pairs, 5), pickle.loads)}


@pytest.fixture(scope="module")
def pairs():
    rng = random.Random(0)
    return [(f"user-{rng.randrange(ROWS)}", rng.random()) for _ in range(ROWS)]


@pytest.fixture(scope="module")
def batches(pairs):
    return list(batches_in(dumps(pairs)))


@pytest.fixture
def pool():
    return MemoryPool(1 << 32, 0.5)


@pytest.fixture
def store(tmp_path, pool):
    return BlockStore(str(tmp_path), str(tmp_path), 0, pool)


@pytest.mark.benchmark(group="serializer round trip")
@pytest.mark.parametrize("serializer", SERIALIZERS)
def test_serializer(benchmark, figures, pairs, serializer):
    write, read = SERIALIZERS[serializer]
    assert benchmark(lambda: read(write(pairs))) == pairs
    figures.append(f"{serializer} writes the pairs in {len(write(pairs)):,} bytes")


@pytest.mark.benchmark(group="partitioning")
def test_partitioning(benchmark, batches):
    assert sum(map(len, benchmark(lambda: [hash_partitions(batch.field(0), 200) for batch in batches]))) == ROWS


@pytest.mark.benchmark(group="shuffle write and read")
@pytest.mark.parametrize("partitions", [4, 200])
@pytest.mark.parametrize("compress", [False, True], ids=["plain", "lz4"])
def test_shuffle(benchmark, tmp_path, pool, store, batches, partitions, compress):
    targets = [hash_partitions(batch.field(0), partitions) for batch in batches]

    def shuffle():
        writer = ShuffleWriter(str(tmp_path / "map"), partitions, compress, pool.reserve())
        for target, batch in zip(targets, batches):
            writer.write(target, batch)
        writer.finish()
        file = writer.file
        rows = sum(len(batch) for index in range(partitions) for batch in read_partition(file.path, file.size, index))
        file.discard()
        return rows

    assert benchmark(shuffle) == ROWS


@pytest.mark.benchmark(group="block write and read")
def test_block_store(benchmark, store, batches):
    labels = itertools.count()

    def cache():
        writer = store.writer(0, str(next(labels)), True, False)
        assert all(map(writer.write, batches))
        writer.finish()
        rows = sum(map(len, store.read(writer.name, writer.size)))
        writer.discard()
        return rows

    assert benchmark(cache) == ROWS
