"""The block store: cached partitions as immutable files, charged to the byte to the slot that wrote them.

The folder is the ledger. A block's name starts with its slot, and its modification time is its last
use by any executor, so the charges outlive an executor and follow what the driver removes.
"""

import errno
import os
import shutil
from contextlib import suppress

from pyspk._native.frames import FrameFile, Framer, batches_in, map_batches, read_batches

cdef str KEEP_ON_DISK = ".keep"  # the ending of a block that eviction moves to disk


cdef class BlockStore:
    cdef readonly Py_ssize_t used  # never less than the slot's blocks in memory; `refresh` makes it exact
    cdef readonly str memory_folder
    cdef readonly str disk_folder
    cdef readonly list evicted  # the names dropped since the owner last cleared this
    cdef str prefix
    cdef object pool
    cdef bint compress

    def __init__(self, memory_folder, disk_folder, int slot, pool, bint compress=False):
        self.memory_folder, self.disk_folder = memory_folder, disk_folder
        self.prefix = f"slot{slot}-"
        self.evicted = []
        self.compress = compress
        self.pool = pool
        pool.storage = self
        self.refresh()

    def refresh(self):
        self._blocks_by_age()

    def shrink_to(self, Py_ssize_t size, str spared=None):
        """Evict the least recently used blocks, other than those of the RDD `spared`. Return whether that did it."""
        if self.used <= size:
            return True
        blocks = [block for block in self._blocks_by_age() if spared is None or not block[1].startswith(spared)]
        if self.used - sum([block[2] for block in blocks]) > size and spared is not None:
            return False
        for _, name, block_size in blocks:
            if self.used <= size:
                break
            with suppress(FileNotFoundError):
                self._evict(name)
            self.used -= block_size
        return self.used <= size

    def writer(self, rdd, label, bint use_memory, bint use_disk):
        ending = KEEP_ON_DISK if use_disk else ""
        return BlockWriter(self, f"{self.prefix}rdd{rdd}-", f"{label}{ending}", use_memory, use_disk)

    def read(self, str name not None, size):
        """Open a block now, so that eviction cannot take it away, and return an iterator of its batches."""
        try:
            file = open(os.path.join(self.memory_folder, name), "rb", buffering=0)
            os.utime(file.fileno())
        except FileNotFoundError:
            file = open(os.path.join(self.disk_folder, name), "rb", buffering=0)
            return _closing(file, read_batches(file.fileno(), 0, size))
        return _closing(file, map_batches(file.fileno(), size))

    cdef list _blocks_by_age(self):
        blocks = []
        for entry in os.scandir(self.memory_folder):
            if entry.name.startswith(self.prefix):
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    blocks.append((status.st_mtime_ns, entry.name, status.st_size))
        self.used = sum([block[2] for block in blocks])
        return sorted(blocks)

    cdef int _evict(self, str name) except -1:
        path = os.path.join(self.memory_folder, name)
        if name.endswith(KEEP_ON_DISK):
            shutil.copyfile(path, os.path.join(self.disk_folder, name))
        else:
            self.evicted.append(name)
        os.unlink(path)
        return 0


def _closing(file, batches):
    with file:
        yield from batches


cdef class BlockWriter:
    """Writes one block to memory while there is room, and from then on to disk if its level allows."""

    cdef readonly str name
    cdef readonly bint in_memory
    cdef BlockStore store
    cdef str rdd_prefix
    cdef bint use_disk
    cdef object framer
    cdef object file
    cdef object refused  # the frame that did not fit

    def __init__(self, BlockStore store not None, rdd_prefix, label, bint use_memory, bint use_disk):
        self.store, self.rdd_prefix, self.in_memory, self.use_disk = store, rdd_prefix, use_memory, use_disk
        self.name = rdd_prefix + label
        self.framer = Framer(store.compress)
        self.file = FrameFile(os.path.join(store.memory_folder if use_memory else store.disk_folder, self.name))

    @property
    def size(self):
        return self.file.size

    def write(self, batch):
        """Add a batch. False means that the block cannot be kept: read it back with `abandon`."""
        frame = self.framer.frame(batch)
        if self.in_memory:
            if self._write_to_memory(frame):
                return True
            if not self.use_disk:
                self.refused = frame
                return False
            self._move_to_disk()
        self.file.write_bytes(frame)
        return True

    def finish(self):
        self.file.close()

    def abandon(self):
        """Give the block up, and yield every batch that was handed to it."""
        try:
            yield from self.file.read(0, self.file.size)
        finally:
            self.discard()
        yield from batches_in(bytes(self.refused))

    def discard(self):
        self.file.discard()
        self.store.refresh()

    cdef bint _write_to_memory(self, frame) except -1:
        cdef BlockStore store = self.store
        # Evicting the RDD's own blocks would only make each pass over it evict what the next needs.
        if not store.shrink_to(store.pool.size - store.pool.execution - len(frame), self.rdd_prefix):
            return False
        try:
            self.file.write_bytes(frame)
        except OSError as error:
            if error.errno != errno.ENOSPC:  # shared memory is the machine's, and others may fill it
                raise
            return False
        store.used += len(frame)
        return True

    cdef int _move_to_disk(self) except -1:
        in_memory = self.file
        self.file = FrameFile(os.path.join(self.store.disk_folder, self.name))
        self.in_memory = False
        try:
            self.file.copy_from(in_memory)
        finally:
            in_memory.discard()
            self.store.refresh()
        return 0
