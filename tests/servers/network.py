"""Hosts on a bridge, and processes on them, within the namespaces that `ci/servers` makes."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import psutil

GATEWAY, HOSTS = "gateway", ["host2", "host3", "host4"]
ADDRESSES = {name: f"10.78.0.{number}" for number, name in enumerate([GATEWAY, *HOSTS], 1)}
START_SECONDS = 240


def installed(name):
    return Path(os.environ["ENVS"], name)


def build():
    """The tests run on the gateway."""
    assert os.environ.get("OWN_NAMESPACES"), "run these through ci/servers"
    names = "".join(f"{address} {name}\n" for name, address in {"localhost": "127.0.0.1", **ADDRESSES}.items())
    script = f"""
        mount -t tmpfs none /run
        printf '{names}' > /run/hosts
        mount --bind /run/hosts /etc/hosts
        hostname {GATEWAY}
        ip link set lo up
        ip link add hub type bridge
        ip address add {ADDRESSES[GATEWAY]}/24 dev hub
        ip link set hub up
    """
    for host in HOSTS:
        script += f"""
            ip netns add {host}
            ip link add to-{host} type veth peer name eth0 netns {host}
            ip link set to-{host} master hub up
            ip -n {host} address add {ADDRESSES[host]}/24 dev eth0
            ip -n {host} link set eth0 up
            ip -n {host} link set lo up
        """
    subprocess.run(["sh", "-ec", script], check=True)


def accepts(host, port):
    socket.create_connection((host, port), 1).close()
    return True


class Daemons(contextlib.AbstractContextManager):
    """Each writes NAME.log in the folder."""

    def __init__(self, folder):
        self.folder, self._running = folder, {}

    def start(self, name, command, host=GATEWAY, env=None):
        if host != GATEWAY:
            command = [
                "ip",
                "netns",
                "exec",
                host,
                "unshare",
                "--uts",
                "sh",
                "-c",
                'hostname $0; exec "$@"',
                host,
                *command,
            ]
        with open(self.folder / f"{name}.log", "a") as log:
            options = {"cwd": self.folder, "env": os.environ | (env or {}), "start_new_session": True}
            self._running[name] = subprocess.Popen(command, stdout=log, stderr=log, **options)

    def kill(self, name):
        """With all that it has started."""
        process = self._running.pop(name)
        with contextlib.suppress(psutil.NoSuchProcess):
            for each in psutil.Process(process.pid).children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
        process.send_signal(signal.SIGKILL)
        process.wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def wait_until(self, is_ready):
        deadline = time.monotonic() + START_SECONDS
        while True:
            with contextlib.suppress(OSError, LookupError):
                if is_ready():
                    return
            for name, process in self._running.items():
                assert process.poll() is None, f"{name} has ended:\n{self.log(name)[-3000:]}"
            assert time.monotonic() < deadline, f"the servers did not start; see the logs in {self.folder}"
            time.sleep(0.2)

    def __exit__(self, *_):
        for name in list(self._running):
            self.kill(name)
