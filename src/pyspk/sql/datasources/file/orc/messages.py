"""ORC's metadata on disk: protocol buffers, in compressed chunks."""

import collections
import enum
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

Message = dict[int, list[Any]]  # each field's values, as numbers or bytes, by the field's number
VARINT, SIZED = 0, 2
FIXED_SIZES = {1: 8, 5: 4}


class Compression(enum.IntEnum):
    NONE = 0
    ZLIB = 1
    SNAPPY = 2
    LZO = 3
    LZ4 = 4
    ZSTD = 5
    BROTLI = 6


def _varint_at(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = shift = 0
    while True:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return number, at


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def parsed(data: bytes) -> Message:
    message: Message = collections.defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint_at(data, at)
        if tag & 7 in FIXED_SIZES:  # only statistics have them
            at += FIXED_SIZES[tag & 7]
            continue
        number, at = _varint_at(data, at)
        if tag & 7 == VARINT:
            message[tag >> 3].append(number)
        else:
            message[tag >> 3].append(data[at : at + number])
            at += number
    return message


def number(message: Message, field: int) -> int:
    return int(message[field][-1]) if message[field] else 0


def numbers(message: Message, field: int) -> Iterator[int]:
    """Of a repeated field, which may be packed."""
    for value in message[field]:
        if isinstance(value, int):
            yield value
            continue
        at = 0
        while at < len(value):
            found, at = _varint_at(value, at)
            yield found


def serialized(message: Mapping[int, Sequence[int | bytes]]) -> bytes:
    parts = []
    for field, repeated in sorted(message.items()):
        for value in repeated:
            if isinstance(value, int):
                parts += [_varint(field << 3 | VARINT), _varint(value)]
            else:
                parts += [_varint(field << 3 | SIZED), _varint(len(value)), value]
    return b"".join(parts)


class Chunking(NamedTuple):
    """Each chunk has three bytes before it: twice its size, plus one if it is not compressed."""

    compression: Compression
    block_bytes: int

    def unpacked(self, data: bytes) -> bytes:
        if self.compression == Compression.NONE:
            return data
        chunks, at = [], 0
        while at < len(data):
            size, is_plain = divmod(int.from_bytes(data[at : at + 3], "little"), 2)
            chunk, at = data[at + 3 : at + 3 + size], at + 3 + size
            chunks.append(chunk if is_plain else self._decompressed(chunk))
        return b"".join(chunks)

    def _decompressed(self, chunk: bytes) -> bytes:
        match self.compression:
            case Compression.ZLIB:
                return zlib.decompress(chunk, -zlib.MAX_WBITS)
            case Compression.SNAPPY:
                return bytes(pa.decompress(chunk, _varint_at(chunk, 0)[0], "snappy"))
            case Compression.LZ4:
                import lz4.block

                return bytes(lz4.block.decompress(chunk, uncompressed_size=self.block_bytes))
        return bytes(pa.CompressedInputStream(pa.BufferReader(chunk), self.compression.name.lower()).read())

    def packed(self, data: bytes) -> bytes:
        if self.compression == Compression.NONE:
            return data
        chunks = (data[at : at + self.block_bytes] for at in range(0, len(data), self.block_bytes))
        return b"".join((2 * len(chunk) + 1).to_bytes(3, "little") + chunk for chunk in chunks)
