"""The driver's line to one node: orders go out in order, and a poll that is always waiting brings the news."""

import asyncio
import os
import pickle
from collections.abc import Callable
from typing import Any

from pyspk.backends.dask import wire
from pyspk.executor.serve import RecentStages
from pyspk.runtime.messages import StoredFile


class Link:
    """It lives on the backend's event loop."""

    def __init__(self, node: str, slots: int, send: wire.Send, timeout: float, is_direct: bool) -> None:
        self.node, self.slots, self.works = node, slots, RecentStages[None]()
        self._send, self._timeout, self._is_direct = send, timeout, is_direct
        self._orders: list[wire.Order] = []
        self._has_orders = asyncio.Event()
        self.failure: asyncio.Future[str] = asyncio.get_running_loop().create_future()  # how it was lost
        self._tasks: set[asyncio.Future[Any]] = set()

    def start(self, work: Any) -> asyncio.Future[Any]:
        """Run a coroutine while the node lasts. If it fails, the node is given up."""
        task: asyncio.Future[Any] = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._note_end)
        if self.failure.done():
            task.cancel()
        return task

    def _note_end(self, task: asyncio.Future[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) is not None:
            self.give_up(f"was on a worker that was lost ({error})")

    def give_up(self, how: str) -> None:
        if not self.failure.done():
            self.failure.set_result(how)
        for task in list(self._tasks):
            task.cancel()

    async def call(self, method: str, waits_for_ever: bool = False, **arguments: Any) -> Any:
        return await wire.call(self._send, self.node, None if waits_for_ever else self._timeout, method, **arguments)

    def order(self, order: wire.Order) -> None:
        self._orders.append(order)
        self._has_orders.set()

    async def send_orders(self) -> None:
        while await self._has_orders.wait():
            self._has_orders.clear()
            orders, self._orders = self._orders, []
            await self.call("order", waits_for_ever=True, pickled=pickle.dumps(orders, pickle.HIGHEST_PROTOCOL))

    async def listen(self, hear: Callable[["Link", Any], None]) -> None:
        while True:
            for news in pickle.loads(await self.call("poll", is_direct=self._is_direct)):
                hear(self, news)

    async def download(self, file: StoredFile, path: str) -> bool:
        size = None
        try:
            with open(path, "wb") as opened:
                [size] = await wire.download(self._send, self._timeout, [file], None, opened.write)
        finally:
            if size is None:
                os.unlink(path)
        return size is not None

    async def copy(self, file: StoredFile, name: str, shared: str | None = None) -> bool:
        """Have the node keep a copy of another's file. False if it could not get one."""
        return bool(await self.call("copy", waits_for_ever=True, file=tuple(file), name=name, shared=shared))

    async def upload(self, file: Any, name: str, shared: str) -> None:
        while data := file.read(wire.CHUNK_BYTES):
            await self.call("put", name=name, data=data, shared=None)
        await self.call("put", name=name, data=b"", shared=shared)
