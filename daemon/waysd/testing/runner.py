"""A run of many calls: its cap, its progress, and how it ends early."""

import contextlib
import math
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from waysd.base.terminal import plain, say
from waysd.base.wording import some
from waysd.hosts.claude.call import ClaudeCall
from waysd.hosts.claude.client import Client, empty_folder, find_claude
from waysd.hosts.claude.reply import Failure, Reply

_SMALLEST_BUDGET = 1e-6
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_ENDS_THE_RUN = (Failure.MISSING, Failure.SIGNED_OUT, Failure.CAPPED)
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 and round(amount, 2) != amount else f"${amount:.2f}"


class Meter:
    def __init__(self) -> None:
        self.calls = 0
        self._expected = 0
        self._busy = 0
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

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        """Only while calls run, so that the caller can print between them."""
        with self._lock:
            self._busy += 1
            if self._console.is_terminal:
                self._bar.start()
        try:
            yield
        finally:
            with self._lock:
                self._busy -= 1
                if not self._busy and self._bar.live.is_started:
                    self._bar.stop()

    def finished(self, label: str, reply: Reply, spent: float) -> None:
        with self._lock:
            self.calls += 1
            total = max(self._expected, self.calls)
            words = f"{dollars(spent)} so far  {plain(label)}  {reply.failure or ''}".rstrip()
            self._bar.update(self._task, completed=self.calls, total=total, description=words)
            if not self._console.is_terminal:
                say(f"[{self.calls}/{total}] {words}", stderr=True)


class Purse:
    """A call in flight counts at its whole budget, so that parallel calls cannot pass the cap."""

    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self.spent = 0.0
        self.unreported = 0.0  # the budgets of calls that ended without naming their cost
        self._in_flight: list[float] = []
        self._dearest = 0.0
        self._changed = threading.Condition()

    def reserve(self, budget: float) -> float | None:
        """Wait for room. Returns the budget to give the call, or None once the cap is reached."""
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight or self._room() >= budget)
            room = self._room()
            # A budget is checked only after the money has gone, so a remnant is not worth a try.
            if room < min(budget, max(self._dearest, _SMALLEST_BUDGET)):
                return None
            self._in_flight.append(granted := min(budget, room))
            return granted

    def settle(self, granted: float, cost: float | None) -> None:
        with self._changed:
            self._in_flight.remove(granted)
            if cost is None:
                self.unreported += granted
            else:
                self.spent += cost
                self._dearest = max(self._dearest, cost)
            self._changed.notify_all()

    def _room(self) -> float:
        cap = math.inf if self.cap is None else self.cap
        return round(cap - self.spent - self.unreported - sum(self._in_flight), 9)


class Runner:
    """Use it as a context manager, and save results inside it.

    An interrupt, the cap, or a `claude` that is signed out raises nothing. It sets `stopped`, and
    each later call returns at once with that failure, so the caller goes on to save what finished.
    """

    def __init__(self, claude: str | None = None, *, cap: float | None = None) -> None:
        self.stopped: Reply | None = None
        self._client = Client(find_claude(claude))
        self._purse = Purse(cap)
        self._meter = Meter()
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        # One folder for all: its path is in the system prompt, which should stay cacheable.
        self.folder = self._stack.enter_context(empty_folder())
        if threading.current_thread() is threading.main_thread():
            for number in _INTERRUPTS:
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    before = signal.signal(number, lambda *_: self.interrupt())
                    self._stack.callback(signal.signal, number, before)
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.kill()
        self._stack.close()
        if self.calls:
            unknown = self._purse.unreported
            more = f", and up to {dollars(unknown)} on calls that named no cost" if unknown else ""
            say(f"Spent {dollars(self.spent)} on {some(self.calls, 'call')}{more}.", stderr=True)
        if self.stopped:
            say(("error: ", "bold red"), self.stopped.detail, stderr=True)

    @property
    def spent(self) -> float:
        return round(self._purse.spent, 6)

    @property
    def calls(self) -> int:
        return self._meter.calls

    def exit_code(self, otherwise: int) -> int:
        if self.stopped is None:
            return otherwise
        return 130 if self.stopped.failure is Failure.INTERRUPTED else 1

    def announce(self, purpose: str, calls: int, budget: float) -> None:
        """Say what the next calls may cost, and size the progress bar for them."""
        if self.stopped is None:
            self._meter.expect(calls)
            say(forecast(purpose, calls, budget, self._purse.cap), stderr=True)

    def call(self, call: ClaudeCall, label: str = "") -> Reply:
        """Any thread may call this. It waits while the cap has no room for the call's budget."""
        granted = None if self.stopped else self._purse.reserve(call.budget)
        if granted is None or self.stopped:
            if granted is not None:
                self._purse.settle(granted, 0.0)
            return self._stop(Failure.CAPPED, self._cap_reached())
        cost = None
        with self._meter.showing():
            try:
                reply = self._client.ask(replace(call, budget=granted, cwd=call.cwd or self.folder))
                cost = reply.cost
                if reply.failure is Failure.BUDGET and granted < call.budget:
                    reply = reply.failed(Failure.CAPPED, self._cap_reached())
                if reply.failure in _ENDS_THE_RUN:
                    self._stop(reply.failure, reply.detail)
            finally:
                self._purse.settle(granted, cost)
            self._meter.finished(label, reply, self.spent)
        return reply

    def map(
        self, work: Callable[[Item], Outcome], items: Iterable[Item], workers: int
    ) -> list[Outcome]:
        """Do `work`, which makes calls, for several items at a time. The order is kept."""
        with self._meter.showing(), ThreadPoolExecutor(workers) as pool:
            try:
                return list(pool.map(work, items))
            except BaseException:
                self._client.kill()  # or the pool would wait for calls that nobody will read
                raise

    def interrupt(self) -> None:
        self.stopped = Reply(
            Failure.INTERRUPTED, "interrupted; what finished is kept", started=False
        )
        self._client.kill()

    def _stop(self, failure: Failure, detail: str) -> Reply:
        self.stopped = self.stopped or Reply(failure, detail, started=False)
        return self.stopped

    def _cap_reached(self) -> str:
        return f"the run's cap of {dollars(self._purse.cap or 0)} is reached; raise --max-cost"


def forecast(purpose: str, calls: int, budget: float, cap: float | None) -> str:
    limit = f"the run stops at {dollars(cap)}" if cap is not None else "--max-cost caps the run"
    return (
        f"{purpose}: {some(calls, 'call')} to Claude with a budget of {dollars(budget)} each, "
        f"up to {dollars(calls * budget)} in all ({limit})."
    )


def warn(text: str) -> None:
    say(("warning: ", "yellow"), text, stderr=True)
