"""Which user classes may be taken apart into columns and put together again unchanged."""

from weakref import WeakKeyDictionary

cdef tuple TUPLE_BEHAVIOUR = (
    "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__hash__", "__getitem__", "__iter__", "__len__",
    "__contains__", "__add__", "__mul__", "__getattribute__", "__reduce__", "__reduce_ex__", "__getstate__",
)
cdef tuple PICKLE_HOOKS = ("__new__", "__reduce__", "__reduce_ex__", "__getstate__", "__getattribute__")

cdef object named_tuples = WeakKeyDictionary()
cdef frozenset registered = frozenset()


def register_classes(names):
    """Set the dataclasses that travel as columns, by `module.Name` or bare name."""
    global registered
    registered = frozenset(names)


def is_named_tuple(cls):
    """Whether instances are tuples in everything but their field names."""
    if not issubclass(cls, tuple):
        return False
    if cls not in named_tuples:
        named_tuples[cls] = (
            "_fields" in vars(cls)
            and vars(cls).get("__slots__") == ()
            and not hasattr(cls, "__bool__")
            and all([getattr(cls, name) is getattr(tuple, name) for name in TUPLE_BEHAVIOUR])
        )
    return named_tuples[cls]


def record_fields(cls):
    """The field names of a registered dataclass whose whole state is its `__dict__`, else None."""
    if not registered or not hasattr(cls, "__dataclass_fields__"):
        return None
    if registered.isdisjoint((cls.__qualname__, f"{cls.__module__}.{cls.__qualname__}")):
        return None
    if any(["__slots__" in vars(base) for base in cls.__mro__]) or hasattr(cls, "__setstate__"):
        return None
    if any([getattr(cls, name) is not getattr(object, name) for name in PICKLE_HOOKS]):
        return None
    return tuple(cls.__dataclass_fields__)
