"""Arithmetic on Arrow's decimals whose steps may pass 128 bits, and their digits as text."""

import decimal

import pyarrow as pa

from libc.math cimport fabs, floor, fma, fmod
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from pyspk._native.bits cimport leading_zeros
from pyspk._native.digits cimport Span, int128
from pyspk._native.sql.arrays cimport Fixed, Strings, View, end_row, is_valid, room_for, set_bit, text_at, view_of

cdef extern from *:  # Cython takes it for 64 bits, so it must not pass through a temporary of Cython's own
    ctypedef unsigned long long uint128 "unsigned __int128"

cdef enum:
    LIMBS = 7  # 38 digits, scaled by 76 more, and one for division to shift into
    MAX_SHIFT = 76

cdef enum Rounding:
    HALF_UP
    HALF_EVEN
    CEILING
    FLOOR

cdef struct Big:  # a magnitude, with no zero limb at the top
    uint64_t limbs[LIMBS]
    int size

MOST_SHIFTED_DIGITS = MAX_SHIFT
DIGIT_SLOT = "\x01"
cdef tuple ROUNDINGS = (decimal.ROUND_HALF_UP, decimal.ROUND_HALF_EVEN, decimal.ROUND_CEILING, decimal.ROUND_FLOOR)
cdef Big POWERS[MAX_SHIFT + 1]


cdef inline void _trim(Big* number, int size) noexcept nogil:
    while size and not number.limbs[size - 1]:
        size -= 1
    number.size = size


cdef inline bint _load(Big* number, const View* view, Py_ssize_t row) noexcept nogil:
    """Gives whether it is negative."""
    cdef int128 value
    memcpy(&value, view.values + 16 * row, 16)
    cdef uint128 size = -<uint128>value if value < 0 else <uint128>value
    number.limbs[0], number.limbs[1] = <uint64_t>size, <uint64_t>(size >> 64)
    _trim(number, 2)
    return value < 0


cdef inline uint64_t _limb(const Big* number, int at) noexcept nogil:
    return number.limbs[at] if 0 <= at < number.size else 0


cdef inline int _compare(const Big* a, const Big* b) noexcept nogil:
    cdef int at
    if a.size != b.size:
        return a.size - b.size
    for at in range(a.size - 1, -1, -1):
        if a.limbs[at] != b.limbs[at]:
            return 1 if a.limbs[at] > b.limbs[at] else -1
    return 0


cdef inline void _add(Big* a, const Big* b, int sign) noexcept nogil:
    """To subtract, `a` has to be the larger."""
    cdef int128 carry = 0
    cdef int at, size = max(a.size, b.size) + 1
    for at in range(size):
        carry += <int128>_limb(a, at) + sign * <int128>_limb(b, at)
        a.limbs[at] = <uint64_t>carry
        carry >>= 64
    _trim(a, size)


cdef inline void _multiply(Big* a, const Big* b) noexcept nogil:
    cdef Big product
    cdef uint128 carry
    cdef int i, j
    for j in range(b.size):
        product.limbs[j] = 0
    for i in range(a.size):
        carry = 0
        for j in range(b.size):
            carry += <uint128>a.limbs[i] * b.limbs[j] + product.limbs[i + j]
            product.limbs[i + j] = <uint64_t>carry
            carry >>= 64
        product.limbs[i + b.size] = <uint64_t>carry
    _trim(&product, a.size + b.size)
    a[0] = product


cdef inline uint64_t _shifted(const Big* number, int at, int by) noexcept nogil:
    return <uint64_t>((<uint128>_limb(number, at) << 64 | _limb(number, at - 1)) << by >> 64)


