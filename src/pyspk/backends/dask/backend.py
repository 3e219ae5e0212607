"""The driver's side of a cluster: a node on each worker, seen by the scheduler as one set of executors."""

import asyncio
import contextlib
import functools
import itertools
import os
import pickle
import queue
import threading
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from typing import Any

from distributed import Client
from distributed.comm.addressing import get_address_host

from pyspk import settings
from pyspk._native.column import Column
from pyspk.backends.dask import masters, wire
from pyspk.backends.dask.link import Link
from pyspk.backends.dask.plugin import NodePlugin
from pyspk.backends.dask.sharing import Sharing
from pyspk.backends.local.node import make_scratch
from pyspk.errors import PySparkRuntimeError
from pyspk.plan.work import Computation
from pyspk.runtime.logs import log
from pyspk.runtime.messages import PartitionId, StoredFile, TaskReport
from pyspk.runtime.node import Scratch, sweep_abandoned
from pyspk.scheduler.protocol import (
    BarrierReached,
    Event,
    ExecutorAdded,
    ExecutorLost,
    Launch,
    Load,
    NodeLost,
    TaskReported,
)

DRIVER = "driver"  # the node of results, once they have been fetched
LOOK_SECONDS = 0.5  # between looks for new workers
RETRY_SECONDS = 5  # before a worker that would not start a node is asked again
STOP_SECONDS = 5


