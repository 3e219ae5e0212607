"""The numbers of a file's rows that no longer count, as Roaring bitmaps."""

import base64
import struct
import uuid
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pyspk.errors import MissingFileError
from pyspk.files.paths import open_file
from pyspk.files.splits import naming_errors
from pyspk.files.stores import store_of
from pyspk.files.stores.base import StoreOptions
from pyspk.sql.datasources.delta.actions import Action, url_of

Z85 = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
B85 = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
UUID_LETTERS = 20
PORTABLE, WITH_RUNS = 1681511377, 12347
MOST_IN_AN_ARRAY, BITMAP_BYTES, LEAST_WITH_OFFSETS = 4096, 8192, 4


def _decoded(text: str) -> bytes:
    return base64.b85decode(text.encode().translate(bytes.maketrans(Z85, B85)))


class DeletionVector(NamedTuple):
    table: str
    action: Action
    options: StoreOptions = ()

    @property
    def url(self) -> str | None:
        """None if the log itself holds it."""
        text = self.action["pathOrInlineDv"]
        if self.action["storageType"] != "u":
            return url_of(self.table, text) if self.action["storageType"] == "p" else None
        name = f"deletion_vector_{uuid.UUID(bytes=_decoded(text[-UUID_LETTERS:]))}.bin"
        return "/".join(filter(None, [self.table, text[:-UUID_LETTERS], name]))

    def rows(self) -> Any:
        with naming_errors(self.url or f"a deletion vector in the log of {self.table}"):
            found = np.concatenate([np.empty(0, np.int64), *_Bitmaps(self._bytes()).rows()])
            if len(found) != self.action["cardinality"]:
                raise ValueError(f"it has {len(found)} rows, and the log says {self.action['cardinality']}")
        return found

    def _bytes(self) -> bytes:
        size = self.action["sizeInBytes"]
        if (url := self.url) is None:
            return _decoded(self.action["pathOrInlineDv"])[:size]
        if (found := store_of(url, self.options).status(url)) is None:
            raise MissingFileError(f"cannot read {url}: it has been deleted")
        with open_file(found.file._replace(options=self.options)) as file:
            file.seek(self.action.get("offset") or 0)
            framed = file.read(size + 8)
        if struct.unpack(">II", framed[:4] + framed[-4:]) != (size, zlib.crc32(data := framed[4:-4])):
            raise ValueError("its checksum is wrong")
        return data


class _Bitmaps:
    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0

    def _take(self, kind: str, count: int) -> Any:
        found = np.frombuffer(self._data, kind, count, self._position)
        self._position += found.nbytes
        return found

    def _number(self, kind: str) -> int:
        return int(self._take(kind, 1)[0])

    def rows(self) -> Iterator[Any]:
        """Each bitmap has the numbers that share their upper 32 bits."""
        is_portable = self._number("<u4") == PORTABLE
        for place in range(self._number("<u8" if is_portable else "<u4")):
            word = self._number("<u4")  # in the older layout, the bitmap's size
            yield from (each + ((word if is_portable else place) << 32) for each in self._containers())

    def _containers(self) -> Iterator[Any]:
        cookie = self._number("<u4")
        has_runs = cookie & 0xFFFF == WITH_RUNS
        count = (cookie >> 16) + 1 if has_runs else self._number("<u4")
        are_runs = np.unpackbits(self._take("u1", (count + 7) // 8), bitorder="little") if has_runs else [0] * count
        heads = self._take("<u2", 2 * count).reshape(count, 2).tolist()
        self._take("<u4", count if not has_runs or count >= LEAST_WITH_OFFSETS else 0)
        for (upper, size_less_one), is_runs in zip(heads, are_runs):
            if is_runs:
                runs = self._take("<u2", 2 * self._number("<u2")).reshape(-1, 2).tolist()
                lower = np.concatenate([np.arange(start, start + more + 1) for start, more in runs])
            elif size_less_one < MOST_IN_AN_ARRAY:
                lower = self._take("<u2", size_less_one + 1)
            else:
                lower = np.flatnonzero(np.unpackbits(self._take("u1", BITMAP_BYTES), bitorder="little"))
            yield lower.astype(np.int64) + (upper << 16)
