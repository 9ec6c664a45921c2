"""What it takes to run a real agent offline: a network of loopback alone, and a mock API on it."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import struct
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import resources

_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 0x1  # from netdevice(7)
_INTERFACE = struct.Struct("16sH22x")
_SECOND_START = "WAYS_TEST_UNSHARED"


def is_isolated():
    return all(name == "lo" for _, name in socket.if_nameindex())


def require_isolation():
    if not is_isolated():
        raise RuntimeError("an agent may run only where loopback is the whole network")


def isolate():
    """Start this program again in a network namespace of its own, unless it is in one."""
    if not is_isolated() and _SECOND_START not in os.environ:
        os.environ[_SECOND_START] = "1"
        as_root = ["--map-root-user"] if os.geteuid() else []
        os.execvp("unshare", ["unshare", "--net", *as_root, sys.executable, *sys.orig_argv[1:]])
    require_isolation()
    with socket.socket() as handle:
        _, flags = _INTERFACE.unpack(fcntl.ioctl(handle, _GET_FLAGS, _INTERFACE.pack(b"lo", 0)))
        if not flags & _UP:
            fcntl.ioctl(handle, _SET_FLAGS, _INTERFACE.pack(b"lo", flags | _UP))


def run_tests(folder):
    if sys.platform != "linux":
        sys.exit("These tests need Linux: they shut the agent into a network namespace.")
    if not is_isolated():
        resources.fetch_model()  # while there is still a network
    isolate()
    sys.exit(pytest.main(["-q", "-o", "addopts=-ra", str(folder), *sys.argv[1:]]))


def kill_group(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


class MockServer(ThreadingHTTPServer):
    """Serves while it is used as a context manager."""

    request_queue_size = 64

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # the client may hang up
            super().handle_error(request, client_address)


class MockHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *message):
        pass

    @property
    def route(self):
        return self.path.partition("?")[0]

    def read_json(self):
        return json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")

    def send(self, status, text, kind="application/json"):
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
