"""The fixed-size messages between the driver and the executors' parent."""

import socket
import struct

START, KILL, STARTED, EXITED = range(4)  # with a slot, nothing, a process id, and an exit code

_MESSAGE = struct.Struct("<iii")


def send(control: socket.socket, kind: int, executor: int, detail: int = 0, descriptor: int | None = None) -> None:
    message = _MESSAGE.pack(kind, executor, detail)
    if descriptor is None:
        control.sendall(message)
    else:
        socket.send_fds(control, [message], [descriptor])


def receive(control: socket.socket) -> tuple[int, int, int, list[int]]:
    """The next message and the descriptors that came with it. EOFError says that the other side is gone."""
    message, descriptors, _, _ = socket.recv_fds(control, _MESSAGE.size, 1, socket.MSG_WAITALL)
    if len(message) < _MESSAGE.size:
        raise EOFError
    kind, executor, detail = _MESSAGE.unpack(message)
    return kind, executor, detail, descriptors
