"""Numbers in decimal notation, as Java's BigDecimal reads them."""

from libc.stdint cimport int64_t


cdef bint read_digits(Span text, Digits* digits) noexcept:
    """What BigDecimal takes, with commas anywhere before the exponent."""
    cdef const char* at = text.data
    cdef const char* end = at + text.size
    cdef bint has_point = False, has_digits = False, shrinks
    cdef int64_t exponent = 0
    digits[0] = Digits(at < end and at[0] == c"-", at, 0, 0)
    at += at < end and at[0] in b"+-"
    while at < end and (at[0] | 0x20) != c"e":
        if c"0" <= at[0] <= c"9":
            if digits.count == 0:
                digits.first = at
            digits.count += digits.count > 0 or at[0] != c"0"
            digits.scale += has_point
            has_digits = True
        elif at[0] == c"." and not has_point:
            has_point = True
        elif at[0] != c",":
            return False
        at += 1
    if at < end:
        shrinks = end - at > 1 and at[1] == c"-"
        at += 1 + (end - at > 1 and at[1] in b"+-")
        has_digits &= at < end
        while at < end:
            if not c"0" <= at[0] <= c"9" or exponent > 214748364:
                return False
            exponent = 10 * exponent + (at[0] - c"0")
            at += 1
        digits.scale += exponent if shrinks else -exponent
    return has_digits


cdef inline char take_digit(Digits* digits) noexcept:
    """Zeros follow the last."""
    if digits.count == 0:
        return c"0"
    while digits.first[0] < c"0":
        digits.first += 1
    digits.first += 1
    digits.count -= 1
    return (digits.first - 1)[0]


cdef bint read_decimal(Span text, int precision, int scale, int128* unscaled) noexcept:
    """Rounds half up. False if it is no number, or too large."""
    cdef Digits digits
    cdef int128 size = 0, limit = 1
    if not read_digits(text, &digits):
        return False
    cdef int64_t kept = digits.count - digits.scale + scale if digits.count else 0
    if kept > precision:
        return False
    for _ in range(kept):
        size = 10 * size + (take_digit(&digits) - c"0")
        limit *= 10
    size += kept >= 0 and take_digit(&digits) >= c"5"
    unscaled[0] = -size if digits.is_negative else size
    return kept < precision or size < limit
