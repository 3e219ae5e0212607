"""Finds what kinds of values JSON texts hold in each place, for inferring a schema."""

cimport cython
from libc.stdint cimport int64_t

from pyspk._native.digits cimport Digits, read_digits
from pyspk._native.json.buffers cimport Names, Span, Texts, string_at
from pyspk._native.json.scalars cimport read_whole
from pyspk._native.json.tokens cimport (
    BAD, CLOSE_ARRAY, CLOSE_OBJECT, FALSE, NOT_FINITE, NOTHING, NULL_VALUE, OPEN_ARRAY, OPEN_OBJECT, STRING, TRUE,
    WHOLE, Token, Tokens,
)

cdef enum:
    MAX_PRECISION = 38

cpdef enum Kind:
    BOOLEAN = 1
    LONG = 2
    DECIMAL = 4
    DOUBLE = 8
    TEXT = 16
    ARRAY = 32
    OBJECT = 64
    NEGATIVE_SCALE = 128  # a decimal such as 1e2


@cython.final
@cython.trashcan(True)
cdef class Shape:
    """All the values seen in one place."""

    cdef readonly int kinds
    cdef readonly int whole_digits, scale  # the most among its decimals
    cdef readonly set texts  # its strings, if they are wanted
    cdef readonly Shape items
    cdef Names names
    cdef list members  # for each name, a shape for each time that one object has it
    cdef int64_t last_object  # as a name's first member: the object that last had the name, and how often
    cdef Py_ssize_t repeats

    def fields(self):
        cdef Span name
        found = []
        for number, shapes in enumerate(self.members or ()):
            name = string_at(self.names.names, number)
            found += [(name.data[:name.size].decode(), shape) for shape in shapes]
        return found


