"""Doubles and floats as Java 17 prints them, which is not always with the fewest digits."""

from libc.math cimport fabs, floor, frexp, isinf, isnan, ldexp, signbit
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from pyspk._native.bits cimport leading_zeros, trailing_zeros

cdef enum:
    MAX_LIMBS = 40  # the smallest double, scaled to a whole number, takes about 1100 bits

ctypedef fused real:
    float
    double

cdef struct Digits:  # the number is 0.text times ten to the power of `point`
    char text[24]
    int count
    int point

cdef struct Big:
    uint32_t limbs[MAX_LIMBS]
    int size

cdef struct Scaling:  # value = fraction * 5**fives * 2**twos / (5**unit_fives * 2**unit_twos), below ten
    uint64_t fraction
    int fives
    int twos
    int unit_fives
    int unit_twos
    int margin_twos  # half the gap to the next value is 5**fives * 2**margin_twos


cdef inline void multiply(Big* number, uint32_t factor) noexcept nogil:
    cdef uint64_t carry = 0
    cdef int i
    for i in range(number.size):
        carry += <uint64_t>number.limbs[i] * factor
        number.limbs[i] = <uint32_t>carry
        carry >>= 32
    if carry:
        number.limbs[number.size] = <uint32_t>carry
        number.size += 1


cdef void set_product(Big* number, uint64_t start, int fives, int twos) noexcept nogil:
    cdef int words = twos // 32
    memset(number, 0, sizeof(Big))
    number.limbs[words], number.limbs[words + 1] = <uint32_t>start, start >> 32
    number.size = words + 2
    multiply(number, 1U << (twos % 32))
    while fives > 0:
        multiply(number, <uint32_t>power_of_five(min(fives, 13)))
        fives -= 13


cdef inline int compare(const Big* a, const Big* b) noexcept nogil:
    cdef int i
    for i in range(max(a.size, b.size) - 1, -1, -1):
        if a.limbs[i] != b.limbs[i]:
            return 1 if a.limbs[i] > b.limbs[i] else -1
    return 0


cdef inline int compare_sum(const Big* a, const Big* b, const Big* other) noexcept nogil:
    """The sign of a + b - other."""
    cdef int64_t carry = 0
    cdef uint32_t any_bits = 0
    cdef int i
    for i in range(max(a.size, b.size, other.size)):
        carry += <int64_t>a.limbs[i] + b.limbs[i] - other.limbs[i]
        any_bits |= <uint32_t>carry
        carry >>= 32
    return carry if carry else any_bits != 0


cdef inline int divide(Big* number, const Big* unit) noexcept nogil:
    """Leaves the remainder. The quotient is one digit."""
    cdef int64_t borrow
    cdef int i, quotient = 0
    while compare(number, unit) >= 0:
        borrow = 0
        for i in range(number.size):
            borrow += <int64_t>number.limbs[i] - unit.limbs[i]
            number.limbs[i] = <uint32_t>borrow
            borrow >>= 32
        quotient += 1
    return quotient


cdef inline uint64_t power_of_five(int exponent) noexcept nogil:
    cdef uint64_t power = 1
    cdef int _i
    for _i in range(exponent):
        power *= 5
    return power


cdef inline int bits_of_fives(int exponent) noexcept nogil:
    if exponent > 26:
        return 3 * exponent
    return 64 - leading_zeros(power_of_five(exponent)) if exponent else 0


cdef inline bint add_digit(Digits* digits, int digit, bint low, bint high, bint is_first) noexcept nogil:
    """Whether it is the last. `low` and `high` say if rounding down or up here would identify the number."""
    if is_first and digit == 0 and not high:
        digits.point -= 1
    else:
        digits.text[digits.count] = 48 + digit
        digits.count += 1
    return (low or high) and not (is_first and not -3 < digits.point < 9)  # with an exponent there are two at least


