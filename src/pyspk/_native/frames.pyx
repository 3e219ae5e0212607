"""Frames: checksummed, optionally compressed batches, one after another in a file or in bytes.

    frame = uint64(XXH3 of the rest)  uint64(stored size)  uint64(size before LZ4, 0, or ARROW)  payload

Frames live no longer than their application, so the layout carries no version.
"""

import mmap
import os
from contextlib import suppress
from struct import Struct

from lz4 import block as lz4
from xxhash import xxh3_64, xxh3_64_intdigest

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.object cimport PyObject

from pyspk._native cimport capi
from pyspk._native.column cimport BATCH_BYTES, BATCH_ROWS, Column
from pyspk._native.serializer cimport decode, encode

from pyspk._native.arrow_frames import decode_query_batches, encode_query_batches, holds_query_batches
from pyspk.errors import CorruptDataError

cdef enum:
    HEADER_BYTES = 24
    MIN_COMPRESSED = 4096
    MAX_COMPRESSED = 1 << 30  # LZ4's block format ends just under 2 GB
    FRAMES_BETWEEN_TRIALS = 31  # left uncompressed after a frame that did not pay

cdef object HEADER = Struct("<QQQ")
cdef object WORD = Struct("<Q")
cdef object ARROW = 2**64 - 1  # marks a payload of `arrow_frames`


cdef class Framer:
    """Turns batches into frames, compressing for as long as that saves a third.

    To compress a query's batches takes longer than the query, so that is done only for those that cross a network.
    """

    cdef bint compressing
    cdef bint crosses_network
    cdef int skips

    def __init__(self, bint compress=False, bint crosses_network=False):
        self.compressing, self.crosses_network = compress, crosses_network

    cpdef bytearray frame(self, Column batch):
        if holds_query_batches(batch):
            return _sealed(encode_query_batches(batch, HEADER_BYTES, self.compressing and self.crosses_network), ARROW)
        cdef bytearray frame = encode(batch, HEADER_BYTES)
        cdef Py_ssize_t size = len(frame) - HEADER_BYTES, size_before = 0
        if self.skips:
            self.skips -= 1
        elif self.compressing and MIN_COMPRESSED <= size <= MAX_COMPRESSED:
            packed = lz4.compress(memoryview(frame)[HEADER_BYTES:], mode="fast", acceleration=4, store_size=False)
            if 3 * len(packed) <= 2 * size:
                frame[HEADER_BYTES:] = packed
                size_before = size
            else:
                self.skips = FRAMES_BETWEEN_TRIALS
        return _sealed(frame, size_before)


cdef bytearray _sealed(bytearray frame, object size_before):
    HEADER.pack_into(frame, 0, 0, len(frame) - HEADER_BYTES, size_before)
    WORD.pack_into(frame, 0, xxh3_64_intdigest(memoryview(frame)[8:]))
    return frame


cdef Column _unframe(object frame):
    checksum, _, size_before = HEADER.unpack_from(frame)
    if xxh3_64_intdigest(memoryview(frame)[8:]) != checksum:
        raise CorruptDataError("a frame's checksum does not match")
    if size_before == ARROW:
        return decode_query_batches(memoryview(frame)[HEADER_BYTES:])
    if not size_before:
        return decode(frame, HEADER_BYTES)
    if size_before > min(MAX_COMPRESSED, 256 * len(frame)):
        raise CorruptDataError("a frame claims more than LZ4 can hold")
    try:
        payload = lz4.decompress(memoryview(frame)[HEADER_BYTES:], uncompressed_size=size_before)
    except lz4.LZ4BlockError as error:
        raise CorruptDataError("a frame does not decompress") from error
    return decode(payload, 0)


cdef object _frame_size(object header, object available):
    if len(header) < HEADER_BYTES or (size := HEADER_BYTES + HEADER.unpack_from(header)[1]) > available:
        raise CorruptDataError("a frame is cut short")
    return size


def batches_in(bytes data not None):
    """Yield the batch of each frame in `data`."""
    view = memoryview(data)
    while len(view):
        size = _frame_size(view[:HEADER_BYTES], len(view))
        yield _unframe(view[:size])
        view = view[size:]


