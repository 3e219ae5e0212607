"""The state of one compiled function over one batch: which rows are still going, and which need Python.

A kernel computes the rows that it finds ordinary and defers the rest. A deferred row gets Python's own
operation. If that raises, or could run a user's code, the row *fails*: the real function is called on it.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy, memset

from pyspk._native cimport capi
from pyspk._native.column cimport (
    BOOL, BYTES, FLOAT, INT, LIST, NONE, OBJECT, RECORD, STR, TUPLE, Column, Kind, Run, floats, ints, is_odd, is_plain,
    items_of_runs, list_column, new_column, runs, slot_width, texts, tuple_column,
)
from pyspk._native.grouped cimport ResultIterable
from pyspk._native.records cimport is_row_class

from pyspk._native.classes import is_named_tuple

cdef enum:
    INERT_VISITS = 1 << 16


cdef set SELF_CONTAINED = set()


def add_self_contained(*classes):
    """Immutable classes of the standard library, whose methods run no code of a user's."""
    SELF_CONTAINED.update(classes)


def is_self_contained(value):
    cdef int visits = INERT_VISITS
    return type(value) in SELF_CONTAINED and _is_inert(value, &visits)


class TooLarge(Exception):
    """An intermediate column would take too much memory."""


cdef Column ints_with_room(Py_ssize_t room):
    cdef Column column = new_column(INT, room)
    column.size = 0
    return column


cdef int require_room(Py_ssize_t items) except -1:
    if items > MAX_ITEMS:
        raise TooLarge
    return 0


