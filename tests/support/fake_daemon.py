"""A socket that misbehaves in the daemon's place."""

import contextlib
import socketserver
import threading
from pathlib import Path


@contextlib.contextmanager
def fake_daemon(home, behave):
    """Calls `behave(connection, stopping)` for each request; yields the requests received."""
    requests, stopping = [], threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                requests.append(self.request.recv(65536))
                behave(self.request, stopping)

    path = Path(home.socket())
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with socketserver.ThreadingUnixStreamServer(str(path), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield requests
        finally:
            stopping.set()
            server.shutdown()


def reply(body=b"", version="999.0.0"):
    head = f"HTTP/1.1 200 OK\r\nx-ways-version: {version}\r\ncontent-length: {len(body)}\r\n\r\n"
    return head.encode() + body
