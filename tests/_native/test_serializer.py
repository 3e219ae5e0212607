import collections
import dataclasses
import datetime
import enum
import gc
import pickle
import random
import struct
import sys
import tracemalloc
import typing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyspk._native.classes import register_classes
from pyspk._native.column import Column
from pyspk._native.frames import Framer, batches_in, dumps, loads
from pyspk._native.grouped import ResultIterable
from pyspk._native.serializer import decode_batch, encode_batch
from pyspk.errors import CorruptDataError

Point = collections.namedtuple("Point", "x y")
Level = enum.IntEnum("Level", "LOW HIGH")


class Word(str):
    pass


class Loud(typing.NamedTuple):
    x: int

    def __eq__(self, other):
        return True


@dataclasses.dataclass
class Item:
    name: str
    sizes: list


def exact(value):
    """A value's types and bits, at every level."""
    if isinstance(value, float):
        return type(value), struct.pack("d", value)
    if isinstance(value, list | tuple | ResultIterable):
        return type(value), [exact(item) for item in value]
    if isinstance(value, dict):
        return type(value), exact(list(value.items()))
    return type(value), exact(vars(value)) if isinstance(value, Item) else value


scalars = [
    st.none(),
    st.booleans(),
    st.integers(),
    st.sampled_from([2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 255, 256, 65535, 65536, 2**32]),
    st.floats(),
    st.text(st.characters(), max_size=20),
    st.binary(max_size=20),
    st.sampled_from([Level.LOW, Word("a"), datetime.date(2020, 2, 29), 1j, bytearray(b"a"), frozenset([1])]),
]
# A shape is a strategy, so that a batch is mostly regular, with strays.
shapes = st.recursive(
    st.sampled_from(scalars),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3).map(lambda fields: st.tuples(*fields)),
        inner.map(lambda item: st.lists(item, max_size=4)),
        inner.map(lambda item: st.lists(item, max_size=4).map(ResultIterable)),
        inner.map(lambda item: st.builds(Point, item, item)),
        inner.map(lambda item: st.dictionaries(st.integers(), item, max_size=2)),
        st.lists(inner, min_size=2, max_size=2).map(st.one_of),
    ),
    max_leaves=6,
)
batches = shapes.flatmap(lambda shape: st.lists(shape, max_size=12))


def fresh(value):
    """A copy that nothing else refers to, so that its lists become columns."""
    if type(value) in (list, tuple, ResultIterable):
        return type(value)([fresh(item) for item in value])
    return value


def as_column(records):
    return next(batches_in(dumps(fresh(records))), Column())


@settings(max_examples=400)
@given(batches)
def test_values_keep_their_types_and_bits(records):
    assert exact(loads(dumps(fresh(records)))) == exact(records)
    assert exact(loads(dumps(records))) == exact(records)


@settings(max_examples=300)
@given(batches, batches, st.randoms(use_true_random=False), st.booleans())
def test_rows_survive_being_picked_and_joined(first, second, rng, share):
    joined = Column()
    joined.extend(as_column(first), share)
    joined.extend(as_column(second), share)
    rows = [rng.randrange(len(joined)) for _ in range(len(joined))]
    picked = joined.take(Column(rows))
    del joined
    expected = exact([(first + second)[row] for row in rows])
    assert exact(picked.tolist()) == expected
    assert exact(decode_batch(bytes(encode_batch(picked))).tolist()) == expected


@pytest.mark.parametrize(
    ("records", "shape"),
    [
        ([("a", 1.0), ("é", 2.0)], "(str, float)"),
        ([(1, [b"x"]), (2, [])], "(int, [bytes])"),
        ([None, 1, 2], "int?"),
        ([1, True, 1.0], "int?"),
        ([Point(1, None)], "Point(int, None)"),
        ([Loud(1)], "object"),
        ([{"a": 1}], "object"),
    ],
)
def test_regular_records_become_typed_columns(records, shape):
    assert as_column(records).shape == shape


def test_only_a_registered_dataclass_becomes_columns():
    def items():
        return [Item("a", [1]), Item("b", [])]

    assert next(batches_in(dumps(items()))).shape == "object"
    register_classes(["Item"])
    try:
        assert next(batches_in(dumps(items()))).shape == "Item(str, [int])"
        with_extra = items()
        with_extra[1].extra = 5
        assert exact(loads(dumps(with_extra))) == exact(with_extra)
    finally:
        register_classes([])


