"""The formats without a container: lines, whole files, fixed-length records, and checkpoints' frames."""

import sys
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from pyspk._native.column import Column
from pyspk._native.frames import Framer, batches_from
from pyspk._native.stream import Batches, Records, Stream
from pyspk._native.text import LineReader, decode_text, encode_lines
from pyspk.errors import CorruptDataError, PathError
from pyspk.files.codecs import codec_of_file
from pyspk.files.splits import Split

OnReplace = Callable[[], object]


class Lines(NamedTuple):
    delimiter: bytes | None = None
    as_bytes: bool = False
    with_offsets: bool = False
    decompresses: bool = True
    encoding: str | None = "utf-8"  # one that has ASCII's line ends; with None, bytes are not checked

    def read(self, file: IO[bytes], split: Split, on_replace: OnReplace) -> Stream:
        position, stop = split.start, split.stop
        if codec_of_file(split.file.url):  # bzip2 has Spark's number of splits, but the first reads it all
            if split.start:
                return Batches([])
            stop = sys.maxsize
        elif position:
            position = file.seek(self._outside_delimiters(file, position))
        return LineReader(
            file,
            position,
            split.start,
            stop,
            on_replace,
            self.delimiter,
            self.as_bytes,
            self.with_offsets,
            self.encoding,
        )

    def _outside_delimiters(self, file: IO[bytes], position: int) -> int:
        """Step back to where no delimiter can have begun, since one that is entered halfway would be missed."""
        while self.delimiter and len(self.delimiter) > 1 and position:
            start = file.seek(max(0, position - 4096))
            before = file.read(position - start).rstrip(self.delimiter)
            position = start + len(before)
            if before:
                break
        return position


class WholeFiles(NamedTuple):
    """`(name, content)`. Text is unpacked and decoded; anything else is the file's own bytes."""

    is_text: bool
    as_bytes: bool = False

    @property
    def decompresses(self) -> bool:
        return self.is_text

    def read(self, file: IO[bytes], split: Split, on_replace: OnReplace) -> Stream:
        if not self.is_text:
            return Records([(split.file.qualified, file.read())])
        pair = split.file.qualified, decode_text(file.read(), on_replace)
        return Records([tuple(text.encode() for text in pair) if self.as_bytes else pair])


class FixedRecords(NamedTuple):
    length: int
    decompresses: bool = False

    def read(self, file: IO[bytes], split: Split, on_replace: OnReplace) -> Stream:
        if codec_of_file(split.file.url):
            raise PathError(f"{split.file.url} is compressed, and binaryRecords reads only plain files")
        if split.file.size % self.length:
            raise PathError(f"the {split.file.size} bytes of {split.file.url} are not records of {self.length}")
        first = file.seek(-(-split.start // self.length) * self.length)
        return Records(file.read(self.length) for _ in range(first, split.stop, self.length))


class Frames(NamedTuple):
    decompresses: bool = False

    def read(self, file: IO[bytes], split: Split, on_replace: OnReplace) -> Stream:
        def batches() -> Iterator[Column]:
            try:
                yield from batches_from(file, split.file.size)
            except CorruptDataError as error:
                raise PathError(f"the checkpoint file {split.file.url} is damaged: {error}") from None

        return Batches(batches())


def write_lines(records: Stream, file: IO[bytes]) -> None:
    if not records.columnar:  # each is turned to text as it comes, since the next may be the same object changed
        records = Records(map(_as_text, records))
    for batch in records.batches():
        for piece in batch.pieces():
            file.write(encode_lines(piece))


def _as_text(record: Any) -> str | bytes:
    return record if isinstance(record, str | bytes) else str(record)


def write_frames(records: Stream, file: IO[bytes]) -> None:
    framer = Framer(compress=True)
    for batch in records.batches():
        for piece in batch.pieces():
            file.write(framer.frame(piece))
