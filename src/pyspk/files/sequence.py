"""Hadoop's SequenceFile, version 6: plain, or with each value or each block compressed."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

from pyspk._native.stream import Records, Stream
from pyspk.files.codecs import Codec, codec_of_class
from pyspk.files.splits import Split, naming_errors
from pyspk.files.writables import (
    PACKAGE,
    encode_value,
    read_exactly,
    read_number,
    read_value,
    read_varint,
    short_name,
    varint,
)

MAGIC = b"SEQ\x06"
SYNC_ESCAPE = b"\xff" * 4  # in place of a record's length, before the file's 16 random bytes
SYNC_INTERVAL = 100 << 10
BLOCK_BYTES = 1 << 20


class Header(NamedTuple):
    key_kind: str
    value_kind: str
    codec: Codec | None
    has_blocks: bool
    sync: bytes


class SequenceFile(NamedTuple):
    """Reads `(key, value)`. A split has the records that follow the sync marks within it."""

    decompresses: bool = False

    def read(self, file: IO[bytes], split: Split, on_replace: Callable[[], object]) -> Stream:
        return Records(read_pairs(file, split, on_replace))


def read_pairs(file: IO[bytes], split: Split, on_replace: Callable[[], object]) -> Iterator[tuple[Any, Any]]:
    with naming_errors(split.file.url):
        header = _read_header(file)
        if split.start and not _seek_sync(file, header.sync, max(split.start, file.tell())):
            return
        for keys, values, count in _read_groups(file, header, split):
            for _ in range(count):
                yield read_value(keys, header.key_kind, on_replace), read_value(values, header.value_kind, on_replace)


def _read_header(file: IO[bytes]) -> Header:
    if file.read(len(MAGIC)) != MAGIC:
        raise ValueError("it is not a SequenceFile")
    key_kind, value_kind = (short_name(read_value(file, "Text")) for _ in range(2))
    is_compressed, has_blocks = read_exactly(file, 2)
    codec = codec_of_class(read_value(file, "Text")) if is_compressed else None
    for _ in range(2 * read_number(file)):  # its metadata
        read_value(file, "Text")
    return Header(key_kind, value_kind, codec, bool(has_blocks), SYNC_ESCAPE + read_exactly(file, 16))


def _seek_sync(file: IO[bytes], sync: bytes, position: int) -> bool:
    while True:
        file.seek(position)
        window = file.read(SYNC_INTERVAL)
        if sync in window:
            file.seek(position + window.index(sync))
            return True
        if len(window) < SYNC_INTERVAL:
            return False
        position += len(window) - len(sync)


def _read_groups(file: IO[bytes], header: Header, split: Split) -> Iterator[tuple[IO[bytes], IO[bytes], int]]:
    """The keys, values and number of each block, or of each single record."""
    unpack = header.codec.library().decompress if header.codec else bytes
    while start := file.read(4):
        if start == SYNC_ESCAPE:
            if file.tell() - 4 >= split.stop:
                return
            if start + read_exactly(file, 16) != header.sync:
                raise ValueError("a sync mark is damaged")
            if header.has_blocks:
                count = read_varint(file)
                _, keys, _, values = (read_exactly(file, read_varint(file)) for _ in range(4))
                yield io.BytesIO(unpack(keys)), io.BytesIO(unpack(values)), count
        else:
            size, key_size = int.from_bytes(start), read_number(file)
            if header.has_blocks or not 0 <= key_size <= size <= split.file.size:
                raise ValueError("a record's length is damaged")
            key, value = read_exactly(file, key_size), read_exactly(file, size - key_size)
            yield io.BytesIO(key), io.BytesIO(unpack(value)), 1


def write_pairs(
    key_kind: str, value_kind: str, codec: Codec | None, pairs: Iterable[tuple[Any, Any]], file: IO[bytes]
) -> None:
    """With a codec, whole blocks are compressed."""
    sync = os.urandom(16)
    names = [encode_value(PACKAGE + kind, "Text") for kind in (key_kind, value_kind)]
    compression = b"\1\1" + encode_value(codec.hadoop_class, "Text") if codec else b"\0\0"
    file.write(b"".join([MAGIC, *names, compression, bytes(4), sync]))
    encoded = ((encode_value(key, key_kind), encode_value(value, value_kind)) for key, value in pairs)
    for number, group in enumerate(_grouped(encoded, BLOCK_BYTES if codec else SYNC_INTERVAL)):
        if codec or number:
            file.write(SYNC_ESCAPE + sync)
        if codec is None:
            file.write(b"".join((len(k) + len(v)).to_bytes(4) + len(k).to_bytes(4) + k + v for k, v in group))
            continue
        file.write(varint(len(group)))
        for column in zip(*group):
            for part in (b"".join(varint(len(item)) for item in column), b"".join(column)):
                packed = codec.library().compress(part)
                file.write(varint(len(packed)) + packed)


def _grouped(pairs: Iterable[tuple[bytes, bytes]], limit: int) -> Iterator[list[tuple[bytes, bytes]]]:
    group, size = [], 0
    for pair in pairs:
        group.append(pair)
        size += 8 + len(pair[0]) + len(pair[1])
        if size >= limit:
            yield group
            group, size = [], 0
    if group:
        yield group
