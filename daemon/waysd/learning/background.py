"""The daemon's part in learning: it starts a process to refit when labels have changed."""

import contextlib
import logging
import subprocess
import time

from hookclient.process import module_command
from waysd.record.fits import Fits
from waysd.record.labels import Labels
from waysd.record.store import Store, StoreError
from waysd.workspace.learnt import current_basis

_log = logging.getLogger(__name__)
_REST_SECONDS = 60
# A refit waits for this many new labels and this share of the old, unless one is the user's.
_FEWEST_NEW, _NEW_SHARE = 10, 0.05


class Background:
    def __init__(self, store: Store) -> None:
        self._labels, self._fits = Labels(store), Fits(store)
        self._child: subprocess.Popen[bytes] | None = None
        self._tried: object = None
        self._rests_until = 0.0

    def poll(self) -> None:
        if self._child and self._child.poll() is None:
            return
        if time.monotonic() < self._rests_until:
            return
        with contextlib.suppress(StoreError):  # health reports it
            if self._is_due():
                self._start()

    def close(self) -> None:
        if self._child:
            self._child.terminate()
            self._child.wait()

    def _is_due(self) -> bool:
        _, count = extent = self._labels.extent()
        if extent == self._tried:
            return False
        self._tried = extent
        last = self._fits.history(1)
        since, old = (last[0].newest_label, last[0].label_count) if last else (0, 0)
        new, users = self._labels.count_after(since)
        are_purged = count > 0 and count - new < old
        if (
            count
            and last
            and (last[0].basis != current_basis() or not self._fits.is_whole(last[0]))
        ):
            return True
        return bool(are_purged or users or new >= max(_FEWEST_NEW, _NEW_SHARE * old))

    def _start(self) -> None:
        self._rests_until = time.monotonic() + _REST_SECONDS
        command = module_command("waysd.learning")
        try:
            self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        except OSError as error:
            _log.warning("a refit could not be started: %s", error)