cdef void _divide(Big* number, const Big* divisor, Big* rest) noexcept nogil:
    """Leaves the quotient in `number`. This is long division, with Knuth's estimate of each digit."""
    cdef uint64_t top[LIMBS + 1]
    cdef uint64_t bottom[LIMBS]
    cdef int i, j, size = divisor.size, digits = number.size - divisor.size + 1
    cdef int by = leading_zeros(divisor.limbs[size - 1])
    cdef uint128 digit, carry
    cdef int128 borrow
    if digits <= 0:
        rest[0], number.size = number[0], 0
        return
    for i in range(size + 1):
        bottom[i] = _shifted(divisor, i, by)
    for i in range(number.size + 1):
        top[i] = _shifted(number, i, by)
    for j in range(digits - 1, -1, -1):
        digit = <uint64_t>-1
        if top[j + size] < bottom[size - 1]:
            digit = (<uint128>top[j + size] << 64 | top[j + size - 1]) // bottom[size - 1]
        carry, borrow = 0, 0
        for i in range(size + 1):
            carry += digit * bottom[i]
            borrow += <int128>top[i + j] - <int128><uint64_t>carry
            top[i + j] = <uint64_t>borrow
            carry, borrow = carry >> 64, borrow >> 64
        while borrow < 0:  # the estimate is at most two too large
            digit, carry = digit - 1, 0
            for i in range(size + 1):
                carry += <uint128>top[i + j] + bottom[i]
                top[i + j] = <uint64_t>carry
                carry >>= 64
            borrow += <int128>carry
        number.limbs[j] = <uint64_t>digit
    _trim(number, digits)
    for i in range(size):
        rest.limbs[i] = <uint64_t>((<uint128>top[i + 1] << 64 | top[i]) >> by)
    _trim(rest, size)


cdef inline void _divide_rounding(Big* number, const Big* divisor, Rounding mode, bint is_negative) noexcept nogil:
    cdef Big rest
    cdef bint grows
    cdef int past_half
    _divide(number, divisor, &rest)
    if mode == CEILING or mode == FLOOR:
        grows = rest.size and is_negative == (mode == FLOOR)
    else:
        _add(&rest, &rest, 1)
        past_half = _compare(&rest, divisor)
        grows = past_half > 0 or (past_half == 0 and (mode == HALF_UP or _limb(number, 0) & 1))
    if grows:
        _add(number, &POWERS[0], 1)


cdef inline void _shift(Big* number, int digits, Rounding mode, bint is_negative) noexcept nogil:
    if digits > 0:
        _multiply(number, &POWERS[digits])
    elif digits < 0:
        _divide_rounding(number, &POWERS[-digits], mode, is_negative)


cdef inline void _store(Fixed out, Py_ssize_t row, const Big* number, bint is_negative, int precision) noexcept nogil:
    """One that does not fit stays null."""
    cdef uint128 value = <uint128>_limb(number, 1) << 64 | _limb(number, 0)
    if _compare(number, &POWERS[precision]) < 0:
        value = -value if is_negative else value
        memcpy(out.values + 16 * row, &value, 16)
        set_bit(out.validity, row)


cdef void _fill_powers() noexcept:
    cdef Big ten
    cdef int at
    ten.limbs[0], ten.size = 10, 1
    POWERS[0].limbs[0], POWERS[0].size = 1, 1
    for at in range(1, MAX_SHIFT + 1):
        POWERS[at] = POWERS[at - 1]
        _multiply(&POWERS[at], &ten)


_fill_powers()


cdef int _scale_of(arrow_type) except -1:
    if not pa.types.is_decimal128(arrow_type) or not 0 <= arrow_type.scale <= 38:
        raise TypeError(f"{arrow_type} is no decimal of Spark's")
    return arrow_type.scale


def calculate(str symbol, to, left, right):
    """One of + - * / %, with halves rounded outwards. A result that does not fit is null, as is a division by zero."""
    cdef View lefts = view_of(left), rights = view_of(right)
    cdef int scale = _scale_of(to), precision = to.precision, sign = ord(symbol)
    cdef int left_scale = _scale_of(left.type), right_scale = _scale_of(right.type)
    cdef int common = max(left_scale, right_scale), extra = scale + right_scale - left_scale
    cdef Fixed out = Fixed(to, min(lefts.length, rights.length))
    cdef Big a, b, rest
    cdef bint is_negative, b_is_negative
    cdef Py_ssize_t row
    with nogil:
        for row in range(out.length):
            is_negative, b_is_negative = _load(&a, &lefts, row), _load(&b, &rights, row)
            if not is_valid(&lefts, row) or not is_valid(&rights, row) or (not b.size and sign in b"/%"):
                continue
            if sign == c"*":
                _multiply(&a, &b)
                _shift(&a, scale - left_scale - right_scale, HALF_UP, False)
                is_negative ^= b_is_negative
            elif sign == c"/":
                _shift(&a if extra > 0 else &b, extra if extra > 0 else -extra, HALF_UP, False)
                _divide_rounding(&a, &b, HALF_UP, False)
                is_negative ^= b_is_negative
            else:
                _shift(&a, common - left_scale, HALF_UP, False)
                _shift(&b, common - right_scale, HALF_UP, False)
                b_is_negative ^= sign == c"-"
                if sign == c"%":
                    _divide(&a, &b, &rest)
                    a = rest
                else:
                    if _compare(&a, &b) < 0:
                        a, b, is_negative, b_is_negative = b, a, b_is_negative, is_negative
                    _add(&a, &b, 1 if is_negative == b_is_negative else -1)
                _shift(&a, scale - common, HALF_UP, False)
            _store(out, row, &a, is_negative, precision)
    return out.finish()


