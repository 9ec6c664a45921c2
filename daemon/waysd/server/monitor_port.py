"""The opt-in loopback port, kept as the settings ask."""

import threading
from typing import TYPE_CHECKING

from waysd.base.errors import Fault
from waysd.workspace.settings.layers import user_file

if TYPE_CHECKING:
    from waysd.server.port_server import Pages, PortServer


class MonitorPort:
    def __init__(self) -> None:
        self.pages: Pages = {}
        self.wanted: int | None = None
        self.fault: Fault | None = None
        self._server: PortServer | None = None
        self._lock = threading.Lock()

    @property
    def open_port(self) -> int | None:
        return self.wanted if self._server else None

    def follow(self, port: int | None) -> None:
        """Open, move or close the port. One that was taken is tried again."""
        with self._lock:
            if self._server and port != self.wanted:
                self._server.shutdown()
                self._server.server_close()
                self._server = None
            self.wanted = port
            self.fault = self._open(port) if port and not self._server else None

    def _open(self, port: int) -> Fault | None:
        from waysd.server.port_server import PortServer

        try:
            self._server = PortServer(port, self.pages)
        except OSError as error:
            return Fault(
                f"the monitor port {port} cannot be opened: {error.strerror}",
                f"free it, or change `monitor_port` in {user_file()}",
            )
        threading.Thread(target=self._server.serve_forever, name="monitor", daemon=True).start()
        return None
