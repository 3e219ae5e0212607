"""Publishes files on a store that has no rename, so that pyspk's readers see all of a write or none of it.

Each folder that changes first gets a *notice*: the names that are coming and going, and the path of a *seal*. The new
files are copied in, and the seal is written, which is the one step that commits. Then the old files and the notices
are deleted. A reader that finds a notice leaves out the coming files if there is no seal, and else the going ones.
So a writer may die at any point.
"""

import json
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

NOTICE = "_pyspk-pending-"
REQUESTS_AT_A_TIME = 16
Entries = list[dict[str, Any]]


def publish(system: Any, staging: str, copies: Mapping[str, str], going: Sequence[str], success: str | None) -> None:
    """`copies` gives each staged file's final path."""
    marks = {path for path in {*copies.values(), success} & set(going) if path and path.endswith("/_SUCCESS")}
    seal, going = f"{staging}.sealed", [path for path in going if path not in marks]
    copies = {source: path for source, path in copies.items() if path not in marks}
    if clash := set(going) & set(copies.values()):
        raise FileExistsError(f"{min(clash)} cannot be replaced safely, as the new file has its name")
    changes: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"seal": seal, "coming": [], "going": []})
    for kind, paths in (("coming", copies.values()), ("going", going)):
        for folder, name in map(posixpath.split, paths):
            changes[f"{folder}/{NOTICE}{staging.rpartition('-')[2]}"][kind].append(name)
    try:
        _for_each(system.pipe_file, changes, (json.dumps(change).encode() for change in changes.values()))
        _for_each(system.cp_file, copies, copies.values())
        system.pipe_file(seal, b"")
    except BaseException:
        with suppress(Exception):  # what stays is hidden by its notice
            for paths in ([seal], list(copies.values()), list(changes)):
                _delete(system, paths)
        raise
    # An earlier writer's notices go only after the files that they hide.
    earlier = [path for path in going if posixpath.basename(path).startswith(NOTICE)]
    _delete(system, sorted(set(going) - set(earlier)))
    if success is not None:
        system.pipe_file(success, b"")
    for paths in ([*earlier, *changes], [seal]):
        _delete(system, paths)


def _for_each(action: Callable[..., object], *arguments: Iterable[Any]) -> None:
    """fsspec's own calls on many paths would take the names for patterns."""
    with ThreadPoolExecutor(REQUESTS_AT_A_TIME) as threads:
        list(threads.map(action, *arguments))


def _delete(system: Any, paths: Sequence[str]) -> None:
    def delete(path: str) -> None:
        with suppress(FileNotFoundError):
            system.rm_file(path)

    _for_each(delete, paths)


def committed(system: Any, list_folder: Callable[[], Entries]) -> Entries:
    """A folder's entries, without those that a write in progress, or one that died, has yet to add or to remove."""
    while True:
        entries, hidden = list_folder(), set[str]()
        with suppress(FileNotFoundError):  # the write has ended meanwhile
            for notice in (each["name"] for each in entries if posixpath.basename(each["name"]).startswith(NOTICE)):
                change = json.loads(system.cat_file(notice))
                is_sealed = system.exists(change["seal"])
                if not is_sealed:
                    system.info(notice)  # or the seal is missing only because all is done
                elif not set(change["coming"]) <= {posixpath.basename(each["name"]) for each in entries}:
                    entries = list_folder()  # it was sealed after the listing
                hidden.update(change["going" if is_sealed else "coming"])
            return [each for each in entries if posixpath.basename(each["name"]) not in hidden]
