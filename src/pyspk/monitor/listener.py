"""A port on the loopback interface. It is cheap to open, and knows nothing of HTTP."""

import os
import selectors
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

LOOPBACK = "127.0.0.1"
PORTS_TO_TRY = 100
MAX_CONNECTIONS = 32
PAUSE_SECONDS = 0.05

_open: set["Listener"] = set()


class Listener:
    """Hands each connection to `serve`, in a thread of its own."""

    def __init__(self, port: int, serve: Callable[[socket.socket], None]) -> None:
        self._socket, self._serve = _listening(port), serve
        self._socket.setblocking(False)
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}"
        self._wakeup_writer, self._wakeup_reader = socket.socketpair()
        self._places = threading.Semaphore(MAX_CONNECTIONS)
        self._thread = threading.Thread(target=self._accept_all, name="pyspk-ui", daemon=True)
        _open.add(self)
        self._thread.start()

    def close(self) -> None:
        self._wakeup_writer.send(b"!")
        self._thread.join()
        self._release()

    def _release(self) -> None:
        _open.discard(self)
        for each in (self._socket, self._wakeup_writer, self._wakeup_reader):
            each.close()

    def _accept_all(self) -> None:
        with selectors.PollSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(self._wakeup_reader, selectors.EVENT_READ)
            while all(key.fileobj is self._socket for key, _ in selector.select()):
                try:
                    connection, _ = self._socket.accept()
                except OSError:  # the client has left, or descriptors have run out
                    time.sleep(PAUSE_SECONDS)
                    continue
                if self._places.acquire(blocking=False):
                    threading.Thread(target=self._attend, args=[connection], name="pyspk-ui-page", daemon=True).start()
                else:
                    connection.close()

    def _attend(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(ConnectionError, TimeoutError):
                self._serve(connection)
        finally:
            self._places.release()


def _listening(first: int) -> socket.socket:
    for port in range(first, min(first + PORTS_TO_TRY, 1 << 16)) if first else ():
        with suppress(OSError):
            return socket.create_server((LOOPBACK, port))
    return socket.create_server((LOOPBACK, 0))


def _release_inherited() -> None:
    """A child that the user's program forks would hold the port after its parent has stopped."""
    for listener in list(_open):
        listener._release()


os.register_at_fork(after_in_child=_release_inherited)
