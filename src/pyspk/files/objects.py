"""Publishes files on a store that has no rename, so that pyspk's readers see all of a write or none of it.

1. Each folder that changes gets a *notice*: the names that are coming and going, and the place of a *seal*.
2. The new files are copied in.
3. A write that replaces files looks for rivals. It *vetoes* one that is undecided, by writing that one's seal itself.
4. The seal is written if it is absent, which is the one step that commits. An empty seal commits, and any other vetoes.
5. The old files, the notices and the seal are deleted, in that order.

A reader that finds a notice leaves out the going files if its write is committed, and else the coming ones. So a writer
may die at any point. Of two rivals one at least sees the other's notices, and one that is vetoed starts again.
"""

import json
import logging
import random
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple

from pyspk.errors import PathError, StoreError
from pyspk.files.stores.base import File, ObjectStore, in_parallel

STAGING, NOTICE, SUCCESS = ".pyspk-staging-", "_pyspk-pending-", "_SUCCESS"
COMMITTED, VETOED = b"", b"vetoed"
WRITE_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")  # in the name of a frame's file
PATIENT_LISTINGS, MAX_LISTINGS, MAX_ATTEMPTS = 3, 50, 8
ABANDONED_SECONDS = 7 * 24 * 3600  # after which what a writer has left may be cleared
log = logging.getLogger("pyspk")


class Pending(NamedTuple):
    """A write, as far as its notices were listed."""

    seal: str
    verdict: bytes | None
    notices: list[File]
    coming: set[str]
    going: set[str]


class Snapshot(NamedTuple):
    files: list[File]  # that readers see
    leftovers: list[File]  # that they do not: staged, not yet committed, or replaced
    pending: list[Pending]


def is_plumbing(url: str) -> bool:
    return f"/{STAGING}" in url or url.rpartition("/")[2].startswith(NOTICE)


# Reading


def snapshot(store: ObjectStore, list_objects: Callable[[], Iterable[File]]) -> Snapshot:
    """A listing is not one step, so it counts only if the next one agrees with it."""
    listed = set(list_objects())
    for round_number in range(MAX_LISTINGS):
        pending = _pending(store, [file for file in listed if file.name.startswith(NOTICE)])
        again = set(list_objects())
        changed = [file for file in listed ^ again if f"/{STAGING}" not in file.url and file.name != SUCCESS]
        is_settled = not changed or (round_number >= PATIENT_LISTINGS and _are_new_writes(changed, listed))
        if pending is not None and is_settled:
            hidden = {url for each in pending for url in (each.going if each.verdict == COMMITTED else each.coming)}
            files = sorted(file for file in listed if file.url not in hidden and not is_plumbing(file.url))
            return Snapshot(files, sorted(listed.difference(files)), pending)
        listed = again
    raise StoreError(f"cannot list {min(listed).folder if listed else 'a folder'}: its files keep being replaced")


def _are_new_writes(changed: Sequence[File], listed: Collection[File]) -> bool:
    """Where other programs add files all the time, no two listings agree."""
    known = {match[0] for file in listed if (match := WRITE_ID.search(file.name))}
    return not any(
        file in listed or is_plumbing(file.url) or known & {*WRITE_ID.findall(file.name)} for file in changed
    )


def _pending(store: ObjectStore, notices: Sequence[File]) -> list[Pending] | None:
    """None if one has ended meanwhile."""
    writes: dict[str, Pending] = {}
    for notice, text in zip(notices, in_parallel(store.get, (notice.url for notice in notices))):
        if text is None:
            return None
        change = json.loads(text)
        target, _, name = change["seal"].rpartition("/")
        seal = f"{notice.url.removesuffix(store.key(notice.url).removeprefix(target))}/{name}"
        write = writes.setdefault(seal, Pending(seal, None, [], set(), set()))
        write.notices.append(notice)
        write.coming.update(f"{notice.folder}/{name}" for name in change["coming"])
        write.going.update(f"{notice.folder}/{name}" for name in change["going"])
    return [write._replace(verdict=store.get(seal)) for seal, write in writes.items()]


