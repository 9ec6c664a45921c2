"""The HTTP server behind the monitor port. It has threads of its own, so hooks never wait on it."""

import logging
import re
import sys
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

Page = tuple[int, str, bytes]  # status, content type, body
Pages = Mapping[str, Callable[[], Page]]

_log = logging.getLogger(__name__)
# A web page can point its own name at 127.0.0.1, but cannot change the Host that it sends.
_LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)


class PortServer(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port: int, pages: Pages) -> None:
        self.pages = pages
        super().__init__(("127.0.0.1", port), _Handler)

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            _log.exception("a request on the monitor port failed")


class _Handler(BaseHTTPRequestHandler):
    server: PortServer
    timeout = 5

    def _page(self) -> Page:
        hosts = self.headers.get_all("Host", [])
        page = self.server.pages.get(self.path.partition("?")[0])
        if len(hosts) != 1 or not _LOOPBACK_HOST.fullmatch(hosts[0].strip()):
            refusal = HTTPStatus.FORBIDDEN
        elif page is None:
            refusal = HTTPStatus.NOT_FOUND
        elif self.command not in ("GET", "HEAD"):
            refusal = HTTPStatus.METHOD_NOT_ALLOWED
        else:
            return page()
        return refusal, "text/plain", f"{refusal.phrase}\n".encode()

    def _answer(self) -> None:
        status, content_type, body = self._page()
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _answer

    def log_message(self, format: str, *args: object) -> None:
        """A request line is other people's text."""
