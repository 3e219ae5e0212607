"""Who may read a web UI: the user who started it, the viewers that they named, and whoever has its token."""

import os
import pwd
import socket
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from pyspk.monitor.peers import can_tell_users, user_of_peer

EVERYONE = "*"


class Access:
    def __init__(self, viewers: Collection[str]) -> None:
        self._owner, self._viewers = os.geteuid(), viewers
        self.token = os.urandom(16).hex()

    @cached_property
    def _knows_users(self) -> bool:
        return can_tell_users()

    def address(self, url: str) -> str:
        """The token is a path, so that a program can still append `/api/v1/…`."""
        return url if EVERYONE in self._viewers or self._knows_users else f"{url}/{self.token}"

    def admits(self, connection: socket.socket) -> bool:
        """Without the token."""
        if EVERYONE in self._viewers:
            return True
        user = user_of_peer(connection) if self._knows_users else None
        if user is None:
            return False
        if user == self._owner or str(user) in self._viewers:
            return True
        with suppress(KeyError):
            return pwd.getpwuid(user).pw_name in self._viewers
        return False
