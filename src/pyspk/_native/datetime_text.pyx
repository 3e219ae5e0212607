"""Reads dates and timestamps from Arrow's string buffers, by running a grammar that was compiled into steps."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t

cpdef enum Op:
    CHARACTER  # the byte `least`
    WORD  # the first that fits of the words from `least` up to `most`; in either case, if `style` says so
    NUMBER  # of `least` to `most` digits, leaving `extra` for the numbers after it
    FRACTION  # of a second, of `least` to `most` digits
    ATTEMPT  # the next `most` steps; if they fit, go on `extra` steps after this one
    BLANKS  # spaces and tabs, and control characters too if `style` says so
    ANYTHING
    END

cpdef enum Field:
    NOTHING
    ERA
    YEAR
    SHORT_YEAR
    WEEK_YEAR
    MONTH
    WEEK
    DAY
    DAY_OF_YEAR
    WEEKDAY  # Monday is 1
    UNDATED
    HALF_DAY
    HOUR
    HOUR_TO_24
    HOUR_TO_11
    HOUR_TO_12
    MINUTE
    SECOND
    MILLISECOND
    NANOSECOND
    OFFSET_SIGN
    OFFSET_HOUR
    OFFSET_MINUTE
    OFFSET_SECOND
    NAMED_OFFSET
    ZONE

cpdef enum Style:
    UNSIGNED
    MINUS
    EITHER_SIGN
    PLUS_IF_WIDE
    SHORT_IF_TWO  # as MINUS, and two digits are a short year

cpdef enum Outcome:
    FAILED
    LOCAL
    UNIVERSAL
    FIRST_ZONE  # plus the value of the zone's word

cdef enum:
    MAX_TIMESTAMP_DAYS = 106751990
    MAX_OFFSET_SECONDS = 18 * 3600
    NO_DAY = -0x7fffffff

cdef struct Step:
    int32_t op, field, least, most, style, extra

cdef struct Word:
    int32_t start, length, value

cdef struct Reading:
    const uint8_t* at
    const uint8_t* end
    uint32_t seen  # a bit for each field
    int32_t values[32]


cdef inline bint has(const Reading* r, int field) noexcept nogil:
    return (r.seen >> field) & 1


cdef inline int32_t get(const Reading* r, int field, int32_t default) noexcept nogil:
    return r.values[field] if has(r, field) else default


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline uint8_t lower(uint8_t byte) noexcept nogil:
    return byte | 32 if <uint8_t>(byte - 65) < 26 else byte


cdef inline int64_t day_number(int64_t year, int month, int day) noexcept nogil:
    """Days since 1970. Years are taken to start in March, and are moved up so that none is negative."""
    cdef int64_t years = year - (month <= 2) + 400 * 10000000LL
    cdef int in_year = (153 * (month - 3 if month > 2 else month + 9) + 2) // 5 + day - 1
    return years * 365 + years // 4 - years // 100 + years // 400 + in_year - 146097 * 10000000LL - 719468


cdef inline int month_length(int64_t year, int month, bint is_julian) noexcept nogil:
    if month == 2:
        return 28 + (year % 4 == 0 and (is_julian or year % 100 != 0 or year % 400 == 0))
    return 30 + ((month + (month >> 3)) & 1)


cdef inline int weekday_of(int64_t day) noexcept nogil:
    return (day % 7 + 10) % 7 + 1


cdef inline int two_digits(const uint8_t* at) noexcept nogil:
    return (at[0] - 48) * 10 + at[1] - 48 if is_digit(at[0]) and is_digit(at[1]) else -10000


cdef inline bint read_usual(const uint8_t* at, Py_ssize_t length, int64_t* day, int64_t* micros) noexcept nogil:
    """A short cut for `2024-02-29` and `2024-02-29 23:59:59`."""
    cdef int year, month, date, hour, minute, second
    if (length != 10 and length != 19) or at[4] != c"-" or at[7] != c"-":
        return False
    year, month, date = two_digits(at) * 100 + two_digits(at + 2), two_digits(at + 5), two_digits(at + 8)
    if year < 0 or not 1 <= month <= 12 or not 1 <= date <= month_length(year, month, False):
        return False
    day[0], micros[0] = day_number(year, month, date), 0
    if length == 10:
        return True
    if (at[10] != c" " and at[10] != c"T") or at[13] != c":" or at[16] != c":":
        return False
    hour, minute, second = two_digits(at + 11), two_digits(at + 14), two_digits(at + 17)
    micros[0] = (hour * 3600 + minute * 60 + second) * 1000000LL
    return 0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60


cdef int hour_of(const Reading* r) noexcept nogil:
    """Negative if it is out of range, or if the fields disagree."""
    cdef int hour = get(r, HOUR, -1), within = get(r, HOUR_TO_11, -1), half = get(r, HALF_DAY, -1)
    if (has(r, HOUR) and not 0 <= hour < 24) or (has(r, HOUR_TO_11) and not 0 <= within < 12):
        return -1
    if has(r, HOUR_TO_24):
        if not 1 <= r.values[<int>HOUR_TO_24] <= 24 or (hour >= 0 and hour != r.values[<int>HOUR_TO_24] % 24):
            return -1
        hour = r.values[<int>HOUR_TO_24] % 24
    if has(r, HOUR_TO_12):
        if not 1 <= r.values[<int>HOUR_TO_12] <= 12 or (within >= 0 and within != r.values[<int>HOUR_TO_12] % 12):
            return -1
        within = r.values[<int>HOUR_TO_12] % 12
    if hour < 0:
        return max(within, 0) + 12 * max(half, 0)
    return hour if (within < 0 or within == hour % 12) and (half < 0 or half == hour // 12) else -1


cdef inline int64_t time_of(const Reading* r) noexcept nogil:
    """Microseconds into the day, or a negative number."""
    cdef int hour = hour_of(r), minute = get(r, MINUTE, 0), second = get(r, SECOND, 0)
    cdef int millis = get(r, MILLISECOND, 0)
    if hour < 0 or not 0 <= minute < 60 or not 0 <= second < 60 or not 0 <= millis < 1000:
        return -1
    return (hour * 3600 + minute * 60 + second) * 1000000LL + millis * 1000 + get(r, NANOSECOND, 0) // 1000


cdef inline int offset_of(const Reading* r) noexcept nogil:
    cdef int minute = get(r, OFFSET_MINUTE, 0), second = get(r, OFFSET_SECOND, 0)
    if minute > 59 or second > 59:
        return INT32_MAX
    return get(r, NAMED_OFFSET, get(r, OFFSET_SIGN, 1) * (get(r, OFFSET_HOUR, 0) * 3600 + minute * 60 + second))


cdef int64_t day_by_week(const Reading* r, int64_t year) noexcept nogil:
    """Weeks start on Sunday, and the first holds the first of January."""
    cdef int64_t first = day_number(year, 1, 1), after = day_number(year + 1, 1, 1)
    cdef int64_t week = get(r, WEEK, 1), weekday = get(r, WEEKDAY, 7)
    cdef int64_t day = first - weekday_of(first) % 7 + 7 * (week - 1) + weekday % 7
    if week < 1 or not 1 <= weekday <= 7 or day >= after - weekday_of(after) % 7:
        return NO_DAY
    return day if has(r, WEEK_YEAR) or day >= first else NO_DAY


@cython.final
cdef class Reader:
    """`steps` and `words` hold the structs above, and the words' text is in `letters`.

    A short year is in the hundred years from `century_start`, written as yyyymmdd. `is_legacy` gives the rules of
    Java's SimpleDateFormat. `takes_usual` says that the grammar reads ISO's plainest forms in the plain way.
    """

    cdef bytes _steps, _words, _letters
    cdef const Step* steps
    cdef const Word* words
    cdef const uint8_t* letters
    cdef int step_count, century_start
    cdef bint is_legacy, takes_usual

    def __init__(self, bytes steps, bytes words, bytes letters, int century_start, bint is_legacy, bint takes_usual):
        self._steps, self._words, self._letters = steps, words, letters
        self.steps, self.words = <const Step*><const char*>steps, <const Word*><const char*>words
        self.letters, self.step_count = letters, len(steps) // sizeof(Step)
        self.century_start, self.is_legacy, self.takes_usual = century_start, is_legacy, takes_usual

    cdef inline bint _set(self, Reading* r, int field, int32_t value) noexcept nogil:
        if has(r, field) and r.values[field] != value and field != NOTHING and not self.is_legacy:
            return False
        r.values[field] = value
        r.seen |= 1u << field
        return True

    cdef bint _word(self, const Step* step, Reading* r) noexcept nogil:
        cdef int index, place
        cdef const Word* word
        cdef const uint8_t* text
        for index in range(step.least, step.most):
            word, place = &self.words[index], 0
            if word.length > r.end - r.at:
                continue
            text = self.letters + word.start
            while place < word.length and text[place] == (lower(r.at[place]) if step.style else r.at[place]):
                place += 1
            if place == word.length:
                r.at += place
                return self._set(r, step.field, word.value)
        return False

    cdef inline bint _number(self, const Step* step, Reading* r) noexcept nogil:
        cdef const uint8_t* at = r.at
        cdef int count = 0, place, field = step.field
        cdef int64_t value = 0
        cdef uint8_t sign = 0
        if step.style != UNSIGNED and at < r.end and (at[0] == c"-" or at[0] == c"+"):
            sign = at[0]
            at += 1
            if sign == c"+" and step.style != EITHER_SIGN and step.style != PLUS_IF_WIDE:
                return False
        while count < step.most + step.extra and at + count < r.end and is_digit(at[count]):
            count += 1
        if count < step.least:
            return False
        count = max(step.least, count - step.extra)
        for place in range(count):
            value = min(value * 10 + at[place] - 48, INT32_MAX)
        if sign == c"-":
            if value == 0 and step.style != EITHER_SIGN and not self.is_legacy:
                return False
            value = -value
        elif step.style == PLUS_IF_WIDE and (sign == c"+") != (count > step.least):
            return False
        elif step.style == SHORT_IF_TWO and count == 2 and field == YEAR:
            field = SHORT_YEAR
        elif step.style == SHORT_IF_TWO and count == 2:
            value = self._full_year(value, 1231)
        r.at = at + count
        return self._set(r, field, value)

    cdef inline bint _fraction(self, const Step* step, Reading* r) noexcept nogil:
        cdef int count = 0, value = 0, worth = 100000000
        while count < step.most and r.at < r.end and is_digit(r.at[0]):
            value += (r.at[0] - 48) * worth
            worth //= 10
            count += 1
            r.at += 1
        return count >= step.least and self._set(r, NANOSECOND, value)

    cdef bint _run(self, int index, int stop, Reading* r) noexcept nogil:
        cdef const Step* step
        cdef const uint8_t* start
        cdef uint32_t seen
        while index < stop:
            step = &self.steps[index]
            index += 1
            if step.op == NUMBER:
                if not self._number(step, r):
                    return False
            elif step.op == CHARACTER:
                if r.at == r.end or r.at[0] != step.least:
                    return False
                r.at += 1
            elif step.op == ATTEMPT:
                start, seen = r.at, r.seen
                if self._run(index, index + step.most, r):
                    index += step.extra
                else:
                    r.at, r.seen = start, seen
                    index += step.most
            elif step.op == WORD:
                if not self._word(step, r):
                    return False
            elif step.op == FRACTION:
                if not self._fraction(step, r):
                    return False
            elif step.op == BLANKS:
                while r.at < r.end and (r.at[0] in b" \t" or (step.style and (r.at[0] < 32 or r.at[0] == 127))):
                    r.at += 1
            elif step.op == ANYTHING:
                r.at = r.end
            elif r.at != r.end:
                return False
        return True

    cdef inline int64_t _full_year(self, int64_t short_year, int64_t month_and_day) noexcept nogil:
        cdef int64_t year = self.century_start // 1000000 * 100 + short_year
        return year + 100 * (year * 10000 + month_and_day < self.century_start)

    cdef int64_t _day(self, const Reading* r) noexcept nogil:
        cdef int64_t year = get(r, YEAR, 1970), month = get(r, MONTH, 1), date = get(r, DAY, 1), day
        if has(r, SHORT_YEAR):
            year = self._full_year(r.values[<int>SHORT_YEAR], month * 100 + date)
            if year != get(r, YEAR, year) and not self.is_legacy:
                return NO_DAY
        if year < 1 and (has(r, ERA) or self.is_legacy):
            return NO_DAY
        year = year if get(r, ERA, 1) else 1 - year
        if has(r, WEEK_YEAR) or (has(r, WEEK) and not has(r, DAY)):
            return day_by_week(r, get(r, WEEK_YEAR, year))
        if has(r, DAY_OF_YEAR):
            month, date = 1, r.values[<int>DAY_OF_YEAR]
            while month < 12 and date > month_length(year, month, False):
                date -= month_length(year, month, False)
                month += 1
            if month != get(r, MONTH, month) or date != get(r, DAY, date):
                return NO_DAY
        if not 1 <= month <= 12 or not 1 <= date <= month_length(year, month, self.is_legacy and year < 1582):
            return NO_DAY
        if self.is_legacy and year == 1582 and month == 10 and 4 < date < 15:
            return NO_DAY
        day = day_number(year, month, date)
        if has(r, WEEKDAY) and not has(r, DAY) and not has(r, DAY_OF_YEAR):
            day += (r.values[<int>WEEKDAY] - weekday_of(day) + 7) % 7
        return day if get(r, WEEKDAY, weekday_of(day)) == weekday_of(day) and NO_DAY < day < INT32_MAX else NO_DAY

    def read(
        self, const int32_t[::1] offsets, const uint8_t[::1] data, int64_t[::1] moments, int32_t[::1] outcomes,
        bint as_days, bint applies_offsets, int64_t today,
    ):
        """Fills in each text's wall clock, in days or microseconds, and its `Outcome`."""
        cdef Py_ssize_t row
        cdef Reading r
        cdef int64_t day, micros
        cdef int offset, outcome
        with nogil:
            for row in range(moments.shape[0]):
                r.at, r.end, r.seen = &data[0] + offsets[row], &data[0] + offsets[row + 1], 0
                moments[row], outcomes[row], outcome, offset = 0, FAILED, LOCAL, 0
                if not (self.takes_usual and read_usual(r.at, r.end - r.at, &day, &micros)):
                    if not self._run(0, self.step_count, &r):
                        continue
                    day, micros, offset = today if has(&r, UNDATED) else self._day(&r), time_of(&r), offset_of(&r)
                    if day == NO_DAY or micros < 0 or not -MAX_OFFSET_SECONDS <= offset <= MAX_OFFSET_SECONDS:
                        continue
                    if applies_offsets and has(&r, ZONE):
                        outcome = FIRST_ZONE + r.values[<int>ZONE]
                    elif applies_offsets and (has(&r, OFFSET_SIGN) or has(&r, NAMED_OFFSET)):
                        outcome, micros = UNIVERSAL, micros - offset * 1000000LL
                if as_days:
                    moments[row], outcomes[row] = day, outcome
                elif -MAX_TIMESTAMP_DAYS <= day <= MAX_TIMESTAMP_DAYS:
                    moments[row], outcomes[row] = day * 86400000000LL + micros, outcome
