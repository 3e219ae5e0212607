"""An HTTP proxy on loopback that counts requests, delays them, or fails them."""

import contextlib
import http.client
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

REFUSED, UNANSWERED = "refused", "unanswered"  # an unanswered request is carried out
REFUSAL = b"<Error><Code>ExpiredToken</Code><Message>The proxy has failed this request.</Message></Error>"


class Request(NamedTuple):
    method: str
    path: str
    answer_bytes: int


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, target, delay=0):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target, self.delay, self.address = urlsplit(target).netloc, delay, f"127.0.0.1:{self.server_port}"
        self.requests, self.fault_of = [], lambda method, path: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @contextlib.contextmanager
    def failing(self, fault_of):
        """`fault_of` gives None for a request that is to pass."""
        before, self.fault_of = self.fault_of, fault_of
        try:
            yield
        finally:
            self.fault_of = before

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()


class _Relay(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def relay(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(proxy.delay)
        if (fault := proxy.fault_of(self.command, self.path)) != REFUSED:
            with contextlib.closing(http.client.HTTPConnection(proxy.target)) as connection:
                passed = {name: value for name, value in self.headers.items() if name != "Expect"}
                connection.request(self.command, self.path, body, passed)
                answer = connection.getresponse()
                status, headers, body = (
                    answer.status,
                    {name.title(): text for name, text in answer.getheaders()},
                    answer.read(),
                )
        if fault:
            status, headers, body = 400, {}, b"" if self.command == "HEAD" else REFUSAL
        proxy.requests.append(Request(self.command, self.path, len(body)))
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            if name not in ("Connection", "Transfer-Encoding"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass
