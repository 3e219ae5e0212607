"""Random text. A seed gives what it gives in Spark."""

import functools
import random
import string
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from pyspk._native.java_random import XorShift
from pyspk.sql import types as t
from pyspk.sql.functions.java import LOW_32
from pyspk.sql.functions.nondeterministic.generators import seeded
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.expressions import Expr, Nondeterministic

ALPHABET = string.digits + string.ascii_letters
UUID_DASHES = (8, 12, 16, 20)
UUID_LENGTH = 36


def _drawn(b: Binder, start: Callable[[int], Callable[[int], Any]], seed: Expr | None) -> Expr:
    if seed is not None and seed.type not in (t.INT, t.LONG, t.NULL):
        raise b.wrong_type(seed, "INT or BIGINT")
    number = random.SystemRandom().getrandbits(63) if seed is None else b.constant(seed, t.LONG) or 0
    return Nondeterministic(t.STRING, False, name="random text", start=functools.partial(seeded, start), seed=number)


def _uuids(seed: int) -> Callable[[int], Any]:
    twister = np.random.RandomState([seed >> 32 & LOW_32, seed & LOW_32])

    def draw(rows: int) -> Any:
        words = np.frombuffer(twister.bytes(16 * rows), "<u4").reshape(rows, 4).copy()
        words[:, 1] = words[:, 1] & 0xFFFF0FFF | 0x4000  # the version
        words[:, 2] = words[:, 2] & 0x3FFFFFFF | 0x80000000  # the variant
        digits = np.frombuffer(words.astype(">u4").tobytes().hex().encode(), np.uint8).reshape(rows, 32)
        texts = np.insert(digits, UUID_DASHES, ord("-"), axis=1).tobytes()
        offsets = np.arange(rows + 1, dtype=np.int32) * UUID_LENGTH
        return pa.StringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(texts))

    return draw


@function("uuid", shown=lambda *seed: "uuid()")
def random_uuid(b: Binder, seed_: Expr | None = None) -> Expr:
    return _drawn(b, _uuids, seed_)


def _strings(length: int, seed: int) -> Callable[[int], Any]:
    generator = XorShift(seed)

    def draw(rows: int) -> Any:
        letters = np.frombuffer(ALPHABET.encode(), np.uint8)[abs(generator.integers(rows * length)) % len(ALPHABET)]
        offsets = pa.py_buffer(np.arange(rows + 1, dtype=np.int64) * length)
        return pa.LargeStringArray.from_buffers(rows, offsets, pa.py_buffer(letters)).cast(pa.string())

    return draw


@function("randstr")
def randstr(b: Binder, length_: Expr, seed_: Expr | None = None) -> Expr:
    length = b.constant(length_, t.INT) or 0
    if length < 0:
        raise b.mismatch(f"the length cannot be {length}", "VALUE_OUT_OF_RANGE")
    return _drawn(b, functools.partial(_strings, length), seed_)
