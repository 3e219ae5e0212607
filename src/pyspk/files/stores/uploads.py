"""A remote file in the writing."""

import abc
import io
from contextlib import suppress
from typing import Any

from pyspk.errors import PathError


class Upload(io.RawIOBase):
    """It is sent in parts. Leaving it by an error, or dropping it, gives it up."""

    def __init__(self, part_bytes: int) -> None:
        self._part_bytes, self._held, self._size = part_bytes, bytearray(), 0

    @abc.abstractmethod
    def _send(self, part: bytes, is_last: bool) -> None:
        """The last may be empty."""

    def _give_up(self) -> None:
        pass

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        if self.closed:
            raise ValueError("the file is closed")
        self._held += (view := memoryview(data))
        self._size += view.nbytes
        while len(self._held) > (size := self._part_bytes):
            self._send_or_give_up(bytes(memoryview(self._held)[:size]), is_last=False)
            del self._held[:size]
        return view.nbytes

    def close(self) -> None:
        if not self.closed:
            self._send_or_give_up(bytes(self._held), is_last=True)
            super().close()

    def _send_or_give_up(self, part: bytes, is_last: bool) -> None:
        try:
            self._send(part, is_last)
        except BaseException:
            self._abandon()
            raise

    def _abandon(self) -> None:
        if not self.closed:
            super().close()
            with suppress(PathError):
                self._give_up()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close() if kind is None else self._abandon()

    def __del__(self) -> None:
        self._abandon()