@cython.final
cdef class Surveyor:
    """A malformed text must leave no trace. So each is first only compared, and read again if it holds news."""

    cdef Tokens tokens
    cdef bint primitives_as_text, prefers_decimal, keeps_texts
    cdef bint is_noting, has_news
    cdef int64_t objects

    def __cinit__(self, Tokens tokens not None, bint primitives_as_text, bint prefers_decimal, bint keeps_texts):
        self.tokens, self.primitives_as_text = tokens, primitives_as_text
        self.prefers_decimal, self.keeps_texts = prefers_decimal, keeps_texts

    def shape_of(self, bytes text not None):
        """None if it is malformed."""
        return self.whole_shape(Span(text, len(text)))

    def survey(self, texts):
        """A shape for each odd text, or None if it is malformed. Then one for all objects, alone or in arrays."""
        cdef Texts source = Texts(texts)
        cdef Shape records = Shape()
        cdef Py_ssize_t index
        for index in range(source.length):
            if not self.merge(source.at(index), records):
                yield self.whole_shape(source.at(index))
        yield records

    cdef Shape whole_shape(self, Span text):
        cdef Shape shape = Shape()
        self.is_noting = True
        self.tokens.begin(text)
        return shape if self.tokens.next() != BAD and self.visit(shape) else None

    cdef bint merge(self, Span text, Shape records) except -1:
        self.is_noting = self.has_news = False
        if not self.visit_records(text, records):
            return False
        self.is_noting = True
        return not self.has_news or self.visit_records(text, records)

    cdef bint visit_records(self, Span text, Shape records) except -1:
        self.tokens.begin(text)
        cdef Token token = self.tokens.next()
        if token != OPEN_ARRAY:
            return token == NOTHING or (token == OPEN_OBJECT and self.visit(records))
        while self.tokens.next() == OPEN_OBJECT:
            if not self.visit(records):
                return False
        return self.tokens.depth == 0

    cdef inline bint is_known(self, Shape shape, int kind) noexcept:
        if not shape.kinds & kind:
            self.has_news = True
            if not self.is_noting:
                return False
            shape.kinds |= kind
        return True

    cdef bint visit(self, Shape shape) except -1:
        """The value at the current token. False if it is malformed."""
        cdef Token token = self.tokens.token
        cdef int64_t number
        if token == OPEN_OBJECT:
            return self.visit_object(shape) if self.is_known(shape, OBJECT) else self.tokens.skip_children()
        if token == OPEN_ARRAY:
            return self.visit_array(shape) if self.is_known(shape, ARRAY) else self.tokens.skip_children()
        if token == STRING:
            return self.tokens.finish_string() and self.visit_string(shape, self.tokens.text)
        if token == NULL_VALUE or token == NOTHING:
            return True
        if self.primitives_as_text:
            self.visit_string(shape, Span("?", 1))
        elif token == TRUE or token == FALSE:
            self.is_known(shape, BOOLEAN)
        elif token == WHOLE and read_whole(self.tokens.text, &number):
            self.is_known(shape, LONG)
        elif token == NOT_FINITE and self.prefers_decimal:
            return False
        elif not ((token == WHOLE or self.prefers_decimal) and self.visit_decimal(shape, self.tokens.text, False)):
            self.is_known(shape, DOUBLE)
        return True

    cdef bint visit_string(self, Shape shape, Span text) except -1:
        if text.size == 0 or (self.prefers_decimal and self.visit_decimal(shape, text, True)):
            return True
        self.is_known(shape, TEXT)
        self.has_news |= self.keeps_texts
        if self.keeps_texts and self.is_noting:
            if shape.texts is None:
                shape.texts = set()
            shape.texts.add(text.data[:text.size])
        return True

    cdef bint visit_decimal(self, Shape shape, Span text, bint is_quoted) noexcept:
        """False if no decimal type holds it."""
        cdef Digits digits
        if not read_digits(text, &digits):
            return False
        cdef int64_t whole_digits = max(digits.count, 1) - digits.scale, scale = max(digits.scale, 0)
        if max(whole_digits, 0) + scale > MAX_PRECISION or (is_quoted and (whole_digits < 0 or digits.scale < 0)):
            return False
        self.is_known(shape, DECIMAL if digits.scale >= 0 else NEGATIVE_SCALE)
        self.has_news |= whole_digits > shape.whole_digits or scale > shape.scale
        if self.is_noting:
            shape.whole_digits, shape.scale = max(shape.whole_digits, whole_digits), max(shape.scale, scale)
        return True

    cdef bint visit_array(self, Shape shape) except -1:
        cdef Token token
        if shape.items is None:
            shape.items = Shape()
        while True:
            token = self.tokens.next()
            if token == CLOSE_ARRAY or token == BAD or not self.visit(shape.items):
                return token == CLOSE_ARRAY

    cdef bint visit_object(self, Shape shape) except -1:
        cdef Token token
        cdef Shape member
        if shape.names is None:
            shape.names, shape.members = Names(), []
        self.objects += 1
        cdef int64_t this = self.objects
        while True:
            token = self.tokens.next()
            if token == CLOSE_OBJECT or token == BAD:
                return token == CLOSE_OBJECT
            member = self.member(shape, self.tokens.current_name(), this)
            self.has_news |= member is None
            if self.tokens.next() == BAD or not (self.tokens.skip_children() if member is None else self.visit(member)):
                return False

    cdef Shape member(self, Shape shape, Span name, int64_t of_object):
        cdef Py_ssize_t number = shape.names.add(name) if self.is_noting else shape.names.find(name)
        if number < 0:
            return None
        if number == len(shape.members):
            shape.members.append([Shape()])
        cdef list shapes = <list>shape.members[number]
        cdef Shape first = <Shape>shapes[0]
        first.repeats = first.repeats + 1 if first.last_object == of_object else 0
        first.last_object = of_object
        if first.repeats == len(shapes) and self.is_noting:
            shapes.append(Shape())
        return <Shape>shapes[first.repeats] if first.repeats < len(shapes) else None