def read_batches(int descriptor, start, stop):
    """Yield the batch of each frame between two offsets of an open file."""
    while start < stop:
        size = _frame_size(os.pread(descriptor, HEADER_BYTES, start), stop - start)
        yield _unframe(read_exactly(descriptor, start, size))
        start += size


def map_batches(int descriptor, size):
    """For a whole file in memory. A query's batches are not copied or checked, so unused columns are never touched."""
    cdef Py_ssize_t start = 0
    mapped = None
    while start < size:
        header = os.pread(descriptor, HEADER_BYTES, start)
        stop = start + _frame_size(header, size - start)
        if HEADER.unpack_from(header)[2] != ARROW:
            yield _unframe(read_exactly(descriptor, start, stop - start))
        elif os.fstat(descriptor).st_size < size:
            raise CorruptDataError("the file is cut short")
        else:
            mapped = mapped or memoryview(mmap.mmap(descriptor, size, prot=mmap.PROT_READ))
            yield decode_query_batches(mapped[start + HEADER_BYTES:stop])
        start = stop


def batches_from(file, size):
    """Yield the batch of each frame in the next `size` bytes of a buffered file."""
    while size:
        header = file.read(HEADER_BYTES)
        frame_size = _frame_size(header, size)
        yield _unframe(header + file.read(frame_size - HEADER_BYTES))
        size -= frame_size


cpdef bytearray read_exactly(int descriptor, object offset, Py_ssize_t size):
    cdef bytearray data = PyByteArray_FromStringAndSize(NULL, size)
    cdef Py_ssize_t done = 0, count
    while done < size:
        count = os.preadv(descriptor, [memoryview(data)[done:]], offset + done)
        if count == 0:
            raise CorruptDataError("the file is cut short")
        done += count
    return data


def dumps(records, Py_ssize_t start=0, stop=None):
    """Frames that hold `records[start:stop]` as they are now."""
    cdef list items = records if type(records) is list else list(records)
    cdef Py_ssize_t end = len(items) if stop is None else stop
    cdef Framer framer = Framer()
    cdef Column batch
    cdef PyObject* record
    frames = []
    while start < min(end, len(items)):
        batch = Column.__new__(Column)
        while start < min(end, len(items)) and batch.size < BATCH_ROWS:
            record = capi.list_item(<PyObject*>items, start)
            batch.append(record, capi.references(record) == 1)
            start += 1
            if batch.size % 16 == 0 and batch.held_bytes() > BATCH_BYTES:
                break
        frames.append(framer.frame(batch))
    return b"".join(frames)


def loads(bytes data not None):
    records = []
    for batch in batches_in(data):
        records += batch.tolist()
    return records


cdef class FrameFile:
    """A private file that frames are appended to. Its errors name it."""

    cdef readonly str path
    cdef readonly Py_ssize_t size  # of what was written whole
    cdef Framer framer
    cdef object digest
    cdef object file

    def __init__(self, str path not None, bint compress=False, bint crosses_network=False):
        self.path = path
        self.framer = Framer(compress, crosses_network)
        self.digest = xxh3_64()
        self.file = open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "r+b", buffering=0)

    @property
    def checksum(self):
        """A digest of the checksums of the batches written."""
        return self.digest.intdigest()

    def write(self, Column batch not None):
        for piece in batch.pieces():
            frame = self.framer.frame(piece)
            self.digest.update(frame[:8])
            self.write_bytes(frame)

    def write_bytes(self, data):
        cdef Py_ssize_t done = 0
        try:
            while done < len(data):
                done += os.pwrite(self.file.fileno(), memoryview(data)[done:], self.size + done)
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.path) from None
        self.size += done

    def copy_from(self, FrameFile source not None):
        cdef Py_ssize_t start
        for start in range(0, source.size, BATCH_BYTES):
            self.write_bytes(read_exactly(source.file.fileno(), start, min(BATCH_BYTES, source.size - start)))

    def read(self, start, stop):
        """Yield the batches between two offsets."""
        yield from read_batches(self.file.fileno(), start, stop)

    def close(self):
        self.file.close()

    def discard(self):
        self.file.close()
        with suppress(FileNotFoundError):
            os.unlink(self.path)
