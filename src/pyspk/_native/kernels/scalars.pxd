# Python's arithmetic on machine numbers. Each function returns False where the result is not plainly Python's.

from libc.math cimport copysign, fabs, floor, fma, fmod, isfinite, pow
from libc.stdint cimport INT64_MIN, int64_t
from libc.string cimport memcmp

from pyspk._native.column cimport Text


cdef extern from * nogil:
    bint add_overflows "__builtin_add_overflow"(int64_t a, int64_t b, int64_t* result)
    bint subtract_overflows "__builtin_sub_overflow"(int64_t a, int64_t b, int64_t* result)
    bint multiply_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* result)

# In the order of ARITHMETIC in numbers.pyx
cdef enum:
    ADD, SUBTRACT, MULTIPLY, DIVIDE, FLOOR_DIVIDE, MODULO, POWER, SHIFT_LEFT, SHIFT_RIGHT, AND, OR, XOR

# A comparison is the set of outcomes that make it true.
cdef enum:
    LESS = 1
    EQUAL = 2
    GREATER = 4


cdef inline bint is_exact_as_double(int64_t value) noexcept nogil:
    return -(1LL << 53) <= value <= 1LL << 53


cdef inline bint int_operation(int operation, int64_t a, int64_t b, int64_t* result) noexcept nogil:
    cdef int64_t remainder
    if operation == ADD:
        return not add_overflows(a, b, result)
    if operation == SUBTRACT:
        return not subtract_overflows(a, b, result)
    if operation == MULTIPLY:
        return not multiply_overflows(a, b, result)
    if operation == FLOOR_DIVIDE or operation == MODULO:
        if b == 0 or a == INT64_MIN:
            return False
        result[0], remainder = a // b, a % b
        if remainder != 0 and (remainder < 0) != (b < 0):
            result[0], remainder = result[0] - 1, remainder + b
        if operation == MODULO:
            result[0] = remainder
        return True
    if operation == POWER:
        result[0] = 1
        if not 0 <= b < 64:
            return False
        while b:
            if multiply_overflows(result[0], a, result):
                return False
            b -= 1
        return True
    if operation == SHIFT_LEFT:
        return 0 <= b < 63 and not multiply_overflows(a, <int64_t>1 << b, result)
    if operation == SHIFT_RIGHT:
        result[0] = a >> (b & 63)
        return 0 <= b < 64
    result[0] = a & b if operation == AND else a | b if operation == OR else a ^ b
    return True


cdef inline double float_remainder(double a, double b) noexcept nogil:
    """`fmod`, which is slow in glibc. With the right quotient, one fused multiply-add gives it exactly."""
    cdef double size = fabs(a), unit = fabs(b), quotient = floor(size / unit)
    if not (quotient < 1e15 and unit > 1e-290):
        return fmod(a, b)
    if fma(-quotient, unit, size) < 0:
        quotient -= 1
    return copysign(fma(-quotient, unit, size), a)


cdef inline bint float_operation(int operation, double a, double b, double* result) noexcept nogil:
    cdef double remainder, quotient
    if operation == ADD:
        result[0] = a + b
    elif operation == SUBTRACT:
        result[0] = a - b
    elif operation == MULTIPLY:
        result[0] = a * b
    elif not isfinite(a) or not isfinite(b) or operation > POWER:
        return False
    elif operation == DIVIDE:
        result[0] = a / b
    elif operation == POWER:
        if a == 0 or (a < 0 and b != floor(b)):
            return False
        result[0] = -pow(-a, b) if a < 0 and fmod(b, 2) != 0 else pow(fabs(a), b)
    else:
        remainder = float_remainder(a, b)
        quotient = (a - remainder) / b
        if remainder != 0 and (remainder < 0) != (b < 0):
            remainder, quotient = remainder + b, quotient - 1
        if operation == MODULO:
            result[0] = remainder if remainder != 0 else copysign(0, b)
        elif quotient == 0:
            result[0] = copysign(0, a / b)
        else:
            result[0] = floor(quotient) + (quotient - floor(quotient) > 0.5)
    return isfinite(result[0])


cdef inline int int_order(int64_t a, int64_t b) noexcept nogil:
    return LESS if a < b else EQUAL if a == b else GREATER


cdef inline int float_order(double a, double b) noexcept nogil:
    """0 for NaN."""
    return LESS if a < b else EQUAL if a == b else GREATER if a > b else 0


cdef inline int text_order(const Text* a, const Text* b) noexcept nogil:
    cdef size_t shared = min(a.size, b.size)
    cdef int order = memcmp(a.data, b.data, shared) if shared else 0
    return int_order(order, 0) if order else int_order(a.size, b.size)