@cython.final
cdef class EvalState:
    def __cinit__(self, Py_ssize_t size):
        self.size = size
        self.todo = <uint8_t*>PyMem_Calloc(2 * size + 1, 1)
        if self.todo == NULL:
            raise MemoryError
        self.failed = self.todo + size

    def __dealloc__(self):
        PyMem_Free(self.todo)

    # For kernels

    cdef Column blank(self, Kind kind):
        cdef Column column = new_column(kind, self.size)
        if slot_width(kind) and self.size:
            memset(column.slots, 0, self.size * slot_width(kind))
        return column

    cdef char* text(self, Column column, Py_ssize_t size) except NULL:
        if size > column.arena_left and column.arena_bytes + size > MAX_TEXT_BYTES:
            raise TooLarge
        return column.allocate_text(size)

    cdef Py_ssize_t begin(self, Column guard) noexcept:
        """Mark the rows that an operation applies to, and count them."""
        cdef Py_ssize_t row, count = 0, size = self.size
        cdef uint8_t* todo = self.todo
        cdef const uint8_t* failed = self.failed
        self.has_slow = False
        if guard is None and not self.failures:
            memset(todo, FAST, size)
            return size
        if guard is None:
            for row in range(size):
                todo[row] = failed[row] ^ 1
            return size - self.failures
        cdef const int64_t* active = ints(guard)
        for row in range(size):
            todo[row] = active[row] & (failed[row] ^ 1)
            count += todo[row]
        return count

    cdef void defer_odd_items(self, Column lists) noexcept:
        cdef Column items = lists.children[0]
        cdef Py_ssize_t row, i
        for row in range(self.size if items.odd_count else 0):
            if self.todo[row] == FAST:
                for i in range(runs(lists)[row].size):
                    if is_odd(items, runs(lists)[row].start + i):
                        defer(self, row)
                        break

    cdef void fail_row(self, Py_ssize_t row) noexcept:
        self.failures += not self.failed[row]
        self.failed[row] = True
        self.todo[row] = SKIP

    cdef Column guard_of_fast(self):
        cdef Column guard = new_column(BOOL, self.size)
        cdef Py_ssize_t row
        for row in range(self.size):
            ints(guard)[row] = self.todo[row] == FAST
        return guard

    cdef bytes save_marks(self):
        """For a kernel that calls one of the operations below, which set the marks anew."""
        return self.todo[:self.size]

    cdef void restore_marks(self, bytes marks) noexcept:
        memcpy(self.todo, <const char*>marks, self.size)
        self.has_slow = memchr(self.todo, SLOW, self.size) != NULL

    # Operations. A guard is a column of bools that says which rows take this branch, or None for all.

    def apply(self, Column guard, kernel, function, list arguments not None):
        """`function(*arguments)` for each row, by `kernel` where there is one that takes these columns."""
        cdef Column argument, result = None
        cdef Py_ssize_t row
        if not self.begin(guard):
            return new_column(NONE, self.size)
        for argument in arguments:
            if argument.odd_count:
                for row in range(self.size):
                    if argument.odd[row] != NULL and self.todo[row]:
                        defer(self, row)
        if kernel is not None:
            result = kernel(self, *arguments)
        if result is None:
            for row in range(self.size):
                if self.todo[row]:
                    defer(self, row)
        return self._patched(result, function, arguments) if self.has_slow else result

    cdef Column _patched(self, Column result, object function, list arguments):
        cdef Column argument, patches = Column.__new__(Column)
        cdef Py_ssize_t row
        cdef int visits
        for row in range(self.size):
            if self.todo[row] != SLOW:
                continue
            self.slow_calls += 1
            if len(arguments) == 1:
                values = ((<Column>arguments[0]).get(row),)
            else:
                values = tuple([argument.get(row) for argument in arguments])
            visits = INERT_VISITS
            if not _is_inert(values, &visits):
                self.fail_row(row)
                continue
            try:
                value = function(*values)
            except Exception:
                self.fail_row(row)
                continue
            values = None
            patches.append(<PyObject*>value, capi.references(<PyObject*>value) == 1)
            if patches.size % 16 == 1 and patches.held_bytes() > MAX_TEXT_BYTES:
                raise TooLarge
        if patches.size == self.size:
            return patches
        if patches.size == 0 and result is not None:
            return result
        return self._interleave(result, self._rows_marked(FAST), patches, None)

    cdef Column _rows_marked(self, uint8_t mark):
        cdef Column rows = ints_with_room(self.size + 1)
        cdef Py_ssize_t row, count = 0
        for row in range(self.size):
            ints(rows)[count] = row
            count += self.todo[row] == mark
        rows.size = count
        return rows

    cdef Column _interleave(self, Column fast, Column fast_rows, Column slow, Column slow_rows):
        """The FAST rows from one column and the SLOW from another, which with no `slow_rows` holds only those."""
        cdef Py_ssize_t row, slow_count = slow.size if slow_rows is None else slow_rows.size
        cdef Column joined = Column.__new__(Column), picks = self.blank(INT)
        cdef bint fast_first = fast_rows.size >= slow_count  # the commoner one gives the shape
        cdef int64_t next_pick[3]
        if fast_first and fast_rows.size:
            joined.append_rows(fast, ints(fast_rows), fast_rows.size, True)
        joined.append_rows(slow, NULL if slow_rows is None else ints(slow_rows), slow_count, True)
        if not fast_first and fast_rows.size:
            joined.append_rows(fast, ints(fast_rows), fast_rows.size, True)
        next_pick[SKIP] = joined.size
        next_pick[FAST] = 0 if fast_first else slow_count
        next_pick[SLOW] = fast_rows.size if fast_first else 0
        joined.append_fillers(1)
        for row in range(self.size):
            ints(picks)[row] = next_pick[self.todo[row]]
            next_pick[self.todo[row]] += self.todo[row] != SKIP
        return joined.gather(ints(picks), self.size)

    def select(self, Column guard, Column mask not None, Column chosen not None, Column otherwise not None):
        cdef Py_ssize_t row, taken = 0, count = self.begin(guard), width = slot_width(chosen.kind)
        cdef Column result
        for row in range(self.size):
            taken += self.todo[row] & ints(mask)[row]
        if taken == count or taken == 0:
            return chosen if taken else otherwise
        if chosen.kind == otherwise.kind and width == 8 and not chosen.odd_count and not otherwise.odd_count:
            result = new_column(chosen.kind, self.size)
            for row in range(self.size):
                ints(result)[row] = ints(chosen)[row] if ints(mask)[row] else ints(otherwise)[row]
            return result
        for row in range(self.size):
            self.todo[row] <<= 1 - ints(mask)[row]
        return self._interleave(chosen, self._rows_marked(FAST), otherwise, self._rows_marked(SLOW))

    def truth(self, Column guard, Column values not None, bint wanted):
        """The guard of the rows whose value is true, or false."""
        cdef Column mask = new_column(BOOL, self.size)
        cdef int64_t* out = ints(mask)
        cdef Py_ssize_t row
        cdef int visits
        cdef bint is_opaque = values.kind == RECORD and values.cls is not dict and not is_row_class(values.cls)
        self.begin(guard)
        if values.kind == BOOL or values.kind == INT:
            for row in range(self.size):
                out[row] = ints(values)[row] != 0
        elif values.kind == FLOAT:
            for row in range(self.size):
                out[row] = floats(values)[row] != 0
        elif values.kind == STR or values.kind == BYTES:
            for row in range(self.size):
                out[row] = texts(values)[row].size != 0
        elif values.kind == LIST:
            for row in range(self.size):
                out[row] = runs(values)[row].size != 0
        else:
            for row in range(self.size):
                out[row] = values.kind in (TUPLE, RECORD) and len(values.children) > 0
        for row in range(self.size if values.odd_count or is_opaque else 0):
            if is_odd(values, row) and values.odd[row] == capi.Py_None:
                out[row] = False
            elif self.todo[row] and (is_opaque or is_odd(values, row)):
                value, visits = values.get(row), INERT_VISITS
                if _is_inert(value, &visits):
                    out[row] = bool(value)
                else:
                    self.fail_row(row)
        for row in range(self.size):
            out[row] = self.todo[row] & (out[row] == wanted)
        return mask

    def is_same(self, Column values not None, singleton):
        """`value is singleton`, for None, True or False."""
        cdef Column result = self.blank(BOOL)
        cdef Py_ssize_t row
        cdef bint truth = singleton is True
        for row in range(self.size):
            if is_odd(values, row):
                ints(result)[row] = values.odd[row] == <PyObject*>singleton
            elif singleton is None:
                ints(result)[row] = values.kind == NONE
            else:
                ints(result)[row] = values.kind == BOOL and ints(values)[row] == truth
        return result

    def either(self, Column first not None, Column second not None):
        cdef Column mask = new_column(BOOL, self.size)
        cdef Py_ssize_t row
        for row in range(self.size):
            ints(mask)[row] = ints(first)[row] | ints(second)[row]
        return mask

    def fail(self, Column guard):
        cdef Py_ssize_t row
        self.begin(guard)
        for row in range(self.size):
            if self.todo[row]:
                self.fail_row(row)

    def constant(self, value):
        """A list is a fresh copy, which only the column refers to."""
        cdef Column one = Column.__new__(Column), zeros = self.blank(INT)
        one.append(<PyObject*>value, True)
        return one.gather(ints(zeros), self.size)

    def nones(self):
        return new_column(NONE, self.size)

    def tuples(self, cls, list fields not None):
        cdef Column result = tuple_column(fields, self.size)
        result.cls = cls
        return result

    def build(self, list parts not None):
        """For each row a list made of parts. A part is `(guard, column, whether its rows are lists to extend by)`."""
        cdef Column guard, values, items = Column.__new__(Column), picks, sizes = self.blank(INT)
        cdef Py_ssize_t row, i, _, start, total = 0
        cdef bint is_list
        cdef list placed = []
        for guard, values, is_list in parts:
            if is_list:
                self._fail_unless_lists(guard, values)
        for guard, values, is_list in parts:
            if self.begin(guard):
                picks = self._rows_marked(FAST)
                placed.append((picks, values if is_list else None))
                for i in range(picks.size):
                    row = ints(picks)[i]
                    ints(sizes)[row] += runs(values)[row].size if is_list else 1
                if is_list:
                    picks = _items_of(values, picks)
                    values = values.children[0]
                require_room(items.size + picks.size)
                if len(parts) == 1:
                    items = values if _is_everything(picks, values) else values.gather(ints(picks), picks.size)
                else:
                    items.append_rows(values, ints(picks), picks.size, True)
        cdef Column result = list_column(list, items, self.size), order
        for row in range(self.size):
            runs(result)[row] = Run(total, ints(sizes)[row])
            total, ints(sizes)[row] = total + ints(sizes)[row], total
        if len(placed) > 1:  # the items lie part by part, and are wanted row by row
            order, start = new_column(INT, total), 0
            for picks, values in placed:
                for i in range(picks.size):
                    row = ints(picks)[i]
                    for _ in range(1 if values is None else runs(values)[row].size):
                        ints(order)[ints(sizes)[row]] = start
                        ints(sizes)[row] += 1
                        start += 1
            result.children = [items.gather(ints(order), total)]
        return result

    def _fail_unless_lists(self, Column guard, Column values):
        cdef Py_ssize_t row
        if values.kind != LIST or values.odd_count:
            self.begin(guard)
            for row in range(self.size):
                if self.todo[row] and (values.kind != LIST or is_odd(values, row)):
                    self.fail_row(row)

    # Loops: the items of the rows' lists are the rows of an inner frame.

    def spread(self, Column guard, Column lists not None):
        """The items of the rows that are still going, and for each item its row."""
        cdef Py_ssize_t row, _
        self._fail_unless_lists(guard, lists)
        if not self.begin(guard):
            return Column(), new_column(INT, 0)
        cdef Column picks = _items_of(lists, self._rows_marked(FAST)), items = lists.children[0]
        cdef Column owners = ints_with_room(picks.size)
        for row in range(self.size):
            for _ in range(runs(lists)[row].size if self.todo[row] else 0):
                push_int(owners, row)
        return items if _is_everything(picks, items) else items.gather(ints(picks), picks.size), owners

    def take_failures(self, EvalState inner not None, Column owners not None):
        cdef Py_ssize_t i
        self.slow_calls += inner.slow_calls * self.size // max(inner.size, 1)
        for i in range(inner.size if inner.failures else 0):
            if inner.failed[i]:
                self.fail_row(ints(owners)[i])

    def concatenate(self, Column lists not None, Column owners not None):
        """For each row, the lists that `build` made for its items, end to end."""
        cdef Column result = list_column(list, lists.children[0], self.size)
        cdef Py_ssize_t i
        cdef Run* run
        if self.size:
            memset(result.slots, 0, self.size * sizeof(Run))
        for i in range(owners.size):
            run = runs(result) + ints(owners)[i]
            if run.size == 0:
                run.start = runs(lists)[i].start
            run.size += runs(lists)[i].size
        return result

    # Results

    def going(self, Column guard):
        """The rows that have not failed and that the guard admits."""
        self.begin(guard)
        return self._rows_marked(FAST)

    def admits_any(self, Column guard not None):
        return self.begin(guard) > 0

    def failed_rows(self):
        memcpy(self.todo, self.failed, self.size)
        return self._rows_marked(True)


