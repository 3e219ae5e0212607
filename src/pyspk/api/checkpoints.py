"""Checkpoints: after the first job over a marked RDD, its partitions are stored and its lineage is cut."""

import threading
import uuid
import weakref

from pyspk.api import outputs
from pyspk.api.application import Application
from pyspk.errors import JobError
from pyspk.files.paths import absolute, as_pattern, list_files, make_folder, qualified
from pyspk.files.plain import Frames, write_frames
from pyspk.files.splits import Split
from pyspk.plan.actions import Count, Take
from pyspk.plan.combinations import Aligned, concatenate
from pyspk.plan.node import LineageNode, Operator, lineage
from pyspk.plan.pipeline import frozen, piped
from pyspk.plan.sources import FileScan, StoredOnly
from pyspk.runtime.storage_level import StorageLevel


class Checkpointed(FileScan):
    kind = "ReliableCheckpointRDD"
    batch_size = 0

    def __init__(self, folder: str, partitions: list[list[Split]], locates: bool) -> None:
        super().__init__(lambda: partitions, Frames(), locates)
        self.count_partitions()  # which finds their hosts
        self.folder = folder


class _CopyOf(StoredOnly):
    def __init__(self, stored: LineageNode) -> None:
        super().__init__(stored.num_partitions)
        self.parents = (stored,)

    def operator(self) -> Operator:
        return concatenate


class Checkpointer:
    def __init__(self, application: Application) -> None:
        self._application = application
        self.folder: str | None = None
        self._is_local: weakref.WeakKeyDictionary[LineageNode, bool] = (
            weakref.WeakKeyDictionary()
        )  # of the marked nodes
        self._lock = threading.RLock()

    def use_folder(self, parent: str) -> None:
        self.folder = f"{absolute(parent, self._application.folder)}/{uuid.uuid4()}"
        make_folder(self.folder)

    def mark(self, node: LineageNode, local: bool) -> None:
        if not local and self.folder is None:
            raise JobError("Checkpoint directory has not been set: call SparkContext.setCheckpointDir first")
        with self._lock:
            if not isinstance(node.impl, Checkpointed | StoredOnly):
                frozen(node).will_be_checkpointed = True
                self._is_local[node] = local or self._is_local.get(node, False)

    def is_local(self, node: LineageNode) -> bool:
        return isinstance(node.impl, StoredOnly) or self._is_local.get(node, False)

    def after_job(self, last: LineageNode) -> None:
        """Checkpoint the marked nodes nearest to the job's. Those behind them are no longer needed."""
        if not self._is_local:
            return
        with self._lock:
            unmarked = [] if last in self._is_local else list(lineage(last, self._is_local.__contains__))
            parents = [parent for node in unmarked for parent in node.impl.all_parents()]
            for node in [last, *parents]:
                if node in self._is_local:
                    (self._store_locally if self._is_local[node] else self._store_reliably)(node)
                    del self._is_local[node]

    def _store_locally(self, node: LineageNode) -> None:
        stored = node
        if node.level is None or not node.level.useDisk:  # eviction would drop its blocks, so keep a copy
            stored = LineageNode(Aligned("MapPartitionsRDD", [node], concatenate), site=node.site)
            self._application.persist(stored, StorageLevel.MEMORY_AND_DISK)
        touched = piped(stored, Take(1), Count(), site=node.site)  # reading any of a partition stores all of it
        with self._application.start(touched, range(node.num_partitions)) as job:
            job.wait()
        stored.impl = StoredOnly(node.num_partitions)
        if stored is not node:
            node.impl = _CopyOf(stored)

    def _store_reliably(self, node: LineageNode) -> None:
        folder = f"{self.folder}/rdd-{node.id}"
        outputs.save(self._application, node, qualified(folder), write_frames, mark_success=False)
        files = sorted(list_files(as_pattern(folder), "/"), key=lambda file: (len(file.url), file.url))
        node.impl = Checkpointed(
            qualified(folder), [[Split(file, 0, file.size)] for file in files], self._application.is_on_cluster
        )
