"""A partition's records on their way through a stage, readable one by one or a batch at a time."""

cimport cython
from cpython.object cimport PyObject

from pyspk._native cimport capi
from pyspk._native.column cimport BATCH_BYTES, BATCH_ROWS, TUPLE, Column, is_plain, tuple_column

END = object()


@cython.trashcan(True)
cdef class Stream:
    """A columnar stream overrides `produce`, any other `next_record`; each gets the other way for free."""

    cdef Column produce(self):
        """The next batch, which may be empty, or None at the end."""
        cdef Column batch = Column.__new__(Column)
        while batch.size < BATCH_ROWS:
            record = self.next_record()
            if record is END:
                return batch if batch.size else None
            batch.append(<PyObject*>record, capi.references(<PyObject*>record) == 1)
            if _is_full(batch):
                break
        return batch

    cdef object next_record(self):
        while self.current is None or self.position == self.current.size:
            self.current = None
            self.current = self.produce()
            self.position = 0
            if self.current is None:
                return END
        self.position += 1
        return self.current.get(self.position - 1)

    cpdef Column next_batch(self):
        """The next batch that is not empty, or None at the end."""
        cdef Column batch = self.current
        self.current = None
        if batch is not None and self.position < batch.size:
            return batch.slice(self.position, batch.size)
        batch = self.produce()
        while batch is not None and batch.size == 0:
            batch = self.produce()
        return batch

    def batches(self):
        while True:
            try:
                batch = self.next_batch()
            except StopIteration as error:
                raise stopped_early() from error
            if batch is None:
                return
            yield batch

    def count(self):
        cdef Py_ssize_t total = 0
        if self.columnar:
            return sum(map(len, self.batches()))
        while self.next_record() is not END:
            total += 1
        return total

    def __iter__(self):
        return self

    def __next__(self):
        try:
            record = self.next_record()
        except StopIteration as error:
            raise stopped_early() from error
        if record is END:
            raise StopIteration
        return record


def stopped_early():
    """A user's StopIteration would read as the end of the data, and silently drop the rest."""
    return RuntimeError("a function raised StopIteration, which would have cut the partition short")


cdef inline bint _is_full(Column batch) noexcept:
    # Rows may be huge, so look after each of the first few.
    return (batch.size < 16 or batch.size % 16 == 0) and batch.held_bytes() > BATCH_BYTES


@cython.final
cdef class Records(Stream):
    """The items of a Python iterable."""

    cdef object iterator

    def __init__(self, iterable):
        self.iterator = iter(iterable)
        self.original = iterable

    cdef object next_record(self):
        return next(self.iterator, END)


@cython.final
cdef class Batches(Stream):
    """The rows of an iterable of columns."""

    cdef object iterator

    def __init__(self, batches):
        self.iterator = iter(batches)
        self.columnar = True

    cdef Column produce(self):
        return next(self.iterator, None)


@cython.final
cdef class Chain(Stream):
    """One stream after another, each opened when it is reached."""

    cdef object streams
    cdef Stream active

    def __init__(self, streams):
        self.streams = iter(streams)
        self.active = next(self.streams, None)
        self.columnar = self.active is not None and self.active.columnar

    cdef object next_record(self):
        while self.active is not None:
            record = self.active.next_record()
            if record is not END:
                return record
            self.active = next(self.streams, None)
        return END

    cdef Column produce(self):
        while self.active is not None:
            batch = self.active.next_batch()
            if batch is not None:
                return batch
            self.active = next(self.streams, None)
        return None


@cython.final
cdef class Settled(Stream):
    """Batches of records that called functions make, such that reading them ahead cannot show.

    A batch ends at a record that holds an object, which its maker might change for the next one.
    An exception waits until the records before it have been dealt with.
    """

    cdef Stream source
    cdef object error

    def __init__(self, Stream source not None):
        self.source = source
        self.columnar = True

    def rest(self):
        """The records that are not in a batch yet, one by one again."""
        return self.source if self.error is None else self

    cdef Column produce(self):
        cdef Column batch = Column.__new__(Column)
        cdef int visits
        cdef bint plain
        cdef Py_ssize_t odd_before
        if self.error is not None:
            raise self.error
        while batch.size < BATCH_ROWS:
            try:
                record = self.source.next_record()
            except Exception as error:
                self.error = error
                break
            if record is END:
                return batch if batch.size else None
            visits = 256
            plain = is_plain(<PyObject*>record, &visits)
            odd_before = 0 if plain else batch.count_odd()
            batch.append(<PyObject*>record, capi.references(<PyObject*>record) == 1)
            if _is_full(batch) or (not plain and batch.count_odd() != odd_before):
                break
        return batch


cdef class Pairs(Stream):
    """Each record unpacked as `key, value`. Its batches are plain pairs with no odd row at the top."""

    def __init__(self, Stream source not None):
        self.source = source
        self.columnar = source.columnar

    cdef bint next_pair(self, list pair) except -1:
        """Put the next key and value into `pair`, or return False."""
        record = self.source.next_record()
        if record is END:
            return False
        key, value = record
        pair[0], pair[1] = key, value
        return True

    cdef Column produce(self):
        cdef Column batch
        if not self.columnar:
            return _unpacked(self.source, BATCH_ROWS)
        batch = self.source.next_batch()
        if batch is None:
            return None
        if batch.kind == TUPLE and len(batch.children) == 2 and not batch.odd_count:
            return batch if batch.cls is tuple else tuple_column(batch.children, batch.size)
        return _unpacked(Batches([batch]), -1)


cdef Column _unpacked(Stream source, Py_ssize_t limit):
    cdef Column keys = Column.__new__(Column), values = Column.__new__(Column)
    cdef Column batch = tuple_column([keys, values], 0)
    while batch.size != limit:
        record = source.next_record()
        if record is END:
            break
        key, value = record
        record = None
        keys.append(<PyObject*>key, capi.references(<PyObject*>key) == 1)
        values.append(<PyObject*>value, capi.references(<PyObject*>value) == 1)
        batch.size += 1
        if limit > 0 and _is_full(batch):
            break
    batch.capacity = batch.size
    return batch if batch.size else None


def as_stream(iterable):
    return iterable if isinstance(iterable, Stream) else Records(iterable)
