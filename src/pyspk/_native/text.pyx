"""Reads and writes lines as Hadoop's text formats do."""

import codecs

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memchr, memcmp, memcpy

from pyspk._native cimport capi
from pyspk._native.bits cimport all_ascii, copy_bytes
from pyspk._native.column cimport (
    BATCH_ROWS, BYTES, INT, STR, Column, Text, ints, is_odd, new_column, texts, tuple_column,
)
from pyspk._native.stream cimport Stream

cdef enum:
    CHUNK_BYTES = 1 << 18
    MAX_LINE_BYTES = 0x7fffffff  # Hadoop's limit too


def _replace_as_java_does(error):
    """Java's decoder takes an encoded surrogate as one fault, where Python's finds one in each byte."""
    data, start, end = error.object, error.start, error.end
    if data[start] == 0xed and b"\xa0" <= data[start + 1:start + 2] <= b"\xbf":
        end = start + (3 if b"\x80" <= data[start + 2:start + 3] <= b"\xbf" else 2)
    return "\ufffd", end


codecs.register_error("pyspk.replace", _replace_as_java_does)


def decode_text(data, on_replace, encoding="utf-8"):
    """Bad bytes become U+FFFD, and `on_replace` is told."""
    try:
        return str(data, encoding)
    except UnicodeDecodeError:
        on_replace()
        return str(data, encoding, "pyspk.replace")


@cython.final
cdef class LineReader(Stream):
    """The lines of a split: those that start after `start` and no later than `stop`, and a file's first.

    `file` is at `position`, which is no later than `start`. Lines end at LF, CR or CRLF, or else at `delimiter`.
    """

    cdef object file
    cdef object on_replace
    cdef bytes delimiter
    cdef str encoding
    cdef bint is_utf8
    cdef bint as_bytes
    cdef bint with_offsets
    cdef int64_t start
    cdef int64_t stop
    cdef bytearray chunk  # the lines handed out point into it, so it is replaced, never reused
    cdef int64_t chunk_offset  # in the file
    cdef Py_ssize_t at  # where the next line starts in the chunk
    cdef Py_ssize_t end
    cdef bint at_end_of_file
    cdef bint chunk_is_ascii
    cdef bint chunk_has_cr

    def __init__(
        self, file, position, start, stop, on_replace, delimiter=None, as_bytes=False, with_offsets=False,
        encoding="utf-8",
    ):
        self.encoding, self.is_utf8 = encoding, encoding == "utf-8"
        self.file, self.on_replace, self.delimiter = file, on_replace, delimiter or None
        self.as_bytes, self.with_offsets = as_bytes, with_offsets
        self.chunk, self.chunk_offset, self.stop = bytearray(), position, stop
        self.start = start or -1
        self.columnar = True

    cdef Column produce(self):
        cdef Column lines = new_column(BYTES if self.as_bytes else STR, BATCH_ROWS)
        cdef Column offsets = new_column(INT, BATCH_ROWS)
        cdef Py_ssize_t start, size, count = 0
        while count < BATCH_ROWS and self.chunk_offset + self.at <= self.stop:
            start = self.at
            size = self._next_line()
            if size < 0:
                if count or self.at_end_of_file:
                    break
                self._read_chunk()
            elif self.chunk_offset + start > self.start:
                ints(offsets)[count] = self.chunk_offset + start
                if self.chunk_offset + start == 0 and size >= 3 and self.chunk.startswith(codecs.BOM_UTF8):
                    start, size = start + 3, size - 3
                    if self.at == 3:  # a file that holds the mark alone has no line
                        continue
                self._set_line(lines, count, PyByteArray_AS_STRING(self.chunk) + start, size)
                count += 1
        if count == 0:
            return None
        lines.size = offsets.size = count
        lines.owners.append(self.chunk)
        return tuple_column([offsets, lines], count) if self.with_offsets else lines

    cdef inline int _set_line(self, Column lines, Py_ssize_t row, const char* data, Py_ssize_t size) except -1:
        cdef bint ascii = self.chunk_is_ascii or all_ascii(data, size)
        if not ascii and self.encoding is not None and not (self.is_utf8 and _is_utf8(data, size)):
            recoded = decode_text(data[:size], self.on_replace, self.encoding).encode()
            lines.owners.append(recoded)
            data, size = <bytes>recoded, len(recoded)
        texts(lines)[row] = Text(data, size, ascii)
        return 0

    cdef inline Py_ssize_t _next_line(self) noexcept:
        """Move past a line and return its length, or -1 if the chunk holds no whole line."""
        cdef const char* start = PyByteArray_AS_STRING(self.chunk) + self.at
        cdef Py_ssize_t left = self.end - self.at, size, ending = 1
        cdef const char* found
        if self.delimiter is not None:
            found, ending = _find(start, left, self.delimiter), len(self.delimiter)
        elif not self.chunk_has_cr:
            found = <const char*>memchr(start, b"\n", left)
        else:
            size = 0
            while size < left and start[size] != b"\n" and start[size] != b"\r":
                size += 1
            found = start + size if size < left else NULL
            if found != NULL and found[0] == b"\r":
                if size + 1 == left and not self.at_end_of_file:
                    return -1
                ending += size + 1 < left and found[1] == b"\n"
        if found == NULL:
            if not self.at_end_of_file or left == 0:
                return -1
            found, ending = start + left, 0
        self.at += found - start + ending
        return found - start

    cdef int _read_chunk(self) except -1:
        cdef Py_ssize_t kept = self.end - self.at, count
        cdef Py_ssize_t wanted = max(kept, min(CHUNK_BYTES - 4096, self.stop - self.chunk_offset - self.end) + 4096)
        if kept >= MAX_LINE_BYTES:
            raise ValueError("a line is longer than 2 GiB")
        wanted = min(max(wanted, 4096), MAX_LINE_BYTES - kept)
        cdef bytearray chunk = PyByteArray_FromStringAndSize(NULL, kept + wanted)
        cdef char* data = PyByteArray_AS_STRING(chunk)
        memcpy(data, PyByteArray_AS_STRING(self.chunk) + self.at, kept)
        self.chunk_offset += self.at
        self.chunk, self.at, self.end = chunk, 0, kept
        while self.end < len(chunk) and not self.at_end_of_file:
            count = self.file.readinto(memoryview(chunk)[self.end:])
            self.at_end_of_file = count == 0
            self.end += count
        self.chunk_is_ascii = all_ascii(data, self.end)
        self.chunk_has_cr = memchr(data, b"\r", self.end) != NULL
        return 0


