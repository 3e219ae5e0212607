import bisect
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyspk._native.column import Column
from pyspk._native.sorting import range_partitions, sorted_rows

leaves = st.sampled_from(
    [
        st.integers(-(2**63), 2**63 - 1),
        st.integers(-2, 2),
        st.booleans(),
        st.floats(allow_nan=False),
        st.sampled_from([0.0, -0.0, 1.0]),
        st.text("a\0é\uffff\ud800😀", max_size=18),
        st.binary(max_size=9),
        st.one_of(st.integers(), st.floats(allow_nan=False)),
    ]
)
shapes = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3).map(lambda f: st.tuples(*f)), max_leaves=4)
key_lists = shapes.flatmap(lambda shape: st.lists(shape, max_size=60))


def pythons_order(keys, ascending):
    return sorted(range(len(keys)), key=keys.__getitem__, reverse=not ascending)


@settings(max_examples=300)
@given(key_lists, st.booleans())
def test_the_order_is_pythons(keys, ascending):
    assert sorted_rows(Column(keys), ascending).tolist() == pythons_order(keys, ascending)


@pytest.mark.parametrize("ascending", [True, False])
def test_many_keys_with_long_shared_beginnings(ascending):
    rng = random.Random(0)
    keys = [("x" * rng.randrange(40) + str(rng.randrange(300)), rng.gauss(0, 1e9)) for _ in range(30_000)]
    assert sorted_rows(Column(keys), ascending).tolist() == pythons_order(keys, ascending)


@given(key_lists)
def test_ranges_are_found_as_bisection_finds_them(keys):
    bounds = sorted(keys[::4])
    below = [bisect.bisect_left(bounds, key) for key in keys]
    assert range_partitions(Column(keys), bounds, True).tolist() == below
    assert range_partitions(Column(keys), bounds, False).tolist() == [len(bounds) - count for count in below]


@pytest.mark.parametrize("keys", [[1, "a"], [None, None], [(1, None), (1, 2)]])
def test_keys_that_python_cannot_compare_raise(keys):
    with pytest.raises(TypeError):
        sorted_rows(Column(keys))
