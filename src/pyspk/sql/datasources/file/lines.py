"""A text file's lines as Arrow arrays of strings, and back."""

import codecs
import io
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from pyspk._native.text import decode_text, gather_lines
from pyspk.errors import IllegalArgumentException
from pyspk.files import plain
from pyspk.files.splits import Split
from pyspk.sql.codecs.parse_warnings import ParseWarning
from pyspk.sql.datasources.file.format import Format, Write
from pyspk.sql.types import values

BATCH_BYTES = 1 << 21
BATCH_LINES = 1 << 16


def line_separator(source: Format) -> str | None:
    if (separator := source.options.get("lineSep")) == "":
        raise IllegalArgumentException("the option lineSep cannot be empty")
    return separator


def strings_of(count: int, offsets: bytes | bytearray, data: bytes | bytearray) -> Any:
    return pa.Array.from_buffers(pa.string(), count, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _on_replace(source: Format, split: Split) -> Callable[[], None]:
    what = f"with bytes that are not {source.encoding.upper()}, replaced by U+FFFD"
    notice = ParseWarning(split.file.url, split.start, what, source.encoding_advice)
    counts = itertools.count(1)
    return lambda: source.warnings.note(notice, next(counts)) if source.warnings else None


def read_lines(source: Format, file: IO[bytes], split: Split) -> Iterator[Any]:
    """By the options lineSep and encoding. A line ends at LF, CR or CRLF unless the first is set."""
    separator, encoding = line_separator(source), source.encoding
    if source.is_wide_encoding:
        file, encoding, split = _as_utf8(file, encoding), "utf-8", split._replace(stop=1 << 62)
    reader = plain.Lines(None if separator is None else separator.encode(encoding), encoding=encoding)
    stream = reader.read(file, split, _on_replace(source, split))
    while gathered := gather_lines(stream, BATCH_BYTES, BATCH_LINES):
        yield strings_of(*gathered)


def read_raw_lines(source: Format, file: IO[bytes], split: Split) -> Iterator[Any]:
    """As arrays of binaries, for a parser that decodes them itself."""
    separator = line_separator(source)
    stream = plain.Lines(None if separator is None else separator.encode(), as_bytes=True, encoding=None).read(
        file, split, lambda: None
    )
    while gathered := gather_lines(stream, BATCH_BYTES, BATCH_LINES):
        yield strings_of(*gathered).view(pa.binary())


def read_blocks(source: Format, file: IO[bytes], split: Split, drops_mark: bool = True) -> Iterator[bytes]:
    """A whole file as valid UTF-8, in pieces that end anywhere between characters."""
    file = _as_utf8(file, source.encoding) if source.encoding != "utf-8" else file
    on_replace, mark = _on_replace(source, split), codecs.BOM_UTF8 * drops_mark
    while block := file.read(BATCH_BYTES):
        block += file.readline(BATCH_BYTES)
        while block[-1] >= 0x80 and _ends_in_a_character(block) and (more := file.read(1)):
            block += more
        block, mark = block.removeprefix(mark), b""
        yield block if block.isascii() else decode_text(block, on_replace).encode()


def _ends_in_a_character(block: bytes) -> bool:
    return codecs.utf_8_decode(block[-3:], "ignore", False)[1] < len(block[-3:])


class _Recoded(io.RawIOBase):
    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer) // 4).encode()
        buffer[: len(data)] = data
        return len(data)


def _as_utf8(file: Any, encoding: str) -> IO[bytes]:
    if encoding in ("utf-16", "utf-32") and not file.peek(4).startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")):
        encoding += "-be"  # as Java takes it without a mark
    return io.BufferedReader(_Recoded(io.TextIOWrapper(file, encoding, "replace", newline="")), 1 << 16)


def text_bytes(texts: Any) -> Any:
    """An array's strings, one after another."""
    offsets, data = values.buffers_of(texts)
    return data[offsets[0] : offsets[-1]]


@contextmanager
def line_writer(source: Format, file: IO[bytes], header: str | None = None) -> Iterator[Write]:
    """Writes each batch's first column as lines. A null is an empty line."""
    separator, encoding = line_separator(source) or "\n", source.encoding
    encoder = codecs.getincrementalencoder("utf-16-be" if encoding == "utf-16" else encoding)("replace")
    file.write(codecs.BOM_UTF16_BE * (encoding == "utf-16"))
    if header is not None:
        file.write(encoder.encode(header + separator))

    def write(batch: Any) -> None:
        if batch.num_rows:
            data = text_bytes(pc.binary_join_element_wise(batch.column(0), "", separator, null_handling="replace"))
            file.write(data if encoding == "utf-8" else encoder.encode(str(data, "utf-8")))

    yield write
