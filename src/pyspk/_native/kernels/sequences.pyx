"""Kernels for tuples, lists and groups, and the operations that text shares with them."""

from cpython.version cimport PY_VERSION_HEX
from libc.math cimport fabs, isfinite
from libc.stdint cimport int64_t

from pyspk._native.column cimport (
    BOOL, BYTES, FLOAT, INT, LIST, NONE, RECORD, STR, TUPLE, Column, Run, floats, ints, new_column, runs,
    texts, tuple_column,
)
from pyspk._native.keytable cimport KeyTable
from pyspk._native.records cimport is_row_class
from pyspk._native.kernels.state cimport FAST, EvalState, defer, ints_with_room, push_int, require_room, slice_bounds
from pyspk._native.kernels.scalars cimport ADD, EQUAL, GREATER, LESS, add_overflows, float_order, int_order, text_order

from collections import namedtuple

from pyspk._native.kernels import numbers, strings
from pyspk._native.sorting import is_typed_order, sorted_rows

cdef enum:
    MAX_TUPLE_WIDTH = 512

cdef object FIELD_GETTER = type(namedtuple("Sample", "field").field)
cdef bint SUM_IS_COMPENSATED = PY_VERSION_HEX >= 0x030c0000


cdef inline bint _is_list(Column column) noexcept:
    """As against a group, which has only a length and an iterator."""
    return column.kind == LIST and column.cls is list


cdef Column _lists_of(EvalState frame, Column items):
    cdef Column result = frame.blank(LIST)
    result.cls, result.children = list, [items]
    return result


cdef Column _items_at(EvalState frame, Column lists, Column picks):
    cdef Column items = lists.children[0]
    return items.gather(ints(picks), frame.size) if items.size else None


def length(EvalState frame, Column values):
    cdef Py_ssize_t row
    if values.kind == STR or values.kind == BYTES:
        return strings.length(frame, values)
    if values.kind != LIST:
        has_items = values.kind == TUPLE or values.cls is dict or is_row_class(values.cls)
        return frame.constant(len(values.children)) if has_items else None
    cdef Column result = new_column(INT, frame.size)
    for row in range(frame.size):
        ints(result)[row] = runs(values)[row].size
    return result


def field(Py_ssize_t index, EvalState frame, Column values):
    """`value[index]` for an index that is the same in every row."""
    if values.kind != TUPLE and not is_row_class(values.cls):
        return item(frame, values, frame.constant(index))
    if -len(values.children) <= index < len(values.children):
        return values.children[index + len(values.children) if index < 0 else index]
    return None


def item(EvalState frame, Column values, Column indices):
    cdef Py_ssize_t row
    cdef int64_t index
    cdef Run run
    if indices.kind != INT:
        return None
    if not _is_list(values):
        return strings.character_at(frame, values, indices) if values.kind == STR else None
    cdef Column picks = frame.blank(INT)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            run, index = runs(values)[row], ints(indices)[row]
            if -run.size <= index < run.size:
                ints(picks)[row] = run.start + (index + run.size if index < 0 else index)
            else:
                defer(frame, row)
    return _items_at(frame, values, picks)


def field_position(cls, str name):
    """Where a named tuple keeps an attribute, or None."""
    getter = getattr(cls, name, None)
    return cls._fields.index(name) if type(getter) is FIELD_GETTER and name in cls._fields else None


def attribute(str name, EvalState frame, Column values):
    if values.kind == RECORD and values.cls is not dict and name in values.fields:
        found = getattr(values.cls, name, None)
        is_hidden = hasattr(values.cls, name) or name == "__fields__" if is_row_class(values.cls) else False
        return None if is_hidden or hasattr(found, "__get__") else values.children[values.fields.index(name)]
    position = field_position(values.cls, name) if values.kind == TUPLE else None
    return None if position is None else field(position, frame, values)


