"""Kernels for arithmetic, comparisons and conversions. Each returns None for columns that it does not take."""

from libc cimport math
from libc.stdint cimport INT64_MIN, int64_t, uint8_t, uint64_t

from pyspk._native.bits cimport same_bytes
from pyspk._native.column cimport BOOL, BYTES, FLOAT, INT, STR, Column, Text, floats, ints, texts
from pyspk._native.kernels.state cimport FAST, EvalState, defer
from pyspk._native.kernels.scalars cimport (
    AND, DIVIDE, EQUAL, GREATER, LESS, float_operation, float_order, int_operation, int_order, is_exact_as_double,
    text_order,
)

ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^")
COMPARISONS = {"<": LESS, "<=": LESS | EQUAL, "==": EQUAL, "!=": LESS | GREATER, ">=": EQUAL | GREATER, ">": GREATER}
LIBM = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "tanh", "fabs")

ctypedef double (*Unary)(double) noexcept nogil

cdef Unary[13] libm_functions = [
    &math.sqrt, &math.exp, &math.log, &math.log2, &math.log10, &math.sin, &math.cos, &math.tan, &math.asin,
    &math.acos, &math.atan, &math.tanh, &math.fabs,
]
cdef double[23] powers_of_ten = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
    1e21, 1e22,
]


cdef inline bint _is_whole(Column column) noexcept:
    return column.kind == INT or column.kind == BOOL


cdef Column _as_floats(EvalState frame, Column column):
    """A column of numbers as floats, deferring the ints that would be rounded. None for anything else."""
    cdef Py_ssize_t row
    if not _is_whole(column):
        return column if column.kind == FLOAT else None
    cdef Column result = frame.blank(FLOAT)
    for row in range(frame.size):
        floats(result)[row] = ints(column)[row]
        if frame.todo[row] == FAST and not is_exact_as_double(ints(column)[row]):
            defer(frame, row)
    return result


def arithmetic(int operation, EvalState frame, Column left, Column right):
    cdef Py_ssize_t row
    cdef Column result
    cdef const uint8_t* todo = frame.todo
    if _is_whole(left) and _is_whole(right) and operation != DIVIDE:
        result = frame.blank(BOOL if operation >= AND and left.kind == right.kind == BOOL else INT)
        for row in range(frame.size):
            if todo[row] == FAST:
                if not int_operation(operation, ints(left)[row], ints(right)[row], ints(result) + row):
                    defer(frame, row)
        return result
    if (left := _as_floats(frame, left)) is None or (right := _as_floats(frame, right)) is None:
        return None
    result = frame.blank(FLOAT)
    for row in range(frame.size):
        if todo[row] == FAST:
            if not float_operation(operation, floats(left)[row], floats(right)[row], floats(result) + row):
                defer(frame, row)
    return result


def compare(int outcomes, EvalState frame, Column left, Column right):
    cdef Column result = frame.blank(BOOL)
    cdef int64_t* out = ints(result)
    cdef Py_ssize_t row
    cdef int order
    cdef Text* a
    cdef Text* b
    if _is_whole(left) and _is_whole(right):
        for row in range(frame.size):
            out[row] = int_order(ints(left)[row], ints(right)[row]) & outcomes != 0
    elif left.kind == right.kind and (left.kind == STR or left.kind == BYTES):
        for row in range(frame.size):
            if frame.todo[row] == FAST:
                a, b = texts(left) + row, texts(right) + row
                if outcomes == EQUAL or outcomes == LESS | GREATER:
                    out[row] = (a.size == b.size and same_bytes(a.data, b.data, a.size)) == (outcomes == EQUAL)
                else:
                    out[row] = text_order(a, b) & outcomes != 0
    elif (left := _as_floats(frame, left)) is not None and (right := _as_floats(frame, right)) is not None:
        for row in range(frame.size):
            order = float_order(floats(left)[row], floats(right)[row])
            out[row] = order & outcomes != 0 if order else outcomes == LESS | GREATER
    else:
        return None
    return result


