"""Turns what DuckDB raises into Spark's errors.

Only text comes out of DuckDB. So an error of ours goes in as a numbered marker, and is looked up by that. DuckDB's own
errors have no codes, and this is the one place that reads their wording.
"""

import itertools
import re
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from pyspk import errors
from pyspk.errors import PySparkException, QueryContext
from pyspk.sql.logical.expressions import Failure

MARKER = re.compile(r"pyspk (failure|kernel) (\d+): ?(.*?)(?:\n\n(?:At:|LINE \d).*)?$", re.DOTALL)
ARITHMETIC = {"+": "addition", "-": "subtraction", "*": "multiplication"}  # as DuckDB names what overflowed
DAMAGED_PAGE = (
    r"Parquet|GZIP|Snappy|ZSTD|LZ4|Brotli|TProtocol|Varint|Variable-length int|Out of buffer|don't know what type"
)
MAX_CONTEXTS = 3
MAX_SET_ASIDE = 256  # each thread of a failing query may leave one that is never asked for


class _Native(NamedTuple):
    wording: str
    error_class: type[PySparkException]
    condition: str
    message: str


NATIVE_ERRORS = (
    _Native(
        r"Overflow in \w+ of DECIMAL|Could not cast value .* to DECIMAL|Casting value .* to type DECIMAL",
        errors.ArithmeticException,
        "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
        "A decimal has more digits than its type. The try_ functions give null instead.",
    ),
    _Native(
        "Overflow|out of range|Could not cast value|Casting value",
        errors.ArithmeticException,
        "ARITHMETIC_OVERFLOW",
        "A number overflowed its type. The try_ functions give null instead.",
    ),
    _Native(
        "More than one row returned",
        errors.SparkRuntimeException,
        "SCALAR_SUBQUERY_TOO_MANY_ROWS",
        "A subquery used as a value gave more than one row.",
    ),
    _Native(
        "Map keys must be unique", errors.SparkRuntimeException, "DUPLICATED_MAP_KEY", "A map has the same key twice."
    ),
    _Native("Map keys can ?not be NULL", errors.SparkRuntimeException, "NULL_MAP_KEY", "A map has a null key."),
    _Native(
        "does not align",
        errors.SparkRuntimeException,
        "MAP_KEY_VALUE_DIFF_SIZES",
        "A map has more or fewer keys than values.",
    ),
    _Native(
        "Out of Memory",
        errors.SparkRuntimeException,
        "UNABLE_TO_ACQUIRE_MEMORY",
        "The query needs more than spark.executor.memory, or more disk to spill to.",
    ),
)

_set_aside: OrderedDict[int, tuple[str, PySparkException]] = OrderedDict()
_numbers = itertools.count()


def set_aside(kernel: str, error: PySparkException) -> str:
    """Keep what a kernel raised. Gives the marker to raise in its place."""
    _set_aside[number := next(_numbers)] = kernel, error
    if len(_set_aside) > MAX_SET_ASIDE:
        _set_aside.popitem(last=False)
    return f"pyspk kernel {number}:"


def _marker(number: int) -> str:
    return f"pyspk failure {number}: "


class ErrorSources:
    """The places in one query that can raise. It travels with the query."""

    def __init__(self) -> None:
        self._failures: list[tuple[type[PySparkException], str | None]] = []
        self._contexts: dict[str, list[QueryContext]] = {}  # by a marker, a kernel's name or an arithmetic sign

    def marker_for(self, failure: Failure) -> str:
        self._failures.append((failure.error_class, failure.condition))
        return _marker(len(self._failures) - 1)

    def note(self, name: str, context: QueryContext | None) -> None:
        """DuckDB does not tell which call failed, so an error lists the first few that may have."""
        known = self._contexts.setdefault(name, [])
        if context is not None and len(known) < MAX_CONTEXTS and context not in known:
            known.append(context)

    def translate(self, error: Exception) -> PySparkException:
        text = str(error)
        if not (match := MARKER.search(text)):
            return self._from_wording(text)
        if match[1] == "kernel":
            kernel, raised = _set_aside.pop(int(match[2]))
            return raised.with_contexts(self._contexts.get(kernel, ()))
        error_class, condition = self._failures[int(match[2])]
        parameters = {"errorMessage": match[3]} if condition == "USER_RAISED_EXCEPTION" else {}
        raised = error_class.of(condition, match[3], **parameters) if condition else error_class(match[3])
        return raised.with_contexts(self._contexts.get(_marker(int(match[2])), ()))

    def _from_wording(self, text: str) -> PySparkException:
        headline = text.partition("\n")[0]
        path = re.search(r"""["'](/[^"']+)["']""", headline)
        if not path and re.search(DAMAGED_PAGE, headline):
            return errors.PathError.of(
                "FAILED_READ_FILE",
                f"A Parquet file that the query reads is damaged ({headline}). "
                "The option ignoreCorruptFiles skips the rest of such a file, and logs its name.",
            )
        for native in NATIVE_ERRORS:
            if re.search(native.wording, headline):
                return native.error_class.of(native.condition, native.message).with_contexts(
                    self._overflowing(headline)
                )
        if path:
            problem = "cannot be read or written: it is missing or damaged, or the disk is full."
            return errors.PathError.of("FAILED_READ_FILE", f"{path[1]} {problem}", path=path[1])
        return errors.QueryExecutionException.of(
            "INTERNAL_ERROR",
            "pyspk could not run this query. This error's getMessageParameters() has the details for a bug report.",
            message=text,
        )

    def _overflowing(self, headline: str) -> Sequence[QueryContext]:
        signs = (sign for sign, name in ARITHMETIC.items() if f"Overflow in {name}" in headline)
        return self._contexts.get(next(signs, ""), ())
