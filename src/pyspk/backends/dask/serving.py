"""Reads a node's stored files for its peers, a chunk at a time."""

import os
from collections.abc import Sequence
from contextlib import suppress

from pyspk._native.shuffle import partition_ranges
from pyspk.backends.dask.wire import CHUNK_BYTES
from pyspk.errors import CorruptDataError
from pyspk.runtime.node import Scratch


def read_chunk(
    scratch: Scratch, files: Sequence[tuple[str, int]], partition: int | None, skip: int
) -> tuple[list[int | None], int, bytes]:
    """Of the files' wanted bytes one after another, a chunk that starts `skip` bytes into the first file's.

    It comes after the sizes of the files that end within it, and how far it reaches into the next.
    """
    sizes: list[int | None] = []
    parts: list[bytes] = []
    room = CHUNK_BYTES
    for name, size in files:
        try:
            data, total = _read(scratch, name, size, partition, skip, room)
        except (FileNotFoundError, CorruptDataError):
            sizes.append(None)
        else:
            parts.append(data)
            room -= len(data)
            if skip + len(data) < total:
                return sizes, skip + len(data), b"".join(parts)
            sizes.append(total)
        skip = 0
    return sizes, 0, b"".join(parts)


def _read(scratch: Scratch, name: str, size: int, partition: int | None, skip: int, most: int) -> tuple[bytes, int]:
    descriptor = _open(scratch, name)
    try:
        ranges = [(0, size)] if partition is None else partition_ranges(descriptor, size, partition)
        parts = []
        for start, stop in ranges:
            if (count := min(stop - start - skip, most)) > 0:
                parts.append(os.pread(descriptor, count, start + skip))
                if len(parts[-1]) < count:
                    raise CorruptDataError("the file is cut short")
                most -= count
            skip = max(0, skip - (stop - start))
        return b"".join(parts), sum(stop - start for start, stop in ranges)
    finally:
        os.close(descriptor)


def _open(scratch: Scratch, name: str) -> int:
    for path in scratch.paths(os.path.basename(name)):
        with suppress(FileNotFoundError):
            return os.open(path, os.O_RDONLY)
    raise FileNotFoundError(name)
