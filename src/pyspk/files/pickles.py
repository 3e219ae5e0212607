"""PySpark's pickle files: SequenceFiles whose values are Java arrays of pickled lists of records.

The pickles name PySpark's modules, not ours, so that either engine reads what the other wrote.
"""

import io
import itertools
import pickle
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import IO, Any, NamedTuple

import cloudpickle

from pyspk import spark_names
from pyspk._native.stream import Records, Stream
from pyspk.files.sequence import read_pairs, write_pairs
from pyspk.files.splits import Split, naming_errors
from pyspk.files.writables import read_exactly, read_number

# Java's serialization of a byte[][]: its class, then byte[]'s class for the first item and a reference for the rest.
OUTER_ARRAY = bytes.fromhex("aced0005 7572 0003 5b5b42 4bfd19156767db37 020000 7870")
FIRST_ITEM = bytes.fromhex("7572 0002 5b42 acf317f8060854e0 020000 7870")
LATER_ITEM = bytes.fromhex("7571 007e0002")
PICKLES_PER_VALUE = 10
AUTOMATIC_BATCH = 1024


class PickleFile(NamedTuple):
    decompresses: bool = False

    def read(self, file: IO[bytes], split: Split, on_replace: Callable[[], object]) -> Stream:
        def records() -> Iterator[Any]:
            for _, value in read_pairs(file, split, on_replace):
                with naming_errors(split.file.url):
                    batches = [_Unpickler(io.BytesIO(pickled)).load() for pickled in _unpack_array(value)]
                yield from itertools.chain.from_iterable(batches)

        return Records(records())


def write_pickles(batch_size: int, records: Iterable[Any], file: IO[bytes]) -> None:
    pickles = map(_dumps, _batched(records, batch_size if batch_size > 0 else AUTOMATIC_BATCH))
    values = map(_pack_array, _batched(pickles, PICKLES_PER_VALUE))
    write_pairs("NullWritable", "BytesWritable", None, ((None, value) for value in values), file)


def _batched(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    iterator = iter(items)
    return iter(lambda: list(itertools.islice(iterator, size)), [])


def _pack_array(items: list[bytes]) -> bytes:
    parts = [(LATER_ITEM if index else FIRST_ITEM) + len(item).to_bytes(4) + item for index, item in enumerate(items)]
    return b"".join([OUTER_ARRAY, len(items).to_bytes(4), *parts])


def _unpack_array(value: Any) -> Iterator[bytes]:
    def expect(mark: bytes) -> int:
        if data.read(len(mark)) != mark:
            raise ValueError("it was not written by saveAsPickleFile")
        return int(read_number(data))

    data = io.BytesIO(value if isinstance(value, bytearray) else b"")
    for index in range(expect(OUTER_ARRAY)):
        yield read_exactly(data, expect(LATER_ITEM if index else FIRST_ITEM))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and (name := spark_names.name_in_pyspark(value)):
            return pkgutil.resolve_name, (name,)
        return super().reducer_override(value)


def _dumps(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file, protocol=5).dump(value)
    return file.getvalue()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("pkgutil", "resolve_name"):
            return lambda path: self.find_class(*path.split(":")) if ":" in path else pkgutil.resolve_name(path)
        return spark_names.look_up(module, name) if module in spark_names.MODULES else super().find_class(module, name)
