"""hdfs-native's errors as ours."""

import re
from collections.abc import Callable

from pyspk.errors import StoreOutageError
from pyspk.files.stores.base import R, trying_to

# hdfs-native has one class for these and for refusals.
OUTAGE = re.compile(r"StandbyException|RetriableException|^(?:IOError|DataTransferError|OperationFailed)")


def call_once(action: str, url: str, request: Callable[[], R]) -> R:
    with trying_to(action, url):
        try:
            return request()
        except (FileNotFoundError, FileExistsError, IsADirectoryError):
            raise
        except (OSError, RuntimeError) as error:
            cause = str(error).partition("\\n\\tat ")[0].partition("\n\tat ")[0]  # without Java's stack
            if isinstance(error, OSError) or OUTAGE.search(cause):
                raise StoreOutageError(f"cannot {action} {url}: {cause}") from None
            raise RuntimeError(cause) from None
