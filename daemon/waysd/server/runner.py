"""Run uvicorn on a listening socket, with the chores that go on beside it."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import socket
from collections.abc import Callable

import uvicorn
import uvloop

from hookclient import __version__, paths, process
from waysd.server import pages
from waysd.server.app import create_app
from waysd.server.service import Service
from waysd.workspace.library import Library

_log = logging.getLogger(__name__)
IDLE_SECONDS = 4 * 3600
_CHORE_SECONDS = 5


def run(
    listener: socket.socket, library: Library, *, stay: bool, on_serving: Callable[[], None]
) -> None:
    service = Service(library, stay=stay)
    service.monitor_port.pages = pages.for_the_port(service)
    service.follow_port_setting()
    server = uvicorn.Server(
        uvicorn.Config(
            create_app(service),
            http="httptools",
            ws="none",
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            headers=[("x-ways-version", __version__)],
            timeout_graceful_shutdown=2,
        )
    )
    # uvicorn raises the signal again once it has shut down, which would skip our own clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    address, has_new_code = _identity(paths.socket()), process.watch_code()

    async def watch() -> None:
        while not server.should_exit:
            await asyncio.sleep(_CHORE_SECONDS)
            if _identity(paths.socket()) != address:
                _log.info("exiting: the socket was removed, so no hook can reach this daemon")
                server.should_exit = True
            elif has_new_code():
                _log.info("exiting: this installation was moved, replaced or removed")
                server.should_exit = True
            elif service.idle_seconds() > IDLE_SECONDS:
                _log.info("exiting: idle")
                server.should_exit = True

    async def chores() -> None:
        while True:
            await asyncio.sleep(_CHORE_SECONDS)
            if server.should_exit or _identity(paths.socket()) != address:
                return
            await asyncio.to_thread(service.do_chores)

    async def main() -> None:
        tasks = [asyncio.create_task(watch()), asyncio.create_task(chores())]
        _log.info("version %s is serving", __version__)
        gc.freeze()  # what the imports made is here to stay, and need not be searched again
        gc.enable()
        on_serving()
        try:
            await server.serve([listener])
        finally:
            for task in tasks:
                task.cancel()

    uvloop.run(main())
    if _identity(paths.socket()) == address:
        with contextlib.suppress(OSError):
            os.unlink(paths.socket())
            os.rmdir(paths.socket_dir())  # succeeds only for the fallback, which holds nothing else


def _identity(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None
