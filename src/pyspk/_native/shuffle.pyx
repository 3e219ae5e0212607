"""A map task's output: one file that holds runs of frames ordered by partition, and then their index.

    file   = run...  entry for each partition  trailer
    entry  = (uint64(start) uint64(stop)) for each run,  uint64(XXH3 of those, seeded with the partition)
    trailer = uint64(runs) uint64(partitions)

A run is written as soon as its rows are gathered and is never moved again, so a task needs
one descriptor and little memory however much it writes.
"""

import os
from array import array
from struct import Struct

from xxhash import xxh3_64_intdigest

from pyspk._native.column cimport BATCH_BYTES, INT, Column, ints, new_column

from pyspk._native.frames import FrameFile, read_batches, read_exactly
from pyspk._native.group import order_by_bucket
from pyspk.errors import CorruptDataError

cdef enum:
    BYTES_PER_PARTITION = 1 << 18  # gathered for a run, so that its frames are worth their overhead
    MAX_RUN_BYTES = 1 << 26

cdef object TRAILER = Struct("<QQ")


cdef class ShuffleWriter:
    cdef readonly object file
    cdef Py_ssize_t partitions
    cdef object memory
    cdef Column records
    cdef Column targets
    cdef list run_offsets  # for each run, where each partition starts and the last ends

    def __init__(self, str path not None, Py_ssize_t partitions, bint compress, memory, bint crosses_network=False):
        self.file = FrameFile(path, compress, crosses_network)
        self.partitions = partitions
        self.memory = memory
        self.run_offsets = []
        self._start_run()

    def write(self, Column targets not None, Column records not None):
        """Add records, each for the partition in the same row of `targets`."""
        if targets.size != records.size:
            raise ValueError("each record needs a partition")
        self.targets.append_rows(targets, NULL, targets.size, False)
        self.records.append_rows(records, NULL, records.size, False)
        cdef Py_ssize_t size = self.records.held_bytes() + 16 * self.records.size
        if size > min(max(self.partitions * BYTES_PER_PARTITION, BATCH_BYTES), MAX_RUN_BYTES):
            self._write_run()
        elif not self.memory.resize(size):
            self._write_run()

    def finish(self):
        """Write what is left and the index, and close the file."""
        cdef Py_ssize_t partition
        if self.records.size:
            self._write_run()
        index = array("Q")
        for partition in range(self.partitions):
            entry = array("Q")
            for offsets in self.run_offsets:
                entry += offsets[partition:partition + 2]
            index += entry
            index.append(xxh3_64_intdigest(entry, partition))
        self.file.write_bytes(index.tobytes() + TRAILER.pack(len(self.run_offsets), self.partitions))
        self.file.close()
        self.memory.resize(0)

    cdef int _start_run(self) except -1:
        self.records = Column.__new__(Column)
        self.targets = new_column(INT, 0)
        return 0

    cdef int _write_run(self) except -1:
        cdef Column order, bounds
        cdef Py_ssize_t partition, start, count
        order, bounds = order_by_bucket(self.targets, self.partitions)
        offsets = array("Q", [self.file.size])
        for partition in range(self.partitions):
            start = ints(bounds)[partition]
            count = ints(bounds)[partition + 1] - start
            if count:
                self.file.write(self.records.gather(ints(order) + start, count))
            offsets.append(self.file.size)
        self.run_offsets.append(offsets)
        return self._start_run()


def partition_ranges(int descriptor, size, partition):
    """Where one partition's frames lie in a map output that was `size` bytes long when it was written."""
    runs, partitions = TRAILER.unpack(read_exactly(descriptor, size - TRAILER.size, TRAILER.size))
    entry_size = 16 * runs + 8
    index_start = size - TRAILER.size - partitions * entry_size
    if index_start < 0 or partition >= partitions:
        raise CorruptDataError("a shuffle file's trailer is damaged")
    entry = array("Q", read_exactly(descriptor, index_start + partition * entry_size, entry_size))
    if entry.pop() != xxh3_64_intdigest(entry, partition):
        raise CorruptDataError("a shuffle file's index is damaged")
    return [(start, min(stop, index_start)) for start, stop in zip(entry[::2], entry[1::2])]


def read_partition(str path not None, size, partition, list sizes_read=None):
    descriptor = os.open(path, os.O_RDONLY)
    try:
        for start, stop in partition_ranges(descriptor, size, partition):
            if sizes_read is not None:
                sizes_read.append(stop - start)
            yield from read_batches(descriptor, start, stop)
    finally:
        os.close(descriptor)