def test_sharing_and_cycles_within_a_record_hold():
    def records():
        shared, loop, through_tuple = [1], [], ([],)
        loop.append(loop)
        through_tuple[0].append(through_tuple)
        return [(shared, shared), loop, through_tuple]

    for order in (1, -1):
        pair, loop, through_tuple = loads(dumps(records()[::order]))[::order]
        assert pair[0] is pair[1]
        assert loop[0] is loop
        assert through_tuple[0][0] is through_tuple


def test_what_is_shared_many_times_is_not_copied_each_time():
    doubled = ("x",)
    for _ in range(60):
        doubled = (doubled, doubled)
    assert len(dumps([doubled])) < 100_000
    assert len(dumps([(number, text) for text in ["x" * 20_000] for number in range(1000)])) < 2_000_000


def test_arrays_come_back_writable_and_in_their_order():
    arrays = [np.arange(6), np.asfortranarray(np.arange(9000.0).reshape(90, 100)), np.arange(9000)[::2]]
    for sent, received in zip(arrays, loads(dumps(arrays))):
        assert np.array_equal(sent, received)
        assert (received.dtype, received.flags.writeable, received.flags.aligned) == (sent.dtype, True, True)


def test_pairs_take_fewer_bytes_than_a_pickle():
    pairs = [(f"key{number}", number / 7) for number in range(20_000)]
    assert len(dumps(pairs)) < len(pickle.dumps(pairs, 5))


def test_frames_are_compressed_only_where_that_pays():
    noise = random.Random(0)
    for texts, shrinks in ((["the same text"] * 2000, True), ([noise.randbytes(20) for _ in range(2000)], False)):
        plain, packed = (bytes(Framer(compress).frame(Column(texts))) for compress in (False, True))
        assert (len(packed) < len(plain)) == shrinks
        assert loads(packed) == texts


def typed_sample():
    return as_column([(n * 999, f"é{n}", [n / 2] * (n % 3), (None, n > 2, b"x", ())) for n in range(12)])


@pytest.mark.parametrize("compress", [False, True])
def test_any_cut_or_changed_frame_is_refused(compress):
    frame = bytes(Framer(compress).frame(Column([("some text", 1, {"odd"})] * 400)))
    for at in range(0, len(frame), 1 if compress else 7):
        with pytest.raises(CorruptDataError):
            loads(frame[:at] + bytes([frame[at] ^ 0x41]) + frame[at + 1 :])
        with pytest.raises(CorruptDataError):
            loads(frame[: max(at, 1)])


def test_the_decoder_checks_every_length_even_without_a_checksum():
    encoded, rng = bytes(encode_batch(typed_sample())), random.Random(1)
    for at in range(len(encoded)):
        with pytest.raises(CorruptDataError):
            decode_batch(encoded[:at])
    refused = 0
    for _ in range(20_000):
        mutant = bytearray(encoded)
        for _ in range(rng.randint(1, 3)):  # the first bytes say where a pickle starts, and pickle is not ours
            mutant[rng.randrange(8, len(mutant))] = rng.choice([0, 1, 0x7F, 0x80, 0xFF, rng.randrange(256)])
        try:
            assert len(decode_batch(bytes(mutant)).tolist()) <= 8 * len(mutant)
        except (CorruptDataError, UnicodeDecodeError):
            refused += 1
    assert refused > 5000


def test_nothing_leaks():
    marker = datetime.date(2020, 1, 2)

    def work():
        column = Column([None, (1, marker), marker, (2, "text"), (3, None)])
        joined = Column()
        joined.extend(column)
        joined.extend(typed_sample())
        loads(bytes(Framer(True).frame(joined.take(Column([1, 2, 2, 7])))))
        with pytest.raises(CorruptDataError):
            decode_batch(bytes(encode_batch(joined))[:40])

    def measure():
        for _ in range(200):
            work()
        gc.collect()
        sys._clear_type_cache()  # it holds on to the names that pickle looks up
        return sys.getrefcount(marker), tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        (references, memory), (references_later, memory_later) = measure(), measure()
    finally:
        tracemalloc.stop()
    assert references_later == references
    assert memory_later - memory < 3000
