"""What groupByKey and cogroup hand to users."""

from types import GenericAlias


cdef class ResultIterable:
    """One key's values: they have a length, and can be read any number of times."""

    def __cinit__(self):
        self.values = ()

    def __init__(self, data):
        self.values = data

    def __iter__(self):
        return iter(self.values)

    def __len__(self):
        return len(self.values)

    def __reduce__(self):
        return ResultIterable, (self.data,)

    def __setstate__(self, state):
        """For PySpark's pickles."""
        self.values = state["data"]

    @classmethod
    def __class_getitem__(cls, item):
        return GenericAlias(cls, item)

    @property
    def data(self):
        if type(self.values) is not list:
            self.values = list(self.values)
        return self.values

    @property
    def index(self):
        return 0

    @property
    def maxindex(self):
        return len(self.values)
