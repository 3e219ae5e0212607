"""Who may read the web UI. Each client is a process that asks a UI which the test started."""

import json
import os
import pwd
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from pyspk.monitor import peers

PATHS = ["/jobs/", "/static/style.css", "/api/v1/applications", "/metrics/executors/prometheus/"]
LOG = Path(__file__).with_name("version-1.jsonl")
STRANGER = 54321
CLIENT = """
import encodings.idna, http.client, json, os, sys

user, host, port, *paths = sys.argv[1:]
os.setuid(int(user))

def status(path):
    connection = http.client.HTTPConnection(host, int(port), timeout=20)
    connection.request("GET", path, headers={"Host": "localhost"})
    return connection.getresponse().status

print(json.dumps([status(path) for path in paths]))
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who is asking")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can start another user's process")


def statuses(user, url, host="127.0.0.1"):
    address = urlsplit(url)
    paths = [address.path + path for path in PATHS]
    return set(
        json.loads(subprocess.check_output([sys.executable, "-c", CLIENT, str(user), host, str(address.port), *paths]))
    )


@on_linux
@as_root
def test_it_answers_only_the_user_who_started_it(start):
    url = start(spark_ui_port="0").uiWebUrl
    assert urlsplit(url).path == ""
    assert statuses(os.geteuid(), url) == {200}
    assert statuses(STRANGER, url) == {403}


@on_linux
@as_root
def test_so_it_does_for_clients_with_ipv6_sockets(start):
    if not os.path.exists("/proc/net/tcp6"):
        pytest.skip("there is no IPv6")
    url = start(spark_ui_port="0").uiWebUrl
    assert statuses(os.geteuid(), url, "::ffff:127.0.0.1") == {200}
    assert statuses(STRANGER, url, "::ffff:127.0.0.1") == {403}


@on_linux
@as_root
def test_viewers_can_be_named(start):
    named = pwd.getpwnam("daemon").pw_uid
    url = start(spark_ui_port="0", spark_ui_view_acls=f"daemon, {STRANGER + 1}").uiWebUrl
    assert [statuses(user, url) for user in (0, named, STRANGER + 1, STRANGER)] == [{200}, {200}, {200}, {403}]
    assert statuses(STRANGER, start(spark_ui_port="0", spark_ui_view_acls="*").uiWebUrl) == {200}


@on_linux
@as_root
def test_the_history_server_has_the_same_rules(command):
    with command("history", str(LOG), "--port", "0", "--viewers", str(STRANGER + 1), wait=False) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert [statuses(user, url) for user in (0, STRANGER + 1, STRANGER)] == [{200}, {200}, {403}]
        finally:
            server.terminate()


@on_linux
def test_a_client_that_has_closed_its_socket_is_nobodys():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        connection, _ = server.accept()
        with connection:
            assert peers.user_of_peer(connection) == os.geteuid()
            client.close()
            assert peers.user_of_peer(connection) is None


@pytest.mark.parametrize("tables", [[], ["tcp"]], ids=["no tables", "an empty table"])
def test_where_users_cannot_be_told_apart_the_address_holds_a_token(start, site, monkeypatch, tmp_path, tables):
    (tmp_path / "net").mkdir()
    for table in tables:
        (tmp_path / "net" / table).touch()
    monkeypatch.setattr(peers, "PROC", tmp_path)
    earlier = urlsplit(start(spark_ui_port="0").uiWebUrl).path
    url = start(spark_ui_port="0", spark_ui_view_acls=str(os.geteuid())).uiWebUrl
    token = urlsplit(url).path
    ui = site(url.removesuffix(token))
    assert statuses(os.geteuid(), url) == {200}
    assert statuses(os.geteuid(), ui.url) == statuses(os.geteuid(), ui.url + earlier) == {403}

    first = ui.ask(token)
    cookie = first.headers["Set-Cookie"].partition(";")[0]
    assert first.headers["Location"] == "/jobs/" and "HttpOnly" in first.headers["Set-Cookie"]
    assert {ui.ask(path, Cookie=f'other={{"a": 1}}; {cookie}').status for path in PATHS} == {200}
    for wrong in (cookie[:-1], cookie.partition("=")[0] + "=", cookie[:-1] + "é"):
        refusal = ui.ask("/jobs/", Cookie=wrong)
        assert refusal.status == 403 and token[1:] not in f"{refusal.headers}{refusal.text}"


@on_linux
def test_it_refuses_if_the_tables_go_missing(start, site, monkeypatch, tmp_path):
    ui = site(start(spark_ui_port="0").uiWebUrl)
    monkeypatch.setattr(peers, "PROC", tmp_path)
    assert ui.ask("/jobs/").status == 403