def negate(bint only_negatives, EvalState frame, Column values):
    """`-x`, or `abs(x)`."""
    cdef Py_ssize_t row
    cdef Column result
    cdef int64_t number
    if values.kind == FLOAT:
        result = frame.blank(FLOAT)
        for row in range(frame.size):
            floats(result)[row] = math.fabs(floats(values)[row]) if only_negatives else -floats(values)[row]
        return result
    if not _is_whole(values):
        return None
    result = frame.blank(INT)
    for row in range(frame.size):
        number = ints(values)[row]
        if number != INT64_MIN:
            ints(result)[row] = number if only_negatives and number > 0 else -number
        elif frame.todo[row] == FAST:
            defer(frame, row)
    return result


def call_libm(int index, EvalState frame, Column values):
    cdef Unary function = libm_functions[index]
    cdef Py_ssize_t row
    if (values := _as_floats(frame, values)) is None:
        return None
    cdef Column result = frame.blank(FLOAT)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            floats(result)[row] = function(floats(values)[row])
            if not math.isfinite(floats(result)[row]):
                defer(frame, row)
    return result


def round_to_int(str how, EvalState frame, Column values):
    """`how` is trunc, floor, ceil, or round for the nearest with ties to even."""
    cdef Unary function = math.nearbyint
    cdef Py_ssize_t row
    cdef double number
    cdef Column result
    if _is_whole(values):
        result = values.gather(NULL, frame.size)
        result.kind = INT
        return result
    if values.kind != FLOAT:
        return None
    if how != "round":
        function = &math.trunc if how == "trunc" else &math.floor if how == "floor" else &math.ceil
    result = frame.blank(INT)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            number = function(floats(values)[row])
            if -9e18 < number < 9e18:
                ints(result)[row] = <int64_t>number
            else:
                defer(frame, row)
    return result


def round_to_digits(EvalState frame, Column values, Column digits):
    """Python rounds the exact decimal value. Scaling agrees with that unless it lands next to a tie."""
    cdef Py_ssize_t row
    cdef double scale, scaled, nearest
    if values.kind != FLOAT or digits.kind != INT:
        return None
    cdef Column result = frame.blank(FLOAT)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            if 0 <= ints(digits)[row] <= 15:
                scale = powers_of_ten[ints(digits)[row]]
                scaled = floats(values)[row] * scale
                nearest = math.nearbyint(scaled)
                if math.fabs(scaled) < 1e12 and math.fabs(scaled - nearest) < 0.499:
                    floats(result)[row] = nearest / scale
                    continue
            defer(frame, row)
    return result


def to_int(EvalState frame, Column values):
    cdef Py_ssize_t row
    cdef Decimal number
    if values.kind != STR:
        return round_to_int("trunc", frame, values)
    cdef Column result = frame.blank(INT)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            if _parse(texts(values) + row, &number) and number.places < 0:
                ints(result)[row] = -<int64_t>number.digits if number.negative else <int64_t>number.digits
            else:
                defer(frame, row)
    return result


def to_float(EvalState frame, Column values):
    """Digits and a power of ten that are both exact give the correctly rounded quotient."""
    cdef Py_ssize_t row
    cdef Decimal number
    cdef double size
    if values.kind != STR:
        return _as_floats(frame, values)
    cdef Column result = frame.blank(FLOAT)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            if _parse(texts(values) + row, &number) and is_exact_as_double(number.digits):
                size = number.digits / powers_of_ten[max(number.places, 0)]
                floats(result)[row] = -size if number.negative else size
            else:
                defer(frame, row)
    return result


cdef struct Decimal:
    uint64_t digits
    int places  # after the point, or -1 with no point
    bint negative


cdef inline bint _parse(const Text* text, Decimal* number) noexcept:
    """Spaces, a sign, and up to 18 digits with at most one point among them."""
    cdef const char* at = text.data
    cdef const char* end = at + text.size
    cdef const char* point = NULL
    cdef uint64_t digits = 0
    cdef uint8_t digit
    while at != end and at[0] == b" ":
        at += 1
    while at != end and (end - 1)[0] == b" ":
        end -= 1
    if at == end:
        return False
    number.negative = at[0] == b"-"
    at += at[0] == b"-" or at[0] == b"+"
    cdef Py_ssize_t count = end - at
    if count > 19:
        return False
    while at != end:
        digit = <uint8_t>at[0] - 48
        if digit < 10:
            digits = digits * 10 + digit
        elif at[0] == b"." and point == NULL:
            point = at
        else:
            return False
        at += 1
    number.digits, number.places = digits, -1 if point == NULL else end - point - 1
    return 0 < count - (point != NULL) <= 18