cdef void round_last(Digits* digits, bint low, bint high, int64_t past_half) noexcept nogil:
    if not high or (low and (past_half < 0 or (past_half == 0 and digits.text[digits.count - 1] % 2 == 0))):
        return
    while digits.count and digits.text[digits.count - 1] == c"9":
        digits.count -= 1
    if digits.count:
        digits.text[digits.count - 1] += 1
    else:
        digits.text[0], digits.count = c"1", 1
        digits.point += 1


cdef inline int64_t wrapped(uint64_t number, int width) noexcept nogil:
    return <int32_t>number if width == 32 else <int64_t>number


cdef void narrow_digits(Digits* digits, const Scaling* scaling, int width) noexcept nogil:
    """In words of `width` bits, whose overflows show in Java's last digit."""
    cdef uint64_t fives = power_of_five(scaling.fives), unit = power_of_five(scaling.unit_fives) << scaling.unit_twos
    cdef int64_t rest = scaling.fraction * fives << scaling.twos, margin = fives << scaling.margin_twos
    cdef int64_t ten_units = unit * 10
    cdef bint low, high, is_first = True
    cdef int digit
    while True:
        digit = rest // unit
        rest = rest % unit * 10
        margin = wrapped(<uint64_t>margin * 10, width)
        low = margin <= 0 or rest < margin
        high = margin <= 0 or wrapped(<uint64_t>rest + margin, width) > ten_units
        if add_digit(digits, digit, low, high, is_first):
            break
        is_first = False
    round_last(digits, low, high, wrapped(<uint64_t>rest * 2 - ten_units, width))


cdef void wide_digits(Digits* digits, const Scaling* scaling) noexcept nogil:
    cdef Big rest, unit, ten_units, margin
    cdef bint low, high, is_first = True
    cdef int digit
    set_product(&rest, scaling.fraction, scaling.fives, scaling.twos)
    set_product(&unit, 1, scaling.unit_fives, scaling.unit_twos)
    set_product(&ten_units, 10, scaling.unit_fives, scaling.unit_twos)
    set_product(&margin, 1, scaling.fives, scaling.margin_twos)
    while True:
        digit = divide(&rest, &unit)
        multiply(&rest, 10)
        multiply(&margin, 10)
        low, high = compare(&rest, &margin) < 0, compare_sum(&rest, &margin, &ten_units) >= 0
        if add_digit(digits, digit, low, high, is_first):
            break
        is_first = False
    round_last(digits, low, high, compare_sum(&rest, &rest, &ten_units))