cdef bint _is_utf8(const char* text, Py_ssize_t size) noexcept:
    """Overlong forms, surrogates and what lies past U+10FFFF are not."""
    cdef const unsigned char* at = <const unsigned char*>text
    cdef const unsigned char* end = at + size
    cdef int lead, more, place
    while at < end:
        if end - at >= 8 and all_ascii(<const char*>at, 8):
            at += 8
            continue
        lead = at[0]
        more = 0 if lead < 0x80 else 1 if lead < 0xe0 else 2 if lead < 0xf0 else 3
        if more and (not 0xc2 <= lead <= 0xf4 or end - at <= more):
            return False
        for place in range(1, more + 1):
            if at[place] & 0xc0 != 0x80:
                return False
        if more > 1 and not (
            (0xa0 if lead == 0xe0 else 0x90 if lead == 0xf0 else 0x80)
            <= at[1] <= (0x9f if lead == 0xed else 0x8f if lead == 0xf4 else 0xbf)
        ):
            return False
        at += 1 + more
    return True


def gather_lines(LineReader reader not None, Py_ssize_t enough_bytes, Py_ssize_t enough_lines):
    """The next lines as `(count, offsets, data)`, which is Arrow's form of strings, or None at the end."""
    cdef list batches = []
    cdef Column lines
    cdef Py_ssize_t row, count = 0, total = 0
    while total < enough_bytes and count < enough_lines and (lines := reader.produce()) is not None:
        batches.append(lines)
        count += lines.size
        for row in range(lines.size):
            total += texts(lines)[row].size
    if total >= MAX_LINE_BYTES:
        raise ValueError("a line is longer than 2 GiB")
    cdef bytes offsets = PyBytes_FromStringAndSize(NULL, 4 * (count + 1)), data = PyBytes_FromStringAndSize(NULL, total)
    cdef int32_t* ends = <int32_t*>capi.bytes_data(<PyObject*>offsets)
    cdef char* out = capi.bytes_data(<PyObject*>data)
    ends[0] = 0
    for lines in batches:
        for row in range(lines.size):
            memcpy(out + ends[0], texts(lines)[row].data, texts(lines)[row].size)
            ends[1] = ends[0] + texts(lines)[row].size
            ends += 1
    return (count, offsets, data) if count else None


cdef const char* _find(const char* data, Py_ssize_t size, bytes needle) noexcept:
    cdef const char* pattern = needle
    cdef const char* last = data + size - len(needle)
    while data <= last:
        data = <const char*>memchr(data, pattern[0], last - data + 1)
        if data == NULL or memcmp(data, pattern, len(needle)) == 0:
            return data
        data += 1
    return NULL


def encode_lines(Column batch not None):
    """Each record as a line of UTF-8: text and bytes as they are, anything else as its `str`."""
    cdef Column lines = new_column(BYTES, batch.size)
    cdef Py_ssize_t row, total = 0
    cdef Text* text
    for row in range(batch.size):
        if batch.kind == STR and not is_odd(batch, row) and texts(batch)[row].ascii:
            texts(lines)[row] = texts(batch)[row]
        else:
            record = batch.get(row)
            if isinstance(record, bytes):
                record = str(record, "utf-8", "pyspk.replace")
            encoded = (record if isinstance(record, str) else str(record)).encode("utf-8")
            lines.owners.append(encoded)
            texts(lines)[row] = Text(<bytes?>encoded, len(encoded), False)
        total += texts(lines)[row].size + 1
    result = PyBytes_FromStringAndSize(NULL, total)
    cdef char* out = capi.bytes_data(<PyObject*>result)
    for row in range(batch.size):
        text = texts(lines) + row
        copy_bytes(out, text.data, text.size)
        out[text.size] = b"\n"
        out += text.size + 1
    return result
