"""Runs a partition's records through a command."""

import shlex
import subprocess
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from pyspk.errors import PySparkRuntimeError


@dataclass(frozen=True)
class Command:
    """Split into words and run with no shell. As in PySpark, it sees only the variables in `env`."""

    command: str
    env: Mapping[str, str]
    check_code: bool

    def __call__(self, records: Iterable[Any]) -> Iterator[str]:
        errors: list[BaseException] = []
        words = shlex.split(self.command)
        with subprocess.Popen(words, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            feeder = threading.Thread(target=_feed, args=(records, process.stdin, errors), daemon=True)
            feeder.start()
            try:
                for line in process.stdout or ():
                    yield line.rstrip(b"\n").decode()
                process.wait()
            finally:
                process.kill()  # if the reader stopped early
                feeder.join()
        if errors:  # or the command's output would pass for that of the whole partition
            raise errors[0]
        if self.check_code and process.returncode:
            raise PySparkRuntimeError(f"the command {self.command!r} exited with code {process.returncode}")


def _feed(records: Iterable[Any], stdin: IO[bytes], errors: list[BaseException]) -> None:
    try:
        for record in records:
            line = str(record).rstrip("\n").encode() + b"\n"
            try:
                stdin.write(line)
            except BrokenPipeError:  # it has read all that it wants
                return
    except BaseException as error:
        errors.append(error)
    finally:
        with suppress(BrokenPipeError):
            stdin.close()