def rounded(str mode, int places, to, array):
    """To so many places, which may be negative. A result that does not fit is null."""
    cdef View numbers = view_of(array)
    cdef int scale = _scale_of(to), precision = to.precision, source_scale = _scale_of(array.type)
    cdef Rounding rounding = <Rounding><int>ROUNDINGS.index(mode)
    cdef Fixed out = Fixed(to, numbers.length)
    cdef Big number
    cdef bint is_negative
    cdef Py_ssize_t row
    places = min(places, source_scale)
    if not 0 <= scale - places <= MAX_SHIFT or source_scale - places > MAX_SHIFT:
        raise ValueError(f"cannot round to {places} places")
    with nogil:
        for row in range(numbers.length):
            if is_valid(&numbers, row):
                is_negative = _load(&number, &numbers, row)
                _shift(&number, places - source_scale, rounding, is_negative)
                _shift(&number, scale - places, rounding, is_negative)
                _store(out, row, &number, is_negative, precision)
    return out.finish()


def of_doubles(int places, bint by_printed_digits, array):
    """Rounded half up by the digits that they print with, or else half even by their exact values.

    Those that would have more than 13 digits are null.
    """
    if array.type != pa.float64() or not 0 <= places <= 13:
        raise ValueError("it takes doubles, and 13 places at most")
    cdef View numbers = view_of(array)
    cdef Fixed out = Fixed(pa.decimal128(38, places), numbers.length)
    cdef double number, size, below, excess, unit = 10.0**places
    cdef int128 digits
    cdef Py_ssize_t row
    with nogil:
        for row in range(numbers.length):
            number = (<const double*>numbers.values)[row]
            size = fabs(number)
            if not (is_valid(&numbers, row) and size * unit < 1e13):
                continue
            below = floor(size * unit)
            excess = size - (below + 0.5) / unit if by_printed_digits else fma(size, unit, -below - 0.5)
            digits = <int128>below + (excess > 0 or (excess == 0 and (by_printed_digits or fmod(below, 2) == 1)))
            digits = -digits if number < 0 else digits
            memcpy(out.values + 16 * row, &digits, 16)
            set_bit(out.validity, row)
    return out.finish()


def laid_out(layouts, const uint8_t[::1] are_negative, array):
    """Each number's digits, from the last backwards, in the slots of a layout. With none to fit, it is null.

    `layouts` is an array of strings, with one for a positive and one for a negative number of each count of digits.
    """
    cdef View numbers = view_of(array), choices = view_of(layouts)
    cdef Strings out = Strings(numbers.length, 12 * numbers.length)
    cdef Big number
    cdef Span layout
    cdef uint128 rest
    cdef Py_ssize_t row, at, count
    cdef char* text
    _scale_of(array.type)
    if are_negative.shape[0] != numbers.length:
        raise ValueError("each number has a sign")
    with nogil:
        for row in range(numbers.length):
            _load(&number, &numbers, row)
            count = 0
            while _compare(&number, &POWERS[count]) >= 0:
                count += 1
            if not is_valid(&numbers, row) or 2 * count + 1 >= choices.length:
                end_row(out, False)
                continue
            layout = text_at(&choices, 2 * count + (are_negative[row] != 0))
            rest = <uint128>_limb(&number, 1) << 64 | _limb(&number, 0)
            text = room_for(out, layout.size)
            for at in range(layout.size - 1, -1, -1):
                if layout.data[at] != 1:
                    text[at] = layout.data[at]
                elif rest >> 64:
                    text[at] = c"0" + <int>(rest % 10)
                    rest //= 10
                else:
                    text[at], rest = c"0" + <uint64_t>rest % 10, <uint64_t>rest // 10
            out.size += layout.size
            end_row(out, True)
    return out.finish()
