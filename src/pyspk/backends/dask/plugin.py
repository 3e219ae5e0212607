"""How a driver starts a node on a worker. Its name and fields stay the same in all releases, so that any can answer."""

from typing import Any

from distributed import WorkerPlugin

from pyspk.backends.dask import wire
from pyspk.errors import PySparkRuntimeError


class NodePlugin(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, node: str, versions: dict[str, str], conf: dict[str, str], folder: str, slots: int) -> None:
        self.node, self.versions, self.conf, self.folder, self.slots = node, versions, conf, folder, slots
        self._agent: Any = None

    async def setup(self, worker: Any) -> None:
        for name, own in wire.versions().items():
            if (theirs := self.versions.get(name)) != own:
                raise PySparkRuntimeError.of("VERSION_MISMATCH", f"it has {name} {own}, and the driver {name} {theirs}")
        from pyspk.backends.dask.agent import Agent

        self._agent = Agent(worker, self.node, self.conf, self.folder, self.slots)

    async def teardown(self, worker: Any) -> None:
        if self._agent is not None:
            await self._agent.close()