cdef Column _items_of(Column lists, Column rows):
    cdef Column picked = lists if rows.size == lists.size else lists.gather(ints(rows), rows.size)
    cdef Py_ssize_t i, total = 0
    for i in range(picked.size):
        total += runs(picked)[i].size
    require_room(total)
    return items_of_runs(runs(picked), picked.size)


cdef bint _is_everything(Column rows, Column source) noexcept:
    cdef Py_ssize_t i
    cdef int64_t strays = 0
    for i in range(rows.size):
        strays |= ints(rows)[i] ^ i
    return rows.size == source.size and not strays


cdef bint _holds(Column column, Kind kind) noexcept:
    """Whether it has lists (not groups), or records, at any level."""
    if column.kind == kind and column.cls is not ResultIterable:
        return True
    if LIST <= column.kind < OBJECT:
        for child in column.children:
            if _holds(child, kind):
                return True
    return False


def mutable_depth(Column column not None):
    """0 if no row is or holds a typed mutable value, 1 if only the rows themselves are, and else 2."""
    for child in column.children or ():
        if _holds(child, LIST) or _holds(child, RECORD):
            return 2
    return int(_holds(column, LIST) or _holds(column, RECORD))


def mutable_share(Column column not None):
    """About what part of the rows hold an object that might change."""
    cdef Py_ssize_t row, count = 0
    cdef int visits
    for row in range(column.size if column.odd_count else 0):
        visits = INERT_VISITS
        count += is_odd(column, row) and not is_plain(column.odd[row], &visits)
    return max([count / <double>max(column.size, 1)] + [mutable_share(child) for child in column.children or ()])


