"""Cuts files into the partitions that Spark would, and opens them."""

import errno
import io
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple, Protocol

from pyspk._native.stream import Stream
from pyspk.errors import MissingFileError, PathError, PySparkException, StoreError
from pyspk.files.codecs import codec_of_file
from pyspk.files.paths import File, is_local, open_file
from pyspk.files.stores import store_of
from pyspk.files.stores.base import REQUESTS_AT_A_TIME, in_parallel

BLOCK_BYTES = 32 << 20  # what Hadoop takes a local file's blocks to be
SLACK = 1.1  # a file's last split may be this much longer, to spare a tiny one
SMALL_BYTES = 256 << 10
Opener = Callable[[File], IO[bytes]]


class Split(NamedTuple):
    file: File
    start: int
    stop: int


class SplitReader(Protocol):
    @property
    def decompresses(self) -> bool:
        """Whether a file whose ending names a codec is to be unpacked first."""

    def read(self, file: IO[bytes], split: Split, on_replace: Callable[[], object]) -> Stream:
        """The split's records. `on_replace` is called when bytes are not valid UTF-8."""


def cut(files: Sequence[File], size_for: Callable[[File], int], decompresses: bool) -> list[list[Split]]:
    """One partition for each split. Empty files have none."""
    splits = []
    for file in files:
        codec = codec_of_file(file.url) if decompresses else None
        start, split_bytes = 0, size_for(file)
        while (codec is None or codec.module == "bz2") and file.size - start > SLACK * split_bytes:
            splits.append(Split(file, start, start + split_bytes))
            start += split_bytes
        if start < file.size:
            splits.append(Split(file, start, file.size))
    return [[split] for split in splits]


def pack(files: Sequence[File], partition_bytes: float) -> list[list[Split]]:
    """Whole files, gathered into partitions until each has this many bytes."""
    partitions: list[list[Split]] = [[]]
    size = 0
    for file in files:
        partitions[-1].append(Split(file, 0, file.size))
        size += file.size
        if size >= partition_bytes > 0:
            partitions.append([])
            size = 0
    return [partition for partition in partitions if partition]


def hosts_of(partitions: Sequence[Iterable[Split]]) -> list[list[str]]:
    """For each partition, the hosts that hold the most of it, or nearly."""
    files = list({split.file: None for splits in partitions for split in splits if not is_local(split.file.url)})
    blocks = dict(zip(files, in_parallel(lambda file: store_of(file.url, file.options).blocks(file), files)))
    found = []
    for splits in partitions:
        held = Counter[str]()
        for split in splits:
            for start, stop, hosts in blocks.get(split.file, ()):
                if start < split.stop and split.start < stop:
                    held.update(dict.fromkeys(hosts, min(stop, split.stop) - max(start, split.start)))
        found.append([host for host, size in held.items() if size * SLACK >= max(held.values())])
    return found


def _fetched(file: File) -> IO[bytes]:
    with open_file(file) as opened:
        return io.BytesIO(opened.read())


def fetching_ahead(splits: Sequence[Split]) -> Iterator[Opener]:
    """For each split, how to open its file. Small remote files cost mostly a wait, so several come at once."""
    small = [at for at, split in enumerate(splits) if not is_local(split.file.url) and split.file.size <= SMALL_BYTES]
    if len(small) < 2:
        yield from [open_file] * len(splits)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(REQUESTS_AT_A_TIME) as threads:
        requests = ((at, threads.submit(_fetched, splits[at].file)) for at in small)
        under_way = dict(itertools.islice(requests, REQUESTS_AT_A_TIME))
        for at in range(len(splits)):
            if (request := under_way.pop(at, None)) is None:
                yield open_file
            else:
                under_way.update(itertools.islice(requests, 1))
                yield lambda _, request=request: request.result()  # type: ignore[misc]


@contextmanager
def open_split(split: Split, decompress: bool, opener: Opener = open_file) -> Iterator[IO[bytes]]:
    """The split's file, at its start. Errors in reading it name it."""
    url = split.file.url
    with ExitStack() as stack:
        with naming_errors(url):
            file = stack.enter_context(opener(split.file))
            if decompress and (codec := codec_of_file(url)):
                file = stack.enter_context(codec.open(file, "rb"))
        yield io.BufferedReader(_NamedReader(file, url)) if decompress or is_local(url) else file


@contextmanager
def naming_errors(url: str) -> Iterator[None]:
    try:
        yield
    except (PySparkException, MemoryError):
        raise
    except FileNotFoundError as error:
        raise MissingFileError(f"cannot read {url}: {error}") from None
    except Exception as error:  # each codec and format has its own classes
        is_from_disk = isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)
        raise (StoreError if is_from_disk else PathError)(f"cannot read {url}: {error}") from None


class _NamedReader(io.RawIOBase):
    def __init__(self, file: Any, url: str) -> None:
        self._file, self._url = file, url

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with naming_errors(self._url):
            return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with naming_errors(self._url):
            return int(self._file.readinto(buffer))
