import dataclasses
import decimal
import enum
import fractions
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyspk._native.column import Column, zip_columns
from pyspk._native.combine import VALUES, CombineTable
from pyspk._native.hashing import hash_partitions, portable_hash, portable_hashes

numbers = st.one_of(
    st.integers(), st.floats(allow_nan=False), st.booleans(), st.sampled_from([2**61 - 1, -(2**63), -1])
)
keys = st.recursive(
    st.one_of(st.none(), numbers, st.text(st.characters(), max_size=20), st.binary(max_size=20)),
    lambda inner: st.lists(inner, max_size=3).map(tuple),
    max_leaves=5,
)


@given(numbers)
def test_numbers_hash_as_in_python(number):
    assert portable_hash(number) == portable_hashes(Column([number]))[0] == hash(number)


def test_other_values_hash_as_in_python_under_seed_zero():
    values = "['', b'', 'é', '€uro', '😀', '\\ud800', b'\\xff' * 9, frozenset(['a', 1, ('b', 2.5)])]"
    values += " + ['x' * n for n in range(40)]"
    script = f"print([hash(value) for value in {values}])"
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "0"})
    assert [portable_hash(value) for value in eval(values)] == eval(printed)


@pytest.mark.parametrize(
    ("key", "pyspark"),
    [
        (None, 0),
        ((), 3430008),
        ((None,), 3430018290025),
        ((-1, "a"), 3823364377964353601),
        (((1.5, None), b"x", True), 6723322919838461990),
    ],
)
def test_tuples_and_none_hash_as_in_pyspark(key, pyspark):
    assert portable_hash(key) == pyspark


@settings(max_examples=300)
@given(st.lists(keys, max_size=10), st.integers(1, 1000))
def test_columns_are_placed_as_single_keys_are(batch, partitions):
    assert hash_partitions(Column(batch), partitions).tolist() == [portable_hash(key) % partitions for key in batch]


def spellings(number):
    kinds = (int, float, decimal.Decimal, fractions.Fraction, np.int64, np.float32, np.float64, complex)
    return st.sampled_from([kind(number) for kind in kinds] + ([bool(number)] if number in (0, 1) else []))


@given(st.integers(-3, 3).flatmap(lambda n: st.tuples(spellings(n), spellings(n))), st.sampled_from(["a", "é"]))
def test_equal_keys_meet(twins, text):
    first, second = twins
    assert portable_hash(first) == portable_hash(second)
    assert portable_hashes(Column([(first, text)]))[0] == portable_hashes(Column([(second, np.str_(text))]))[0]


def test_hashes_do_not_rest_on_addresses_or_the_seed():
    script = """if True:
        import dataclasses, enum
        from pyspk._native.hashing import portable_hash
        Item = dataclasses.make_dataclass("Item", ["a", "b"], frozen=True)
        print([portable_hash(key) for key in (Item(None, "x"), frozenset([None]), Item, enum.Enum("E", "A").A)])"""
    item = dataclasses.make_dataclass("Item", ["a", "b"], frozen=True)
    ours = [portable_hash(key) for key in (item(None, "x"), frozenset([None]), item, enum.Enum("E", "A").A)]
    assert eval(subprocess.check_output([sys.executable, "-c", script])) == ours


awkward = st.sampled_from([0, 0.0, -0.0, False, 1, 1.0, True, 2**63, 2.0**63, "a", b"a", None, np.int8(1), 2.5])


@settings(max_examples=300)
@given(st.lists(st.lists(st.one_of(awkward, st.tuples(awkward, awkward)), max_size=8), max_size=5))
def test_a_table_tells_keys_apart_as_a_dict_does(batches):
    table, expected = CombineTable(None, lambda a, b: a + b), {}
    for batch in batches:
        table.add(VALUES, zip_columns(Column(batch), Column([1] * len(batch))))
        for key in batch:
            expected[key] = expected.get(key, 0) + 1
    assert repr([pair for batch in table.results() for pair in batch.tolist()]) == repr(list(expected.items()))


def test_a_list_is_no_key():
    with pytest.raises(TypeError, match="unhashable"):
        hash_partitions(Column([("a", [1])]), 2)
