"""Which user is at the other end of a loopback connection, from Linux's tables of sockets."""

import os
import socket
import struct
from contextlib import suppress
from pathlib import Path

Address = tuple[str, int]

PROC = Path("/proc")
TABLES = {"net/tcp": b"", "net/tcp6": bytes(10) + b"\xff\xff"}  # each with what precedes an IPv4 address in it
READINGS = 3  # a table that changes while it is read may skip a row
NO_PEER = ("0.0.0.0", 0)
ALL_USERS = ["0", "0", str(2**32 - 1)]


def user_of_peer(connection: socket.socket) -> int | None:
    """None where it cannot be told."""
    with suppress(OSError):
        return _owner(connection.getpeername(), connection.getsockname())
    return None


def can_tell_users() -> bool:
    """Some sandboxes have the tables, and leave them empty."""
    with suppress(OSError), socket.create_server(("127.0.0.1", 0)) as probe:
        return _owner(probe.getsockname(), NO_PEER) == os.geteuid()
    return False


def _owner(local: Address, remote: Address) -> int | None:
    for _ in range(READINGS):
        for table, prefix in TABLES.items():
            ends = [_spelled(prefix, *local), _spelled(prefix, *remote)]
            with suppress(FileNotFoundError), open(PROC / table) as rows:
                for row in map(str.split, rows):
                    if row[1:3] == ends:
                        user, inode = int(row[7]), int(row[9])
                        # A socket that its process has closed has no inode, and may be listed as root's.
                        return user if inode and not _stands_for_strangers(user) else None
    return None


def _spelled(prefix: bytes, host: str, port: int) -> str:
    words = struct.iter_unpack("=I", prefix + socket.inet_aton(host))
    return "".join(f"{word:08X}" for (word,) in words) + f":{port:04X}"


def _stands_for_strangers(user: int) -> bool:
    """In a user namespace, all the users outside it are listed under one number."""
    with suppress(FileNotFoundError):
        if (PROC / "self/uid_map").read_text().split() != ALL_USERS:
            return user == int((PROC / "sys/kernel/overflowuid").read_text())
    return False
