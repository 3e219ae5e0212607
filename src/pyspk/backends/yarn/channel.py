"""The line to the Java process that speaks to YARN: orders on its standard input, and reports on its output."""

import os
import select
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import quote_plus, unquote_plus

from pyspk.errors import PySparkRuntimeError

STOP_SECONDS = 30


class Channel:
    def __init__(self, orders: int, reports: int, process: "subprocess.Popen[bytes] | None" = None) -> None:
        self.descriptors, self._process = (orders, reports), process
        self._unread, self._reports = b"", deque[list[str]]()

    @classmethod
    def start(cls, command: Sequence[str], outlives_group: bool) -> "Channel":
        """With `outlives_group` it is there to end the application after Ctrl-C, or a kill of the driver's group."""
        (their_orders, orders), (reports, their_reports) = os.pipe(), os.pipe()
        try:
            process = subprocess.Popen(
                command, stdin=their_orders, stdout=their_reports, start_new_session=outlives_group
            )
        finally:
            os.close(their_orders)
            os.close(their_reports)
        return cls(orders, reports, process)

    def order(self, *words: object) -> None:
        """If the process has ended, the next report says why."""
        line = " ".join(quote_plus(str(word)) for word in words).encode() + b"\n"
        with suppress(BrokenPipeError):
            while line:
                line = line[os.write(self.descriptors[0], line) :]

    def _read(self, timeout: float | None) -> bool:
        poller = select.poll()
        poller.register(self.descriptors[1], select.POLLIN)
        if not poller.poll(timeout):
            return False
        if not (more := os.read(self.descriptors[1], 1 << 16)):
            more = b"failed its+application+master+has+ended\n"
        *lines, self._unread = (self._unread + more).split(b"\n")
        for words in ([*map(unquote_plus, line.decode(errors="replace").split(" "))] for line in lines):
            if words[0] == "failed":
                raise PySparkRuntimeError(f"YARN has failed the application: {words[1]}")
            self._reports.append(words)
        return True

    def news(self) -> Iterator[list[str]]:
        """What has been reported by now."""
        while self._read(0):
            pass
        while self._reports:
            yield self._reports.popleft()

    def expect(self, kind: str) -> list[str]:
        """The words of the next report of a kind. Those before it are dropped."""
        while True:
            while not self._reports:
                self._read(None)
            if (words := self._reports.popleft())[0] == kind:
                return words[1:]

    def finish(self, status: str, why: str = "") -> None:
        """A forked process may hold the pipe open, so the end is an order too."""
        self.order("finish", status, why)
        if self._process is not None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(STOP_SECONDS)
            self._process.kill()
            self._process.wait()
        for descriptor in self.descriptors:
            os.close(descriptor)
