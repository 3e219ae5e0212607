"""A remote file, read by ranges: ahead of a reader that goes straight on, or as one has planned."""

import bisect
import errno
import io
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from pyspk.errors import StoreError
from pyspk.files.stores.base import File

LEAST_BYTES, MOST_BYTES = 64 << 10, 8 << 20  # of a request that reads ahead
PIECE_BYTES = 4 << 20  # of a planned request
GAP_BYTES = 64 << 10  # a gap this short costs less than another request
AHEAD_BYTES = 32 << 20  # of planned pieces that nobody has asked for yet
PIECES_AT_A_TIME = 8


@dataclass
class _Piece:
    start: int
    stop: int
    unread: int  # of the bytes in it that are wanted
    data: Future[bytes] | None = None


class RangeReader(io.RawIOBase):
    """A read gives all the bytes that it asks for, up to the file's end. `fetch` is called from several threads."""

    def __init__(self, file: File, fetch: Callable[[int, int], bytes]) -> None:
        self._file, self._fetch_unchecked, self._position = file, fetch, 0
        self._start, self._held = 0, b""  # what was fetched last, outside the plan
        self._pieces: list[_Piece] = []
        self._next_piece = self._fetched_bytes = 0
        self._threads: ThreadPoolExecutor | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._file.size)[whence]) < 0:
            raise OSError(errno.EINVAL, "a position lies before the start of the file")
        self._position = position
        return position

    def readall(self) -> bytes:
        return self.read()

    def read(self, size: int | None = -1) -> bytes:
        return bytes(self.read_buffer(size))

    def read_buffer(self, size: int | None = -1) -> bytes | memoryview:
        """Arrow prefers this, which mostly copies nothing."""
        stop = self._file.size if size is None or size < 0 else min(self._file.size, self._position + size)
        parts = []
        while self._position < stop:
            parts.append(self._from_plan(stop) or self._unplanned(stop))
            self._position += len(parts[-1])
        return parts[0] if len(parts) == 1 else b"".join(parts)

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(view := memoryview(buffer).cast("B")))
        view[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if self._threads is not None:
            self._threads.shutdown(wait=False, cancel_futures=True)
        self._pieces, self._held = [], b""
        super().close()

    def _fetch(self, start: int, stop: int) -> bytes:
        if len(data := self._fetch_unchecked(start, stop)) != stop - start:
            raise StoreError(
                f"cannot read {self._file.url}: {len(data)} bytes came for a range of {stop - start}. "
                "Perhaps it has changed since it was listed."
            )
        return data

    def _unplanned(self, stop: int) -> memoryview:
        if not 0 <= self._position - self._start < len(self._held):
            goes_on = self._position == self._start + len(self._held)
            ahead = min(MOST_BYTES, max(LEAST_BYTES, 4 * len(self._held) * goes_on))
            end = min(self._file.size, max(stop, self._position + ahead))
            self._start, self._held = self._position, self._fetch(self._position, end)
        return memoryview(self._held)[self._position - self._start : stop - self._start]

    def plan(self, wanted: Iterable[range]) -> None:
        """These ranges will be read once each, and about in their order. Neighbours are fetched together."""
        for each in sorted(wanted, key=lambda each: each.start):
            end = min(each.stop, self._start if self._start + len(self._held) >= each.stop else self._file.size)
            for start in range(each.start, end, PIECE_BYTES):
                stop, last = min(start + PIECE_BYTES, end), self._pieces[-1] if self._pieces else None
                if last and start - last.stop <= GAP_BYTES and stop - last.start <= PIECE_BYTES:
                    last.stop, last.unread = stop, last.unread + stop - start
                else:
                    self._pieces.append(_Piece(start, stop, stop - start))
        self._fetch_ahead()

    def _fetch_ahead(self) -> None:
        while self._next_piece < len(self._pieces) and self._fetched_bytes < AHEAD_BYTES:
            if self._pieces[self._next_piece].unread > 0:
                self._requested(self._pieces[self._next_piece])
            self._next_piece += 1

    def _requested(self, piece: _Piece) -> Future[bytes]:
        if piece.data is None:
            self._threads = self._threads or ThreadPoolExecutor(PIECES_AT_A_TIME)
            piece.data = self._threads.submit(self._fetch, piece.start, piece.stop)
            self._fetched_bytes += piece.stop - piece.start
        return piece.data

    def _from_plan(self, stop: int) -> memoryview | None:
        place = bisect.bisect_right(self._pieces, self._position, key=lambda piece: piece.start) - 1
        if place < 0 or self._position >= (piece := self._pieces[place]).stop or piece.unread <= 0:
            return None
        found = memoryview(self._requested(piece).result())[self._position - piece.start : stop - piece.start]
        piece.unread -= len(found)
        if piece.unread <= 0:
            piece.data = None
            self._fetched_bytes -= piece.stop - piece.start
            self._fetch_ahead()
        return found
