"""The exceptions that pyspk raises."""

import re

SQL_STATES = {
    "UNRESOLVED_COLUMN": "42703",
    "TABLE_OR_VIEW_NOT_FOUND": "42P01",
    "PARSE_SYNTAX_ERROR": "42601",
    "NUM_COLUMNS_MISMATCH": "42826",
    "AMBIGUOUS_REFERENCE": "42704",
    "DATATYPE_MISMATCH": "42K09",
    "PATH_NOT_FOUND": "42K03",
    "DIVIDE_BY_ZERO": "22012",
    "CAST_INVALID_INPUT": "22018",
}


class PySparkException(Exception):
    """The base of the errors that the engine reports. A message may start with Spark's `[CONDITION]`."""

    def getCondition(self) -> str | None:
        match = re.match(r"\[([A-Z0-9_.]+)\]", str(self))
        return match[1] if match else None

    getErrorClass = getCondition

    def getSqlState(self) -> str | None:
        """Known for the commonest conditions only."""
        return SQL_STATES.get((self.getCondition() or "").partition(".")[0])

    def getMessage(self) -> str:
        return str(self)

    @property
    def desc(self) -> str:
        return str(self)


class PySparkRuntimeError(PySparkException, RuntimeError):
    """The API was used in a way that cannot work."""


class PySparkValueError(PySparkException, ValueError):
    pass


class PySparkTypeError(PySparkException, TypeError):
    pass


class PySparkIndexError(PySparkException, IndexError):
    pass


class PySparkKeyError(PySparkException, KeyError):
    pass


class PySparkAttributeError(PySparkException, AttributeError):
    pass


class PySparkAssertionError(PySparkException, AssertionError):
    """`data` holds the rows that differ, where they were asked for."""

    def __init__(self, condition: str, details: str = "", data: object = None) -> None:
        super().__init__(condition, details)
        self.data = data

    def __str__(self) -> str:
        return "[{}] {}".format(*self.args) if self.args[1] else str(self.args[0])

    def getMessageParameters(self) -> dict[str, str]:
        return {"error_msg": self.args[1]}


class AnalysisException(PySparkException):
    """A query names something that is not there, or combines types that do not go together."""


class ParseException(AnalysisException):
    pass


class IllegalArgumentException(PySparkException):
    pass


class NumberFormatException(IllegalArgumentException):
    pass


class ArithmeticException(PySparkException):
    pass


class ArrayIndexOutOfBoundsException(PySparkException):
    pass


class DateTimeException(PySparkException):
    pass


class SparkRuntimeException(PySparkException):
    """A query failed on its data."""


class SparkUpgradeException(PySparkException):
    """Spark before 3.0 gave another answer, and a setting has to say which is wanted."""


class SparkNoSuchElementException(PySparkException):
    pass


class QueryExecutionException(PySparkException):
    pass


class NeverRaised(PySparkException):
    """Stands for those of PySpark's errors that pyspk has no cause for, so that programs can catch them."""


StreamingQueryException = UnknownException = NeverRaised
CapturedException = PySparkException


class NotSupportedError(PySparkException, NotImplementedError):
    """A PySpark feature that pyspk lacks."""

    def __init__(self, feature: str, advice: str = "") -> None:
        super().__init__(feature, advice)

    def __str__(self) -> str:
        feature, advice = self.args
        return f"pyspk does not support {feature}. {advice}".rstrip()


PySparkNotImplementedError = UnsupportedOperationException = NotSupportedError


class JobError(PySparkException):
    """A job failed or was cancelled. Where a task raised, `__cause__` is that exception."""

    @property
    def java_exception(self) -> "JobError":
        """Programs that catch `Py4JJavaError` look here for the details."""
        return self

    def toString(self) -> str:
        return str(self)


class BadRowError(JobError, SparkRuntimeException):
    """A stage of `ml` met a row that it cannot use. Spark raises now one of these bases, now the other."""


class PathError(JobError):
    """An input is missing or unreadable, or an output is in the way."""


class CorruptDataError(PySparkException):
    """Stored bytes are cut short or damaged."""