def part(EvalState frame, Column values, Column starts, Column stops):
    """`value[start:stop]`."""
    cdef Py_ssize_t row
    cdef Run bounds
    if starts.kind not in (INT, NONE) or stops.kind not in (INT, NONE):
        return None
    if values.kind == TUPLE:
        return _part_of_tuples(frame, values, starts, stops)
    if not _is_list(values):
        return strings.substring(frame, values, starts, stops) if values.kind == STR else None
    cdef Column result = _lists_of(frame, values.children[0])
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            bounds = slice_bounds(starts, stops, row, runs(values)[row].size)
            runs(result)[row] = Run(runs(values)[row].start + bounds.start, bounds.size)
    return result


cdef Column _part_of_tuples(EvalState frame, Column values, Column starts, Column stops):
    cdef Py_ssize_t row
    cdef Run bounds, first = Run(-1, 0)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            bounds = slice_bounds(starts, stops, row, len(values.children))
            if first.start < 0:
                first = bounds
            elif bounds.start != first.start or bounds.size != first.size:
                defer(frame, row)
    return tuple_column(values.children[first.start:first.start + first.size], frame.size)


def add(bint in_place, EvalState frame, Column left, Column right):
    if left.kind == STR:
        return strings.concatenate(frame, left, right)
    if left.kind == TUPLE and right.kind == TUPLE:
        return tuple_column(left.children + right.children, frame.size)
    if _is_list(left) and _is_list(right) and not in_place:
        return _built(frame, [left, right], True)
    return numbers.arithmetic(ADD, frame, left, right)


cdef Column _built(EvalState frame, list columns, bint are_lists):
    marks, guard = frame.save_marks(), frame.guard_of_fast()
    result = frame.build([(guard, column, are_lists) for column in columns])
    frame.restore_marks(marks)
    return result


def to_list(EvalState frame, Column values):
    cdef Column result
    if values.kind != LIST:
        return _built(frame, values.children, False) if values.kind == TUPLE else None
    result = values.gather(NULL, frame.size)
    result.cls = list
    return result


def to_tuple(Py_ssize_t width, EvalState frame, Column values):
    """`tuple(value)`, which has to have `width` items unless that is -1. Rows of a rarer length are deferred."""
    cdef Py_ssize_t row, i, votes = 0
    cdef Column picks, column
    if (values.kind == TUPLE or is_row_class(values.cls)) and width in (-1, len(values.children)):
        return tuple_column(values.children, frame.size)
    if values.kind != LIST:
        return None
    for row in range(frame.size if width < 0 else 0):
        if frame.todo[row] == FAST:
            width = runs(values)[row].size if votes == 0 else width
            votes += 1 if runs(values)[row].size == width else -1
    if not 0 <= width <= MAX_TUPLE_WIDTH:
        return None
    for row in range(frame.size):
        if frame.todo[row] == FAST and runs(values)[row].size != width:
            defer(frame, row)
    fields, picks = [], frame.blank(INT)
    for i in range(width):
        for row in range(frame.size):
            ints(picks)[row] = runs(values)[row].start + i if frame.todo[row] == FAST else 0
        if (column := _items_at(frame, values, picks)) is None:
            return None
        fields.append(column)
    return tuple_column(fields, frame.size)