cdef void whole_digits(Digits* digits, uint64_t number, int spare_bits) noexcept nogil:
    """All of a whole number's digits, but for those that lie wholly in the bits that its type does not keep."""
    cdef uint64_t unit = 1, rest
    cdef int i
    while spare_bits > 0 and unit * 10 <= 1ULL << spare_bits:
        unit *= 10
    number = rest = (number + unit // 2) // unit * unit
    while rest:
        rest //= 10
        digits.count += 1
    for i in range(digits.count - 1, -1, -1):
        digits.text[i] = 48 + number % 10
        number //= 10
    digits.point = digits.count
    while digits.text[digits.count - 1] == c"0":
        digits.count -= 1


cdef void find_digits(Digits* digits, double number, bint is_single) noexcept nogil:
    """Steele and White's method: digits are made until they tell a positive number from its neighbours."""
    cdef int exponent
    cdef double mantissa = 2 * frexp(number, &exponent)
    exponent -= 1
    cdef int precision = min(24, exponent + 150) if is_single else min(53, exponent + 1075)
    cdef uint64_t fraction = <uint64_t>ldexp(mantissa, 52)
    cdef int used = 53 - trailing_zeros(fraction)
    digits.count = 0
    if used <= exponent + 1 and exponent <= 62:
        whole_digits(digits, <uint64_t>number, exponent - precision - 1)
        return
    # A tangent of the logarithm, so the right power of ten or one more.
    cdef int tens = <int>floor((mantissa - 1.5) * 0.289529654 + 0.176091259 + exponent * 0.301029995663981)
    cdef int twos = exponent - used + 1 - tens, margin_twos = exponent - precision - (used == 1) - tens
    cdef int shift = -min(0, twos, margin_twos)
    cdef Scaling scaling = Scaling(
        fraction >> (53 - used), max(0, -tens), twos + shift, max(0, tens), shift, margin_twos + shift
    )
    cdef int bits = max(
        used + scaling.twos + bits_of_fives(scaling.fives), shift + 1 + bits_of_fives(scaling.unit_fives + 1)
    )
    digits.point = tens + 1
    if bits < 64:
        narrow_digits(digits, &scaling, 32 if bits < 32 else 64)
    else:
        wide_digits(digits, &scaling)


cdef inline char* put(char* out, const char* text, int size) noexcept nogil:
    memcpy(out, text, size)
    return out + size


cdef char* put_digits(char* out, const Digits* digits, int point) noexcept nogil:
    """With at least one digit on each side of the point."""
    cdef int i
    for i in range(min(0, point - 1), max(digits.count, point + 1)):
        if i == point:
            out = put(out, ".", 1)
        out[0] = digits.text[i] if 0 <= i < digits.count else c"0"
        out += 1
    return out


cdef char* put_whole(char* out, uint64_t number, int least_digits) noexcept nogil:
    cdef int count = 1
    cdef uint64_t unit = 10
    while count < 20 and (number >= unit or count < least_digits):
        count, unit = count + 1, unit * 10
    cdef char* at = out + count
    while at > out:
        at -= 1
        at[0] = 48 + number % 10
        number //= 10
    return out + count


cdef inline char* put_few_places(char* out, double number) noexcept nogil:
    """For a double that is the nearest to a number of six places or fewer, as most data is. NULL for any other."""
    if not 1e-3 <= number < 1e7:
        return NULL
    cdef uint64_t millionths = <uint64_t>(number * 1e6 + 0.5)
    if millionths / 1e6 != number:
        return NULL
    out = put_whole(put(put_whole(out, millionths // 1000000, 1), ".", 1), millionths % 1000000, 6)
    while (out - 1)[0] == c"0" and (out - 2)[0] != c".":
        out -= 1
    return out


cdef char* put_number(char* out, double number, bint is_single) noexcept nogil:
    cdef Digits digits
    cdef int exponent, unit
    if isnan(number):
        return put(out, "NaN", 3)
    if signbit(number):
        out = put(out, "-", 1)
    if isinf(number):
        return put(out, "Infinity", 8)
    if number == 0:
        return put(out, "0.0", 3)
    cdef char* end = NULL if is_single else put_few_places(out, fabs(number))
    if end != NULL:
        return end
    find_digits(&digits, fabs(number), is_single)
    if -3 < digits.point < 8:
        return put_digits(out, &digits, digits.point)
    out = put(put_digits(out, &digits, 1), "E-", 1 + (digits.point < 0))
    exponent = abs(digits.point - 1)
    unit = 100 if exponent >= 100 else 10 if exponent >= 10 else 1
    while unit:
        out[0] = 48 + exponent // unit % 10
        out += 1
        unit //= 10
    return out


def java_text(double number, bint is_single=False):
    cdef char text[MAX_TEXT]
    return text[: put_number(text, number, is_single) - text].decode("ascii")


def java_texts(const real[:] numbers):
    """The offsets and the data of an Arrow array of strings."""
    cdef Py_ssize_t i, count = numbers.shape[0]
    cdef bytearray offsets = bytearray(4 * (count + 1)), data = bytearray(MAX_TEXT * count)
    cdef int32_t* ends = <int32_t*><char*>offsets + 1
    cdef char* start = data
    cdef char* out = start
    with nogil:
        for i in range(count):
            out = put_number(out, numbers[i], real is float)
            ends[i] = out - start
    del data[out - start :]
    return offsets, data
