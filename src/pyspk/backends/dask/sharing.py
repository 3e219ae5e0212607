"""Spreads broadcasts and users' files. The driver sends each to one node, and nodes that have it pass it on."""

import asyncio
import os
import tarfile
import uuid
from collections import Counter
from contextlib import suppress
from typing import IO

from pyspk.backends.dask import wire
from pyspk.backends.dask.link import Link
from pyspk.runtime.messages import StoredFile
from pyspk.runtime.node import Scratch
from pyspk.runtime.peers import USER_FILES

COPIES_AT_A_TIME = 2  # that one node serves


class _Shared:
    def __init__(self, name: str) -> None:
        self.name = name
        self.stored_as = f"added-{uuid.uuid4().hex}" if name.startswith(USER_FILES) else name
        self.size = 0
        self.holders: dict[Link, None] = {}
        self.serving: Counter[Link | None] = Counter()  # None is the driver
        self.changed = asyncio.Event()


class Sharing:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._shared: dict[str, _Shared] = {}

    async def deliver(self, link: Link, name: str) -> None:
        shared, tried = self._shared.setdefault(name, _Shared(name)), set[Link | None]()
        while link not in shared.holders:
            holders = [each for each in shared.holders if each not in tried and not each.failure.done()]
            source = min(holders, key=shared.serving.__getitem__, default=None)
            if shared.serving[source] >= (COPIES_AT_A_TIME if source else 1):
                shared.changed.clear()
                await shared.changed.wait()
                continue
            shared.serving[source] += 1
            tried.add(source)
            try:
                if source is None and not await self._send(link, shared):
                    link.order(wire.Refuse(name))
                    return
                if source is None or await link.copy(
                    StoredFile(source.node, shared.stored_as, shared.size), shared.stored_as, name
                ):
                    shared.holders[link] = None
            finally:
                shared.serving[source] -= 1
                shared.changed.set()

    async def _send(self, link: Link, shared: _Shared) -> bool:
        if shared.name.startswith(USER_FILES) and not shared.size:
            await asyncio.to_thread(self._pack, shared)
        if (file := self._open(shared)) is None:
            return False
        with file:
            shared.size = os.fstat(file.fileno()).st_size
            await link.upload(file, shared.stored_as, shared.name)
        return True

    def _pack(self, shared: _Shared) -> None:
        entry = shared.name.removeprefix(USER_FILES)
        with tarfile.open(os.path.join(self._scratch.disk, shared.stored_as), "w") as archive:
            archive.add(os.path.join(self._scratch.user_files, entry), entry)

    def _open(self, shared: _Shared) -> IO[bytes] | None:
        for path in self._scratch.paths(shared.stored_as):
            with suppress(FileNotFoundError):
                return open(path, "rb")
        return None

    def drop_deleted(self) -> None:
        """The nodes' copies of a broadcast go when the driver's does."""
        for shared in [each for each in self._shared.values() if each.holders and not each.serving.total()]:
            if not any(map(os.path.exists, self._scratch.paths(shared.stored_as))):
                del self._shared[shared.name]
                for link in shared.holders:
                    link.order(wire.Delete([shared.stored_as]))
