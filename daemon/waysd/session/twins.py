"""With the plugin beside the installed hooks, every payload arrives twice. One is answered."""

import time

from waysd.workspace.recent import Recent

# Longer than any hook waits, so that a twin cannot come after it.
_SECONDS = 15.0
_CAPACITY = 1024


class Twins:
    def __init__(self) -> None:
        self._first: Recent[int, tuple[bool, float]] = Recent(_CAPACITY)

    def is_second(self, payload: bytes, *, from_plugin: bool) -> bool:
        """The side that sent a payload first may send it again: a call can take several rounds."""
        now = time.monotonic()

        def claim(first: tuple[bool, float] | None) -> tuple[bool, float]:
            is_taken = first and first[0] != from_plugin and now - first[1] < _SECONDS
            return first if first and is_taken else (from_plugin, now)

        return self._first.refresh(hash(payload), claim)[0] != from_plugin
