"""PostgreSQL, MariaDB and MySQL on the loopback interface, and their own clients."""

import contextlib
import os
import socket
import subprocess
import threading
from pathlib import Path

from .network import installed

LOGIN = {"user": "spark", "password": "s3cret"}
NOT_ROOT = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]  # PostgreSQL refuses root


def certificate(folder):
    """Its own authority, for the name localhost."""
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    files = ["-keyout", folder / "server.key", "-out", folder / "server.crt"]
    if not (folder / "server.crt").exists():
        subprocess.run(
            ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", *names, *files],
            check=True,
            capture_output=True,
        )
    return folder / "server.crt"


class Server:
    def url(self, port=None, host="127.0.0.1"):
        return f"jdbc:{self.scheme}://{host}:{port or self.port}/{self.database}"

    def sql(self, text):
        done = subprocess.run(
            self.client, input=text, text=True, capture_output=True, env=os.environ | {"PGPASSWORD": "s3cret"}
        )
        if done.returncode:
            raise OSError(done.stderr)
        return done.stdout.splitlines()

    def tables(self):
        return sorted(
            self.sql("select table_name from information_schema.tables where table_schema in ('public', 'shop')")
        )


class Postgres(Server):
    scheme, port, database = "postgresql", 5432, "postgres"
    client = ("psql", "-XqAt", "-vON_ERROR_STOP=1", "-Pnull=NULL", "-h127.0.0.1", "-Uspark", "postgres")
    statements = "select query from pg_stat_activity where state = 'active' and pid <> pg_backend_pid()"
    connections = "select count(*) from pg_stat_activity where application_name = 'pyspk'"
    add_user = "drop role if exists clerk; create role clerk login password 'c'"

    def __init__(self, daemons):
        programs, folder = max(Path("/usr/lib/postgresql").glob("*/bin")), daemons.folder
        (folder / "password").write_text("s3cret")
        setup = [
            "-N",
            "-D",
            "postgres",
            "-U",
            "spark",
            "--pwfile",
            "password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
        ]
        subprocess.run([*NOT_ROOT, programs / "initdb", *setup], cwd=folder, check=True, capture_output=True)
        self.authority = certificate(folder)
        tls = ["-l", "-c", f"ssl_cert_file={self.authority}", "-c", f"ssl_key_file={folder}/server.key"]
        daemons.start(
            "postgres", [*NOT_ROOT, programs / "postgres", "-F", "-D", "postgres", "-h", "127.0.0.1", "-k", "", *tls]
        )
        daemons.wait_until(lambda: self.sql("select 1"))


class MariaDb(Server):
    scheme, port, database = "mysql", 3306, "shop"
    client = (
        "mariadb",
        "--no-defaults",
        "-NBr",
        "--default-character-set=utf8mb4",
        "-h127.0.0.1",
        "-uspark",
        "-ps3cret",
        "shop",
    )
    statements = "select info from information_schema.processlist where id <> connection_id()"
    connections = "select count(*) - 1 from information_schema.processlist where command <> 'Killed'"
    add_user = "create or replace user clerk identified by 'c'"

    def __init__(self, daemons):
        folder = daemons.folder
        shared = ["--no-defaults", f"--datadir={folder}/mariadb"]
        subprocess.run([*NOT_ROOT, "mariadb-install-db", *shared, "--skip-test-db"], check=True, capture_output=True)
        first = "CREATE DATABASE shop CHARSET utf8mb4;\n"
        first += "GRANT ALL ON *.* TO spark IDENTIFIED BY 's3cret' WITH GRANT OPTION;\n"
        (folder / "first.sql").write_text(first)
        self.authority = certificate(folder)
        own = [
            "--bind-address=127.0.0.1",
            f"--socket={folder}/socket",
            f"--init-file={folder}/first.sql",
            "--skip-name-resolve",
        ]
        tls = [f"--ssl-cert={self.authority}", f"--ssl-key={folder}/server.key"]
        daemons.start("mariadb", [*NOT_ROOT, "/usr/sbin/mariadbd", *shared, *own, *tls])
        daemons.wait_until(lambda: self.sql("select 1"))


class MySql(Server):
    scheme, port, database = "mysql", 3307, "shop"
    statements, connections = MariaDb.statements, MariaDb.connections
    add_user = "drop user if exists clerk; create user clerk identified by 'c'"

    def __init__(self, daemons):
        programs, folder = installed("mysql/bin"), daemons.folder
        self.client = (programs / "mysql", *MariaDb.client[1:], f"-P{self.port}")
        server = [*NOT_ROOT, programs / "mysqld", "--no-defaults", f"--datadir={folder}/mysql"]
        subprocess.run([*server, "--initialize-insecure"], check=True, capture_output=True)
        first = "CREATE DATABASE shop CHARSET utf8mb4;\nCREATE USER spark IDENTIFIED BY 's3cret';\n"
        (folder / "mysql.sql").write_text(f"{first}GRANT ALL ON *.* TO spark WITH GRANT OPTION;\n")
        self.authority = certificate(folder)
        own = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={folder}/mysql.socket", "--mysqlx=OFF"]
        own += [f"--init-file={folder}/mysql.sql", "--skip-name-resolve", "--event-scheduler=OFF"]
        tls = [f"--ssl-cert={self.authority}", f"--ssl-key={folder}/server.key"]
        daemons.start("mysql", [*server, *own, *tls])
        daemons.wait_until(lambda: self.sql("select 1"))


class Cutter(contextlib.AbstractContextManager):
    """A proxy that counts the messages which `counts` picks, and cuts before or after the one at `cut_at`."""

    def __init__(self, port, counts):
        self._port, self._counts, self._lock = port, counts, threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.seen, self.cut_at, self.passes_it = self._listener.getsockname()[1], 0, None, False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                for ends in ((client, server, True), (server, client, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, target, is_client):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                with self._lock:
                    is_counted = is_client and bool(self._counts(data))
                    self.seen += is_counted
                    is_cut = is_counted and self.seen == self.cut_at
                if is_cut:
                    source.shutdown(socket.SHUT_RDWR)
                if self.passes_it or not is_cut:
                    target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def __exit__(self, *_):
        self._listener.close()
