"""What a commit raises when another has got in its way, under the names of the module `delta.exceptions`."""

from pyspk.errors import PySparkException


class DeltaConcurrentModificationException(PySparkException):
    """Nothing was changed, and the statement can be run again."""


class ConcurrentWriteException(DeltaConcurrentModificationException):
    condition = "DELTA_CONCURRENT_WRITE"


class MetadataChangedException(DeltaConcurrentModificationException):
    condition = "DELTA_METADATA_CHANGED"


class ProtocolChangedException(DeltaConcurrentModificationException):
    condition = "DELTA_PROTOCOL_CHANGED"


class ConcurrentAppendException(DeltaConcurrentModificationException):
    condition = "DELTA_CONCURRENT_APPEND"


class ConcurrentDeleteReadException(DeltaConcurrentModificationException):
    condition = "DELTA_CONCURRENT_DELETE_READ"


class ConcurrentDeleteDeleteException(DeltaConcurrentModificationException):
    condition = "DELTA_CONCURRENT_DELETE_DELETE"


class ConcurrentTransactionException(DeltaConcurrentModificationException):
    condition = "DELTA_CONCURRENT_TRANSACTION"
