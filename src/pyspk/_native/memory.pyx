"""One slot's memory budget, shared by execution and storage."""

cimport cython

cdef double LARGEST_SHARE = 0.6  # of what other operators leave, so that the next one finds room too
cdef double SMALLEST_SHARE = 1.0 / 16  # of the pool, granted whatever the others hold, so that each makes progress


cdef class MemoryPool:
    """Execution may evict cached blocks down to a protected share. Storage never evicts execution."""

    cdef readonly Py_ssize_t size
    cdef readonly Py_ssize_t execution  # bytes reserved by the running task
    cdef Py_ssize_t protected
    cdef public object storage  # has `used`, and `shrink_to(size)`

    def __init__(self, Py_ssize_t size, double storage_fraction):
        self.size = size
        self.protected = <Py_ssize_t>(size * storage_fraction)

    def reserve(self):
        return Reservation(self)

    cdef bint grant(self, Py_ssize_t held, Py_ssize_t wanted) except -1:
        cdef Py_ssize_t others = self.execution - held
        if wanted > held:
            if wanted > SMALLEST_SHARE * self.size and not self._has_room(others, wanted):
                self.storage.refresh()
                if not self._has_room(others, wanted):
                    return False
            if self.storage.used > self.size - others - wanted:
                self.storage.shrink_to(max(self.size - others - wanted, self.protected))
        self.execution = others + wanted
        return True

    cdef bint _has_room(self, Py_ssize_t others, Py_ssize_t wanted) except -1:
        return wanted <= LARGEST_SHARE * (self.size - others - min(<Py_ssize_t>self.storage.used, self.protected))


@cython.final
cdef class Reservation:
    """The memory that one operator holds. It is given back when the operator goes."""

    cdef MemoryPool pool
    cdef readonly Py_ssize_t size

    def __init__(self, MemoryPool pool not None):
        self.pool = pool

    def resize(self, Py_ssize_t size):
        """Ask to hold this much. False means that the operator has to spill."""
        if not self.pool.grant(self.size, size):
            return False
        self.size = size
        return True

    def __del__(self):
        self.pool.execution -= self.size
