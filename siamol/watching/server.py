"""One page with the live picture, today's counts and the latest passages."""

import ipaddress
import json
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from urllib.parse import urlsplit

from twin_det.files.errors import InputError, blame

from .watch import Watch

_PAGE = Path(__file__).with_name("page.html")
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def parse_address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[?(.+?)\]?:)?(\d{1,5})", text.strip())
    if not match or int(match[2]) > 65535:
        raise InputError(f"--serve {text}: expected PORT, or HOST:PORT to listen beyond this machine")
    return match[1] or "127.0.0.1", int(match[2])


class Server(ThreadingHTTPServer):
    """It takes its port at once, and answers inside `showing`."""

    watch: Watch
    camera: str

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with blame(f"--serve {host}:{port}", "cannot listen there", OSError):
            super().__init__((host, port), _Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's would ask a name server who we are

    @property
    def url(self) -> str:
        host, port = map(str, self.server_address[:2])
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/"

    @contextmanager
    def showing(self, watch: Watch, camera: str) -> Iterator[None]:
        self.watch, self.camera = watch, camera
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # the viewer has left
            super().handle()

    def do_GET(self) -> None:
        # Another site's page can reach loopback through a name of its own, and then gives that name.
        if _is_local(str(self.server.server_address[0])) and not _is_local(self.headers.get("Host", "")):
            return self.send_error(HTTPStatus.FORBIDDEN, "Open this page as localhost")
        if not (content := self._content(self.path.partition("?")[0])):
            return self.send_error(HTTPStatus.NOT_FOUND)
        self.send_response(HTTPStatus.OK)
        headers = {
            "Content-Type": content[0],
            "Content-Length": str(len(content[1])),
            "Content-Security-Policy": _POLICY,
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cache-Control": "no-store",
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[1])

    def _content(self, path: str) -> tuple[str, bytes] | None:
        watch = self.server.watch
        if path == "/":
            return "text/html; charset=utf-8", _PAGE.read_bytes()
        if path == "/status.json":
            return "application/json", json.dumps(watch.status() | {"camera": self.server.camera}).encode()
        if path == "/picture.jpg" and (picture := watch.latest):
            return "image/jpeg", watch.drawn(picture)
        if (match := re.fullmatch(r"/snapshots/(\d{1,15})\.jpg", path)) and (
            file := watch.logbook.snapshot(int(match[1]))
        ):
            with suppress(FileNotFoundError):  # it has made room for newer ones
                return "image/jpeg", file.read_bytes()
        return None

    def log_message(self, format: str, *args: object) -> None:
        """Several requests a second would bury the watch's own messages."""


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        name = "::1" if host == "::1" else urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    return False