class DaskBackend:
    """The methods of `Backend` hand their work to an event loop on a thread of its own, which has all the state."""

    def __init__(self, conf: Mapping[str, str], find_master: Callable[[Scratch], masters.Master]) -> None:
        self._conf, self._folder, self._timeout = dict(conf), os.getcwd(), settings.NETWORK_TIMEOUT.of(conf)
        self.max_failures, self.pool_bytes = settings.MAX_FAILURES.of(conf), 0
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._failure: Exception | None = None  # which ends the application
        self._wanted_load: asyncio.Future[Load] | None = None
        self._links: dict[str, Link] = {}  # by node
        self._claimed: dict[str, int] = {}  # the slots on each worker that has a node or is getting one
        self._executors: dict[int, tuple[Link, int]] = {}  # each with its id on its node
        self._ids: dict[tuple[str, int], int] = {}
        self._new_ids = itertools.count()
        self._copies: dict[int, dict[PartitionId, int]] = {}  # by task: the copies that its blocks need
        self._last_work = -1, b""
        self._background: set[asyncio.Task[None]] = set()
        self._owner = make_scratch(conf, None, 0)
        self.scratch = self._owner.scratch
        for folder in self.scratch:  # no node runs here to remove what a killed driver has left
            sweep_abandoned(os.path.dirname(folder))
        self._sharing, self._cleanup = Sharing(self.scratch), contextlib.AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="pyspk-cluster", daemon=True)
        self._thread.start()
        try:
            asyncio.run_coroutine_threadsafe(self._join(find_master(self.scratch)), self._loop).result()
            self.application_id = self._master.application_id
        except BaseException:
            self.stop()
            raise

    @property
    def slots(self) -> int:
        return max(2, self._master.expected_slots(), sum(link.slots for link in list(self._links.values())))

    def poll(self, timeout: float | None) -> list[Event]:
        events: list[Event | None] = []
        with contextlib.suppress(queue.Empty):
            events.append(self._events.get(timeout=timeout))
            while True:
                events.append(self._events.get_nowait())
        if self._failure is not None:
            raise self._failure
        return [event for event in events if event is not None]

    def wake(self) -> None:
        self._events.put(None)

    def watch(self, load: Callable[[], Load]) -> None:
        if (wanted := self._wanted_load) is not None:
            self._wanted_load, found = None, load()
            self._loop.call_soon_threadsafe(lambda: None if wanted.done() else wanted.set_result(found))

    def launch(self, command: Launch) -> None:
        if self._last_work[0] != command.work.key:
            self._last_work = command.work.key, pickle.dumps(command.work, pickle.HIGHEST_PROTOCOL)
        pickled_task = pickle.dumps(command.task, pickle.HIGHEST_PROTOCOL)
        self._loop.call_soon_threadsafe(self._launch, command, self._last_work[1], pickled_task)

    def kill(self, executor: int) -> None:
        self._loop.call_soon_threadsafe(self._kill, executor)

    def answer(self, executor_id: int, message: object) -> None:
        self._loop.call_soon_threadsafe(self._answer, executor_id, message)

    def delete(self, files: Sequence[StoredFile]) -> None:
        names: defaultdict[str, list[str]] = defaultdict(list)
        for file in files:
            names[file.node].append(file.name)
        for name in names.pop(DRIVER, ()):
            self.scratch.delete(name)
        with contextlib.suppress(RuntimeError):  # it has stopped, and the files are gone
            for node, each in names.items():
                self._loop.call_soon_threadsafe(self._order, node, wire.Delete(each))

    def read(self, file: StoredFile) -> Iterator[Column]:
        return self.scratch.batches_of(file)

    def stop(self) -> None:
        try:
            asyncio.run_coroutine_threadsafe(self._leave(), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._owner.close()

    # Membership

    async def _join(self, master: masters.Master) -> None:
        self._master = master
        self._client: Client = await self._cleanup.enter_async_context(master.client())
        await asyncio.gather(*(self._open(*each) for each in await self._new_workers()))
        if not self._links and master.application_id is None:
            log.warning("The cluster has no worker yet. Jobs wait for one.")
        self._spawn(self._look_for_workers())
        self._spawn(self._follow_load())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._background.add(task := asyncio.create_task(work))
        task.add_done_callback(self._background.discard)

    async def _new_workers(self) -> list[tuple[str, int]]:
        found = []
        for address, threads in sorted((await self._client.nthreads()).items()):
            free = (settings.MAX_CORES.of(self._conf) or 1 << 30) - sum(self._claimed.values())
            if address not in self._claimed and (
                slots := min(threads, free, settings.EXECUTOR_CORES.of(self._conf) or threads)
            ):
                self._claimed[address] = slots
                found.append((address, slots))
        return found

    async def _look_for_workers(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS if self._links else LOOK_SECONDS / 10)
            self._sharing.drop_deleted()
            try:
                for address, slots in await self._new_workers():
                    self._spawn(self._open_or_warn(address, slots))
            except OSError as error:
                log.warning("The cluster's master is lost, so no more workers can join: %s", error)
                break
        while self._links:
            await asyncio.sleep(LOOK_SECONDS)
        self._fail(PySparkRuntimeError("the cluster has lost its master and all its workers"))

    def _fail(self, error: Exception) -> None:
        self._failure = error
        self.wake()

    async def _follow_load(self) -> None:
        while True:
            wanted = self._wanted_load = self._loop.create_future()
            self.wake()
            load = await wanted
            busy, storing = ({*map(wire.address_of, nodes & self._links.keys())} for nodes in load[2:])
            try:
                await self._master.follow(self._client, load._replace(busy_nodes=busy, storing_nodes=storing))
            except PySparkRuntimeError as error:
                return self._fail(error)
            await asyncio.sleep(LOOK_SECONDS)

    async def _open_or_warn(self, address: str, slots: int) -> None:
        try:
            await self._open(address, slots)
        except PySparkRuntimeError as error:  # it stays claimed, so that this is said once
            self._claimed[address] = 0
            log.warning("%s", error)
            if self._master.application_id is not None:  # all its workers are alike
                self._fail(error)

    def _sender(self, address: str) -> wire.Send:
        def send(operation: str, **fields: Any) -> Any:
            if self._master.is_direct:
                return getattr(self._client.rpc(address), operation)(**fields)
            return self._client.scheduler.proxy(msg={"op": operation, **fields}, worker=address)

        return send

    async def _open(self, address: str, slots: int) -> None:
        self._master.require_safe(address)
        node, send = f"{address}#{uuid.uuid4().hex}", self._sender(address)
        folder = self._folder if self._master.shares_folder else ""
        plugin = pickle.dumps(NodePlugin(node, wire.versions(), self._conf, folder, slots))
        try:
            async with asyncio.timeout(self._timeout):
                answer = await self._while_listed(
                    address, send("plugin-add", plugin=plugin, name=wire.operation_of(node))
                )
        except (OSError, TimeoutError):
            self._spawn(self._release_later(address))
            return
        except ImportError as error:
            answer = {"status": "error", "exception_text": f"pyspk is not installed there ({error})"}
        if answer["status"] != "OK":
            raise PySparkRuntimeError(f"The worker {address} cannot run this application: {answer['exception_text']}")
        link = self._links[node] = Link(node, slots, send, self._timeout, self._master.is_direct)
        link.failure.add_done_callback(functools.partial(self._lose, link))
        link.start(link.send_orders())
        link.start(link.listen(self._hear))

    async def _while_listed(self, address: str, call: Awaitable[Any]) -> Any:
        """Dask goes on calling a worker that has left, as one may at any moment when a cluster scales down."""
        answer = asyncio.ensure_future(call)
        try:
            while not (await asyncio.wait([answer], timeout=LOOK_SECONDS))[0]:
                if address not in await self._client.nthreads():
                    raise ConnectionError(f"{address} has left the cluster")
            return answer.result()
        finally:
            answer.cancel()

    async def _release_later(self, address: str) -> None:
        await asyncio.sleep(RETRY_SECONDS)
        del self._claimed[address]

    def _lose(self, link: Link, failure: asyncio.Future[str]) -> None:
        if self._links.pop(link.node, None) is None:
            return
        if not self._master.has_released(wire.address_of(link.node)):
            log.warning("Lost the worker %s. What it held is made again.", wire.address_of(link.node))
        for node, own in [key for key in self._ids if key[0] == link.node]:
            del self._executors[self._ids.pop((node, own))]
        self._events.put(NodeLost(link.node, failure.result()))
        self._spawn(self._release_later(wire.address_of(link.node)))

    async def _leave(self) -> None:
        links, self._links = list(self._links.values()), {}
        for task in list(self._background):
            task.cancel()
        for link in links:
            link.give_up("was stopped")
        if links:
            removals = [
                self._sender(wire.address_of(link.node))("plugin-remove", name=wire.operation_of(link.node))
                for link in links
            ]
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*removals, return_exceptions=True), STOP_SECONDS)
        await self._cleanup.aclose()
        for task in (left := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    # Tasks

    def _order(self, node: str, order: wire.Order) -> None:
        if node in self._links:
            self._links[node].order(order)

    def _launch(self, command: Launch, work: bytes, pickled_task: bytes) -> None:
        if command.executor not in self._executors:
            return  # the scheduler is about to hear of its loss
        (link, own), key = self._executors[command.executor], command.work.key
        link.order(wire.Run(own, command.task.id, key, b"" if key in link.works else work, pickled_task))
        link.works.use(key, None)
        hows = command.task.partitions.items()
        if copies := {block: how.copies for block, how in hows if isinstance(how, Computation) and how.copies > 1}:
            self._copies[command.task.id] = copies

    def _kill(self, executor: int) -> None:
        if executor in self._executors:
            link, own = self._executors[executor]
            link.order(wire.Kill(own))

    def _answer(self, executor: int, message: object) -> None:
        if executor in self._executors:
            link, own = self._executors[executor]
            link.order(wire.Answer(own, message))

    def _hear(self, link: Link, news: Any) -> None:
        match news:
            case TaskReported(report) if isinstance(report.output, StoredFile) or report.task in self._copies:
                link.start(self._complete(link, report))
            case TaskReported() | BarrierReached():
                self._events.put(news)
            case ExecutorAdded(own):
                executor = self._ids[link.node, own] = next(self._new_ids)
                self._executors[executor] = link, own
                self._events.put(ExecutorAdded(executor, link.node, get_address_host(wire.address_of(link.node))))
            case ExecutorLost(own, how):
                del self._executors[executor := self._ids.pop((link.node, own))]
                self._events.put(ExecutorLost(executor, how))
            case NodeLost(_, how):
                link.give_up(how)
            case wire.Wanted(name):
                link.start(self._sharing.deliver(link, name))

    async def _complete(self, link: Link, report: TaskReport) -> None:
        """A task is done when its blocks have their replicas and the driver has its result."""
        wanted, replicas = self._copies.pop(report.task, {}), []
        for block, file in report.cached:
            others = [each for each in self._links.values() if each is not link]
            turn = block[1] % max(1, len(others))
            for other in (others[turn:] + others[:turn])[: wanted.get(block, 1) - 1]:
                copying = other.start(other.copy(file, name := f"replica-{file.name}"))
                await asyncio.wait([copying])
                if not copying.cancelled() and not copying.exception() and copying.result():
                    replicas.append((block, StoredFile(other.node, name, file.size)))
        output = report.output
        if isinstance(output, StoredFile):
            is_here = await link.download(output, os.path.join(self.scratch.disk, output.name))
            link.order(wire.Delete([output.name]))
            report = (
                report._replace(output=output._replace(node=DRIVER))
                if is_here
                else report._replace(output=None, lost=(output,))
            )
        alive = [(block, file) for block, file in replicas if file.node in self._links]
        self._events.put(TaskReported(report._replace(cached=(*report.cached, *alive))))
