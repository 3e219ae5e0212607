"""Arrow's arrays as the columns that compiled functions work on, and back."""

import pyarrow as pa

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from pyspk._native cimport capi
from pyspk._native.bits cimport all_ascii, copy_bytes
from pyspk._native.column cimport (
    BOOL, BYTES, FLOAT, INT, LIST, NONE, STR, Column, Run, Text, ints, is_odd, items_of_runs, list_column,
    new_column, runs, texts,
)
from pyspk._native.digits cimport Span
from pyspk._native.sql.arrays cimport Fixed, Strings, View, end_row, is_valid, room_for, set_bit, text_at, view_of


def column_of(array):
    """Of booleans, numbers, valid text, bytes, or lists of those. Its text stays where the array has it."""
    cdef Column column
    cdef View view
    cdef Py_ssize_t row, rows = len(array)
    kind = array.type
    if pa.types.is_list(kind):
        column = _lists(array)
    elif kind == pa.string() or kind == pa.binary():
        column = _texts(array, STR if kind == pa.string() else BYTES)
    else:
        column = new_column(FLOAT if pa.types.is_floating(kind) else BOOL if kind == pa.bool_() else INT, rows)
        wide = array.cast(pa.float64() if column.kind == FLOAT else pa.int64())
        if rows:
            memcpy(column.slots, view_of(wide).values, 8 * rows)
    if array.null_count:
        flags = array.is_valid().cast(pa.uint8())
        view = view_of(flags)
        for row in range(rows):
            if not view.values[row]:
                column.set_odd(row, capi.Py_None)
                if column.kind == BOOL:
                    ints(column)[row] = 0
    return column


cdef Column _texts(array, kind):
    cdef View view = view_of(array)
    cdef Column column = new_column(kind, view.length)
    cdef Py_ssize_t row
    cdef Span text
    column.owners.append(array)
    for row in range(view.length):
        text = text_at(&view, row)
        text.size *= is_valid(&view, row)
        texts(column)[row] = Text(text.data, text.size, column.kind == STR and all_ascii(text.data, text.size))
    return column


cdef Column _lists(array):
    cdef Column sizes = column_of(array.value_lengths().fill_null(0))
    cdef Column column = list_column(list, column_of(array.flatten()), sizes.size)
    cdef Py_ssize_t row, start = 0
    for row in range(sizes.size):
        runs(column)[row] = Run(start, ints(sizes)[row])
        start += ints(sizes)[row]
    return column


def array_of(Column column not None, to):
    """None unless each row is None, or plainly of the Arrow type."""
    cdef Py_ssize_t row, nones = 0
    for row in range(column.size if column.odd_count else 0):
        nones += column.odd[row] == capi.Py_None
    if nones < column.odd_count:
        return None
    if column.kind == NONE or nones == column.size:
        return pa.nulls(column.size, to)
    if (column.kind == STR and to == pa.string()) or (column.kind == BYTES and to == pa.binary()):
        return _text_array(column, to)
    if column.kind == LIST and column.cls is list and pa.types.is_list(to):
        return _list_array(column, to)
    if (column.kind == FLOAT and to == pa.float64()) or (column.kind == BOOL and to == pa.bool_()):
        return _wide_array(column).cast(to)
    if column.kind == INT and pa.types.is_signed_integer(to):
        try:
            return _wide_array(column).cast(to)
        except pa.ArrowInvalid:  # one does not fit
            pass
    return None


cdef object _wide_array(Column column):
    cdef Fixed out = Fixed(pa.float64() if column.kind == FLOAT else pa.int64(), column.size)
    cdef Py_ssize_t row
    for row in range(column.size):
        if not is_odd(column, row):
            (<int64_t*>out.values)[row] = ints(column)[row]
            set_bit(out.validity, row)
    return out.finish()


cdef object _text_array(Column column, to):
    cdef Strings out = Strings(column.size, 16 * column.size)
    cdef Py_ssize_t row
    cdef Text* text
    for row in range(column.size):
        text = texts(column) + row
        if not is_odd(column, row):
            if column.kind == STR and not text.ascii and _has_surrogate(text):
                return None
            copy_bytes(room_for(out, text.size), text.data, text.size)
            out.size += text.size
        end_row(out, not is_odd(column, row))
    return out.finish().view(to)


cdef inline bint _has_surrogate(const Text* text) noexcept:
    cdef Py_ssize_t at
    for at in range(<Py_ssize_t>text.size - 1):
        if <uint8_t>text.data[at] == 0xed and <uint8_t>text.data[at + 1] >= 0xa0:
            return True
    return False


cdef object _list_array(Column column, to):
    cdef Column kept = new_column(LIST, column.size)
    cdef Fixed ends = Fixed(pa.int32(), column.size + 1)
    cdef int* offsets = <int*>ends.values
    cdef Py_ssize_t row
    for row in range(column.size):
        runs(kept)[row] = Run(0, 0) if is_odd(column, row) else runs(column)[row]
        offsets[row + 1] = offsets[row] + runs(kept)[row].size
        if not is_odd(column, row):
            set_bit(ends.validity, row)
    cdef Column picks = items_of_runs(runs(kept), kept.size)
    items = array_of((<Column>column.children[0]).gather(ints(picks), picks.size), to.value_type)
    if items is None:
        return None
    buffers = [pa.py_buffer(ends.validity_store), pa.py_buffer(ends.store)]
    return pa.Array.from_buffers(to, column.size, buffers, children=[items])
