"""The names under which programs catch a failed job."""

from pyspk.errors import JobError

__all__ = ["Py4JError", "Py4JJavaError", "PythonException"]

Py4JError = Py4JJavaError = PythonException = JobError