cdef bint _is_inert(object value, int* visits) except -1:
    """Whether built-in operations on a value are sure to run none of a user's code."""
    cls = type(value)
    visits[0] -= 1
    if value is None or cls is str or cls is int or cls is bool or cls is bytes:
        return True
    if cls is float:
        return <double>value == <double>value  # containers compare NaNs by identity, which columns do not keep
    if cls in SELF_CONTAINED:
        return cls.__name__ != "datetime" or value.tzinfo is None or type(value.tzinfo) in SELF_CONTAINED
    if cls is dict:
        value = value.items()
    elif cls is ResultIterable:
        value = (<ResultIterable>value).values
        if type(value) is not list:
            return False
    elif not (cls is tuple or cls is list or cls is set or cls is frozenset or is_named_tuple(cls)):
        return False
    visits[0] -= 200  # which also bounds the depth
    for item in value:
        if visits[0] < 0 or not _is_inert(item, visits):
            return False
    visits[0] += 200
    return True


def splice(Column values not None, Column origins not None, Column extras not None, Column extra_origins not None):
    """Merge two columns whose rows are each in the order of their origins."""
    cdef Column joined = Column.__new__(Column), picks = ints_with_room(values.size + extras.size)
    cdef Py_ssize_t extra, row = 0
    if origins.size != values.size or extra_origins.size != extras.size:
        raise ValueError("each row needs an origin")
    if not extras.size or not values.size:
        return extras if extras.size else values
    joined.append_rows(values, NULL, values.size, True)
    joined.append_rows(extras, NULL, extras.size, True)
    for extra in range(extras.size + 1):
        while row < values.size and (extra == extras.size or ints(origins)[row] < ints(extra_origins)[extra]):
            push_int(picks, row)
            row += 1
        if extra < extras.size:
            push_int(picks, values.size + extra)
    return joined.gather(ints(picks), picks.size)
