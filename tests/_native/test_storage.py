"""Shuffle files, the block store and the memory that they are charged to."""

import os

import pytest

from pyspk._native.blocks import BlockStore
from pyspk._native.column import Column
from pyspk._native.memory import MemoryPool
from pyspk._native.shuffle import ShuffleWriter, read_partition
from pyspk.errors import CorruptDataError

BLOCK = Column([b"x" * 1000] * 10)  # a little over 10,000 bytes


@pytest.fixture
def pool():
    return MemoryPool(100_000, 0.5)


@pytest.fixture
def store(tmp_path, pool):
    for folder in ("memory", "disk"):
        (tmp_path / folder).mkdir()
    return BlockStore(str(tmp_path / "memory"), str(tmp_path / "disk"), 0, pool)


def put(store, rdd, label, use_disk=False, age=0):
    writer = store.writer(rdd, str(label), True, use_disk)
    if not writer.write(BLOCK):
        assert [batch.tolist() for batch in writer.abandon()] == [BLOCK.tolist()]
        return None
    writer.finish()
    if writer.in_memory:
        os.utime(os.path.join(store.memory_folder, writer.name), (age, age))
    return writer


def bytes_in(folder):
    return sum(entry.stat().st_size for entry in os.scandir(folder))


def write_shuffle(path, pool, count):
    writer = ShuffleWriter(str(path), 3, True, pool.reserve())
    for start in range(0, count, 100):
        numbers = range(start, start + 100)
        writer.write(Column(n % 2 * 2 for n in numbers), Column((n, f"value {n}") for n in numbers))
    writer.finish()
    return writer.file.size


def read(path, size, partition):
    return [record for batch in read_partition(str(path), size, partition) for record in batch.tolist()]


def test_a_partition_keeps_its_order_across_runs(tmp_path, pool, store):
    size = write_shuffle(tmp_path / "map", pool, 20_000)
    assert len(list(read_partition(str(tmp_path / "map"), size, 0))) > 5
    assert [key for key, _ in read(tmp_path / "map", size, 2)] == list(range(1, 20_000, 2))
    assert read(tmp_path / "map", size, 1) == []


def test_a_damaged_shuffle_file_never_gives_wrong_records(tmp_path, pool, store):
    path = tmp_path / "map"
    size = write_shuffle(path, pool, 100)
    whole, expected = path.read_bytes(), [read(path, size, partition) for partition in range(3)]
    for at in range(size):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            refusals = 0
            for partition in range(3):
                try:
                    assert read(path, size, partition) == expected[partition]
                except CorruptDataError:
                    refusals += 1
            assert refusals


def test_blocks_are_charged_to_the_byte_and_outlive_their_executor(store):
    for label in range(3):
        put(store, 1, label)
    assert store.used == bytes_in(store.memory_folder) > 30_000
    assert BlockStore(store.memory_folder, store.disk_folder, 0, MemoryPool(100_000, 0.5)).used == store.used
    assert BlockStore(store.memory_folder, store.disk_folder, 1, MemoryPool(100_000, 0.5)).used == 0


def test_the_least_recently_used_block_is_evicted(store):
    blocks = [put(store, 1, label, age=label) for label in range(9)]
    list(store.read(blocks[0].name, blocks[0].size))
    put(store, 2, 0)
    assert store.evicted == [blocks[1].name]


def test_an_rdd_does_not_evict_its_own_blocks(store):
    assert [put(store, 1, label) is not None for label in range(11)] == [True] * 9 + [False] * 2
    assert store.evicted == []
    assert store.used == bytes_in(store.memory_folder)


def test_a_level_with_disk_goes_there_when_evicted_or_refused(store):
    blocks = [put(store, 1, label, use_disk=True, age=label) for label in range(10)]
    put(store, 2, 0)
    assert sorted(os.listdir(store.disk_folder)) == [blocks[0].name, blocks[9].name]
    for block in blocks:
        assert [batch.tolist() for batch in store.read(block.name, block.size)] == [BLOCK.tolist()]


def test_execution_evicts_only_down_to_the_protected_share(store, pool):
    for label in range(9):
        put(store, 1, label)
    memory = pool.reserve()
    assert memory.resize(25_000)
    assert store.used + 25_000 <= pool.size
    assert not memory.resize(60_000)
    assert store.used >= 50_000


def test_storage_never_evicts_execution(store, pool):
    memory = pool.reserve()
    assert memory.resize(55_000)
    assert sum(put(store, 1, label) is not None for label in range(9)) == 4
    del memory
    assert pool.execution == 0
