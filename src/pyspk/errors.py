"""The exceptions that pyspk raises."""


class PySparkException(Exception):
    """The base of the errors that the engine reports."""


class PySparkRuntimeError(PySparkException, RuntimeError):
    """The API was used in a way that cannot work."""


class NotSupportedError(PySparkException, NotImplementedError):
    """A PySpark feature that pyspk lacks."""

    def __init__(self, feature: str, advice: str = "") -> None:
        super().__init__(feature, advice)

    def __str__(self) -> str:
        feature, advice = self.args
        return f"pyspk does not support {feature}. {advice}".rstrip()


class JobError(PySparkException):
    """A job failed or was cancelled. Where a task raised, `__cause__` is that exception."""

    @property
    def java_exception(self) -> "JobError":
        """Programs that catch `Py4JJavaError` look here for the details."""
        return self

    def getMessage(self) -> str:
        return str(self)

    toString = getMessage


class PathError(JobError):
    """An input is missing or unreadable, or an output is in the way."""


class CorruptDataError(PySparkException):
    """Stored bytes are cut short or damaged."""