def under(store: ObjectStore, folder: str) -> Snapshot:
    return snapshot(store, lambda: store.objects_under(folder))


# Writing


class AlreadyExists(PathError):
    pass


class Change(NamedTuple):
    target: str
    copies: Mapping[str, File]  # by its final URL, each staged file
    replaced: Sequence[str] = ()  # the folders whose files go: the target, or some within it
    is_new: bool = False  # the target must not exist
    marks_success: bool = False


_deferred: ContextVar[list[StoreError] | None] = ContextVar("deferred", default=None)


@contextmanager
def leftovers_last() -> Iterator[None]:
    """That old files could not be deleted is raised only at the end, so that a catalog learns of the new ones."""
    token = _deferred.set(problems := list[StoreError]())
    try:
        yield
    finally:
        _deferred.reset(token)
    if problems:
        raise problems[0]


def publish(store: ObjectStore, change: Change) -> None:
    """An error says which data the target has."""
    for attempt in range(MAX_ATTEMPTS):
        if _Attempt(store, change).run():
            return
        time.sleep(random.SystemRandom().uniform(0, 0.2 * 2**attempt))
    raise StoreError(f"cannot write {change.target}: other writers keep replacing it. Nothing was changed.")


class _Attempt:
    def __init__(self, store: ObjectStore, change: Change) -> None:
        self._store, self._change, self._id = store, change, uuid.uuid4().hex
        self._seal = f"{change.target}/{STAGING}{self._id}.sealed"
        self._marks = {url for url in change.copies if url.endswith(f"/{SUCCESS}")}
        self._copies = {url: file for url, file in change.copies.items() if url not in self._marks}
        self._marks |= {f"{change.target}/{SUCCESS}"} if change.marks_success else set()
        self._notices: list[str] = []
        self._copied: list[str] = []
        self._going: set[str] = set()
        self._last_seen = Snapshot([], [], [])

    def run(self) -> bool:
        """False if a rival has vetoed it."""
        try:
            self._prepare()
        except BaseException as error:
            self._take_back()
            if isinstance(error, PathError) and not isinstance(error, AlreadyExists):
                raise StoreError(f"{error}. Nothing was changed.") from error
            raise
        if not self._commit():
            return False
        self._clear_up()
        return True

    def _prepare(self) -> None:
        self._announce(self._copies, ())
        if self._change.is_new or any(not WRITE_ID.search(url.rpartition("/")[2]) for url in self._copies):
            self._require_room(self._look())
        self._copied = list(self._copies)
        in_parallel(lambda url: self._store.copy(self._copies[url], url), self._copies)
        if self._change.is_new or self._change.replaced:
            self._overrule_rivals()

    def _announce(self, coming: Iterable[str], going: Iterable[str]) -> None:
        """A notice is never rewritten, so that a reader who has one knows all that it says."""
        seal = self._store.key(self._seal)
        notices: defaultdict[str, dict[str, list[str]]] = defaultdict(lambda: {"coming": [], "going": []})
        for kind, urls in (("coming", coming), ("going", going)):
            for folder, _, name in (url.rpartition("/") for url in urls):
                notices[f"{folder}/{NOTICE}{self._id}-{len(self._notices)}"][kind].append(name)
        self._notices += notices
        in_parallel(lambda url: self._store.put(url, json.dumps({"seal": seal, **notices[url]}).encode()), notices)

    def _look(self) -> Snapshot:
        folders = self._change.replaced if 0 < len(self._change.replaced) <= 2 else [self._change.target]
        self._last_seen = snapshot(
            self._store, lambda: [f for each in folders for f in self._store.objects_under(each)]
        )
        return self._last_seen

    def _require_room(self, seen: Snapshot) -> None:
        """A file of the same name would be lost at once, and not at the commit."""
        taken = {file.url for file in (*seen.files, *seen.leftovers)}
        taken |= {url for each in seen.pending if each.seal != self._seal for url in each.coming}
        if self._change.is_new and (seen.files or not taken.isdisjoint(self._copies)):
            raise AlreadyExists(f"{self._change.target} already exists")
        if clash := taken & self._copies.keys():
            raise PathError(f"{min(clash)} cannot be replaced safely, as the new file has its name")

    def _is_replaced(self, url: str) -> bool:
        return self._change.is_new or url.startswith(tuple(f"{folder}/" for folder in self._change.replaced))

    def _overrule_rivals(self) -> None:
        """Until the notices name all that has to go, and nobody else can commit there."""
        while True:
            seen = self._look()
            if any(each.seal == self._seal and each.verdict is not None for each in seen.pending):
                return
            if self._change.is_new and seen.files:
                raise AlreadyExists(f"{self._change.target} already exists")
            rivals = [each for each in seen.pending if each.seal != self._seal and each.verdict is None]
            rivals = [each for each in rivals if any(self._is_replaced(notice.url) for notice in each.notices)]
            going = {file.url for file in seen.files if self._is_replaced(file.url)} - self._going - self._marks
            if not rivals and not going:
                return
            for rival in rivals:
                self._store.put_if_absent(rival.seal, VETOED)
            self._going |= going
            self._announce((), going)

    def _commit(self) -> bool:
        try:
            if self._store.put_if_absent(self._seal, COMMITTED) or self._store.get(self._seal) == COMMITTED:
                return True
        except PathError as error:
            if self._has_committed_after(error):
                return True
            self._take_back()
            raise StoreError(f"{error}. Nothing was changed.") from error
        self._take_back()
        return False

    def _has_committed_after(self, error: PathError) -> bool:
        """The request may have been carried out, or may be yet. A veto of its own settles that."""
        try:
            return not self._store.put_if_absent(self._seal, VETOED) and self._store.get(self._seal) == COMMITTED
        except PathError:
            raise StoreError(
                f"{error}. Whether {self._change.target} has the old data or the new is unknown: "
                "read it to see. It has one or the other."
            ) from error

    def _delete(self, *groups: Iterable[str]) -> None:
        for urls in groups:
            in_parallel(self._store.delete, urls)

    def _take_back(self) -> None:
        with suppress(PathError):  # what stays is hidden by its notice
            self._delete(self._copied, self._notices, [self._seal])

    def _clear_up(self) -> None:
        seen, now = self._last_seen, time.time()
        others = [each for each in seen.pending if each.seal != self._seal]
        hidden = {url for each in others for url in (each.going if each.verdict == COMMITTED else each.coming)}
        try:
            self._delete(self._going | set(filter(self._is_replaced, hidden)))
        except PathError as error:
            problem = StoreError(
                f"{self._change.target} has the new data, but programs other than pyspk see the old files too: {error}"
            )
            if (deferred := _deferred.get()) is None:
                raise problem from error
            deferred.append(problem)
            return
        # A vetoed writer may still be running, so its notices and its seal are its own to delete, for a time.
        old = [file.url for file in seen.leftovers if now - file.modified > ABANDONED_SECONDS and file.modified]
        is_whole = self._change.target in self._change.replaced
        try:
            in_parallel(lambda url: self._store.put(url, b""), self._marks)
            self._delete(self._notices, [self._seal])
            self._delete(*([url for url in old if is_whole and kind in url] for kind in (NOTICE, STAGING)))
        except PathError as error:
            log.warning("%s is written, but its marks are not in order: %s", self._change.target, error)


def remove(store: ObjectStore, folder: str) -> None:
    """Readers see all of its files until they see none."""
    if store.objects_under(folder):
        publish(store, Change(folder, {}, [folder]))
        in_parallel(store.delete, [file.url for file in store.objects_under(folder)])
    if (entry := store.status(folder)) and not entry.is_folder:
        store.delete(folder)
