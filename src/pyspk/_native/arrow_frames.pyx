"""The payload of a frame whose records are a query's Arrow batches: an IPC stream for each, which is read in place."""

import sys

from cpython.bytearray cimport PyByteArray_FromStringAndSize

from pyspk._native.column cimport OBJECT, Column


def holds_query_batches(Column records not None):
    """A query names its columns by position. A user's own batch may hold types that only a pickle keeps."""
    cdef Py_ssize_t row
    batch_class = getattr(sys.modules.get("pyarrow"), "RecordBatch", None)
    if records.kind != OBJECT or records.size == 0:
        return False
    for row in range(records.size):
        batch = records.get(row)
        if type(batch) is not batch_class or not batch.num_columns or batch.schema.field(0).name != "p0":
            return False
    return True


def encode_query_batches(Column records not None, Py_ssize_t headroom, bint compress):
    """After `headroom` bytes that are the caller's to fill."""
    import pyarrow as pa

    batches = records.tolist()
    if compress:
        sink = pa.BufferOutputStream()
        _write(sink, batches, pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False))
        return bytearray(headroom) + sink.getvalue()
    counter = pa.MockOutputStream()
    _write(counter, batches, None)
    payload = PyByteArray_FromStringAndSize(NULL, headroom + counter.size())
    _write(pa.FixedSizeBufferWriter(pa.py_buffer(memoryview(payload)[headroom:])), batches, None)
    return payload


cdef int _write(sink, list batches, options) except -1:
    import pyarrow as pa

    for batch in batches:
        with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
            writer.write_batch(batch)
    return 0


def decode_query_batches(payload):
    import pyarrow as pa

    source, batches = pa.BufferReader(pa.py_buffer(payload)), []
    options = pa.ipc.IpcReadOptions(use_threads=False)
    while source.tell() < len(payload):
        batches += pa.ipc.open_stream(source, options=options)
    return Column(batches)