def number_range(EvalState frame, Column starts, Column stops):
    cdef Py_ssize_t row
    cdef int64_t number, start, stop
    if starts.kind != INT or stops.kind != INT:
        return None
    cdef Column items = new_column(INT, 0), result = _lists_of(frame, items)
    for row in range(frame.size):
        start, stop = ints(starts)[row], ints(stops)[row]
        if frame.todo[row] == FAST and start < stop:
            require_room(items.size + min(stop // 2 - start // 2, 1 << 40) * 2)
            runs(result)[row] = Run(items.size, stop - start)
            items.reserve(stop - start)
            for number in range(start, stop):
                push_int(items, number)
    return result


def zip_lists(EvalState frame, *columns):
    cdef Column lists, picks, sizes = frame.blank(INT)
    cdef Py_ssize_t row, i, total = 0
    if not columns or not all([lists.kind == LIST for lists in columns]):
        return None
    cdef Column result = _lists_of(frame, None)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            ints(sizes)[row] = 1 << 62
            for lists in columns:
                ints(sizes)[row] = min(ints(sizes)[row], runs(lists)[row].size)
            runs(result)[row] = Run(total, ints(sizes)[row])
            total += ints(sizes)[row]
    require_room(total)
    fields = []
    for lists in columns:
        picks = ints_with_room(total)
        for row in range(frame.size):
            for i in range(ints(sizes)[row]):
                push_int(picks, runs(lists)[row].start + i)
        fields.append((<Column>lists.children[0]).gather(ints(picks), total))
    result.children = [tuple_column(fields, total)]
    return result


cdef inline int _order(Column a, Py_ssize_t i, Column b, Py_ssize_t j) noexcept:
    if a.kind == FLOAT:
        return float_order(floats(a)[i], floats(b)[j])
    return int_order(ints(a)[i], ints(b)[j]) if a.kind < FLOAT else text_order(texts(a) + i, texts(b) + j)


cdef bint _has_scalar_items(EvalState frame, Column lists) noexcept:
    """Rows with an item of another shape are deferred."""
    if lists.kind != LIST or not BOOL <= (<Column>lists.children[0]).kind <= BYTES:
        return False
    frame.defer_odd_items(lists)
    return True


def contains(EvalState frame, Column containers, Column needles):
    cdef Py_ssize_t row, i
    cdef int order
    if containers.kind == STR:
        return strings.search("contains", frame, containers, needles)
    if not _has_scalar_items(frame, containers) or (<Column>containers.children[0]).kind != needles.kind:
        return None
    cdef Column result = frame.blank(BOOL), items = containers.children[0]
    for row in range(frame.size):
        for i in range(runs(containers)[row].size if frame.todo[row] == FAST else 0):
            order = _order(items, runs(containers)[row].start + i, needles, row)
            if order == EQUAL:
                ints(result)[row] = True
                break
            if order == 0:  # whether a NaN is found depends on which object it is
                frame.fail_row(row)
                break
    return result


def total(EvalState frame, Column lists):
    cdef Py_ssize_t row, i
    cdef Run run
    if not _has_scalar_items(frame, lists) or (<Column>lists.children[0]).kind > FLOAT:
        return None
    cdef Column items = lists.children[0], result = frame.blank(FLOAT if items.kind == FLOAT else INT)
    for row in range(frame.size):
        if frame.todo[row] != FAST:
            continue
        run = runs(lists)[row]
        if items.kind != FLOAT:
            for i in range(run.start, run.start + run.size):
                if add_overflows(ints(result)[row], ints(items)[i], ints(result) + row):
                    defer(frame, row)
                    break
        else:
            floats(result)[row] = _float_sum(floats(items) + run.start, run.size)
            if run.size == 0 or not isfinite(floats(result)[row]):
                defer(frame, row)
    return result


cdef double _float_sum(const double* values, Py_ssize_t count) noexcept:
    """From 3.12 on, Python's `sum` keeps what each addition rounds away (Neumaier's method)."""
    cdef double total = 0, lost = 0, next_total
    cdef Py_ssize_t i
    for i in range(count):
        next_total = total + values[i]
        if SUM_IS_COMPENSATED:
            if fabs(total) >= fabs(values[i]):
                lost += (total - next_total) + values[i]
            else:
                lost += (values[i] - next_total) + total
        total = next_total
    return total + lost if lost else total


def any_or_all(bint sought, EvalState frame, Column lists):
    """`any` seeks a true item, and `all` a false one."""
    cdef Py_ssize_t row, i
    if not _has_scalar_items(frame, lists) or (<Column>lists.children[0]).kind > INT:
        return None
    cdef Column items = lists.children[0], result = frame.blank(BOOL)
    for row in range(frame.size):
        ints(result)[row] = not sought
        for i in range(runs(lists)[row].size if frame.todo[row] == FAST else 0):
            if (ints(items)[runs(lists)[row].start + i] != 0) == sought:
                ints(result)[row] = sought
                break
    return result


def extreme(bint largest, EvalState frame, Column lists, Column key_lists):
    """The first item with the largest or smallest key."""
    cdef Py_ssize_t row, i, best
    cdef Run run
    if lists.kind != LIST or not _has_scalar_items(frame, key_lists):
        return None
    cdef Column keys = key_lists.children[0], picks = frame.blank(INT)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            run = runs(key_lists)[row]
            best = run.start
            for i in range(run.start + 1, run.start + run.size):
                if _order(keys, i, keys, best) == (GREATER if largest else LESS):
                    best = i
            if run.size and run.size == runs(lists)[row].size:
                ints(picks)[row] = runs(lists)[row].start + best - run.start
            else:
                defer(frame, row)
    return _items_at(frame, lists, picks)


cdef tuple _spread(EvalState frame, Column lists):
    """For the rows to compute: their items' rows in the child, and for each item its own row."""
    cdef Py_ssize_t row, i, total = 0
    for row in range(frame.size):
        total += runs(lists)[row].size if frame.todo[row] == FAST else 0
    require_room(total)
    cdef Column picks = ints_with_room(total), owners = ints_with_room(total)
    for row in range(frame.size):
        for i in range(runs(lists)[row].size if frame.todo[row] == FAST else 0):
            push_int(picks, runs(lists)[row].start + i)
            push_int(owners, row)
    return picks, owners


cdef Column _regrouped(EvalState frame, Column lists, Column picks, Column owners):
    cdef Column result = _lists_of(frame, (<Column>lists.children[0]).gather(ints(picks), picks.size))
    cdef Py_ssize_t i
    cdef Run* run
    for i in range(picks.size):
        run = runs(result) + ints(owners)[i]
        run.start = run.start if run.size else i
        run.size += 1
    return result


def sort(bint descending, EvalState frame, Column lists, Column key_lists):
    """One sort of all the rows' items, by row and then by key."""
    cdef Column picks, owners, keys, order, ranks
    cdef Py_ssize_t i
    if lists.kind != LIST or key_lists.kind != LIST:
        return None
    frame.defer_odd_items(key_lists)
    picks, owners = _spread(frame, key_lists)
    keys = (<Column>key_lists.children[0]).gather(ints(picks), picks.size)
    picks = _spread(frame, lists)[0]
    if not is_typed_order(keys) or picks.size != keys.size:
        return None
    ranks = owners.gather(NULL, owners.size)
    for i in range(ranks.size if descending else 0):
        ints(ranks)[i] = -ints(ranks)[i]
    order = sorted_rows(tuple_column([ranks, keys], keys.size), not descending)
    return _regrouped(frame, lists, picks.gather(ints(order), order.size), owners)


def distinct(EvalState frame, Column lists):
    """The first of each set of equal items."""
    cdef Column picks, owners, items, ids, last_seen = new_column(INT, 0)
    cdef KeyTable table = KeyTable()
    cdef Py_ssize_t i, kept = 0
    if lists.kind != LIST:
        return None
    frame.defer_odd_items(lists)
    picks, owners = _spread(frame, lists)
    items = (<Column>lists.children[0]).gather(ints(picks), picks.size)
    if not is_typed_order(items) or items.count_odd():
        return None
    ids = table.ids_of(items)
    last_seen.append_fillers(table.keys.size)
    for i in range(ids.size):
        if ints(last_seen)[ints(ids)[i]] != ints(owners)[i] + 1:
            ints(last_seen)[ints(ids)[i]] = ints(owners)[i] + 1
            ints(picks)[kept], ints(owners)[kept] = ints(picks)[i], ints(owners)[i]
            kept += 1
    picks.size = kept
    return _regrouped(frame, lists, picks, owners)


def add_to_sum(start, Column values not None):
    """`sum(values, start)` where that needs no objects, else None."""
    cdef Py_ssize_t row
    cdef int64_t whole = 0
    cdef double number
    if values.odd_count or type(start) not in (int, float):
        return None
    if (values.kind == INT or values.kind == BOOL) and type(start) is int:
        for row in range(values.size):
            if add_overflows(whole, ints(values)[row], &whole):
                return None
        return start + whole
    if values.kind != FLOAT or SUM_IS_COMPENSATED:  # what was rounded away could not be carried to the next batch
        return None
    number = start
    for row in range(values.size):
        number += floats(values)[row]
    return number
