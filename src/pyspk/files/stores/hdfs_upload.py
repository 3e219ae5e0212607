"""A file on its way into HDFS.

For ten minutes after a data node has died, the name node still gives it new blocks, and hdfs-native cannot ask for
other nodes. So a file's start is kept until such a failure would have shown, and the file begins again. For a later
block its task has to. `hsync` would tell sooner, but mostly hangs on a failed pipeline.
"""

import functools
import io
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from pyspk.errors import StoreOutageError
from pyspk.files.stores.base import R, path_of
from pyspk.files.stores.hdfs_calls import call_once
from pyspk.files.stores.name_service import NameService
from pyspk.files.stores.uploads import Upload

PART_BYTES = 1 << 20
KEPT_BYTES, KEPT_SECONDS = 16 << 20, 1  # hdfs-native queues up to 13 MB
ATTEMPTS, ATTEMPTS_WITH_ALL_REPLICAS = 30, 5


class HdfsUpload(Upload):
    def __init__(self, url: str, client: Any, service: NameService, options: Any) -> None:
        super().__init__(PART_BYTES)
        self._url, self._path, self._client, self._service, self._options = url, path_of(url), client, service, options
        self._kept: list[bytes] | None = []
        self._most_kept = min(KEPT_BYTES, options.block_size or KEPT_BYTES) // PART_BYTES
        self._replicas_owed: int | None = None
        self._begin()

    def _ask(self, request: Callable[[], R]) -> R:
        return self._service.patiently(lambda: call_once("write", self._url, request))

    def _begin(self) -> None:
        self._writer, self._first_sent = self._ask(lambda: self._client.create(self._path, self._options)), math.inf
        io.RawIOBase.close(self._writer)  # or dropping it would try at length to complete the file

    def _send(self, part: bytes, is_last: bool) -> None:
        if self._kept is None:
            self._send_all([part], is_last)
        else:
            self._send_start(self._kept, part, is_last)
        if is_last and self._replicas_owed:
            self._ask(lambda: self._client.set_replication(self._path, self._replicas_owed))

    def _send_start(self, kept: list[bytes], part: bytes, is_last: bool) -> None:
        kept.append(part)
        for attempt in range(1, ATTEMPTS + 1):
            self._first_sent = min(self._first_sent, now := time.monotonic())
            try:
                self._send_all([part] if attempt == 1 else kept, is_last)
                break
            except StoreOutageError:
                if attempt == ATTEMPTS:
                    raise
                if attempt == ATTEMPTS_WITH_ALL_REPLICAS and not self._replicas_owed:
                    self._put_off_a_replica()
                self._begin()
        if len(kept) >= self._most_kept or now - self._first_sent > KEPT_SECONDS:
            self._kept = None

    def _put_off_a_replica(self) -> None:
        """With as many replicas as nodes, every choice includes the dead one. HDFS makes the last replica later."""
        self._replicas_owed = self._ask(lambda: self._client.get_file_info(self._path)).replication
        self._options.replication = max(1, (self._replicas_owed or 1) - 1)

    def _send_all(self, parts: Sequence[bytes], is_last: bool) -> None:
        for part in filter(None, parts):
            self._watch(functools.partial(self._writer.write, part))
        if is_last:
            self._watch(self._writer.close)

    def _watch(self, request: Callable[[], object]) -> None:
        """Now and then hdfs-native waits for ever on a pipeline that has failed."""
        outcome: Future[object] = Future()

        def carry_out() -> None:
            try:
                outcome.set_result(call_once("write", self._url, request))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=carry_out, daemon=True).start()
        try:
            outcome.result(self._service.write_seconds)
        except TimeoutError:
            raise StoreOutageError(f"cannot write {self._url}: the data nodes do not answer") from None
