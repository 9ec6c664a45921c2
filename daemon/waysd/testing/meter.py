"""A run's progress and cost, on stderr: a bar on a terminal, and a line for each call elsewhere."""

import threading

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from waysd.base.terminal import plain, say
from waysd.hosts.claude.reply import Reply


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 and round(amount, 2) != amount else f"${amount:.2f}"


class Meter:
    def __init__(self) -> None:
        self.calls = 0
        self._expected = 0
        self._lock = threading.Lock()
        self._console = Console(stderr=True)
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("")

    def expect(self, calls: int) -> None:
        with self._lock:
            self._expected = self.calls + calls
            self._bar.update(self._task, total=self._expected)

    def show(self) -> None:
        with self._lock:
            if self._console.is_terminal:
                self._bar.start()

    def hide(self) -> None:
        with self._lock:
            if self._bar.live.is_started:
                self._bar.stop()

    def finished(self, label: str, reply: Reply, spent: float) -> None:
        with self._lock:
            self.calls += 1
            total = max(self._expected, self.calls)
            words = f"{dollars(spent)} so far  {plain(label)}  {reply.failure or ''}".rstrip()
            self._bar.update(self._task, completed=self.calls, total=total, description=words)
            if not self._console.is_terminal:
                say(f"[{self.calls}/{total}] {words}", stderr=True)
