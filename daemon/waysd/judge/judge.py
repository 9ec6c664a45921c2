"""One configured judge: its cache, its cap and its breaker, around the provider's call."""

import hashlib
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from waysd.judge import cost, keys, spending
from waysd.judge.cost import CallUsage
from waysd.judge.providers import Providers
from waysd.judge.question import JudgeError, Question
from waysd.judge.settings import JudgeSetup

_FAILURES_TO_OPEN = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 30.0, 900.0
_CACHED_VERDICTS = 4096
_SHORTEST_SECONDS = 0.1


class Breaker:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock  # wall time, as a laptop's sleep counts towards a pause
        self._lock = threading.Lock()
        self._pause = 0.0  # 0 while closed
        self._until = 0.0
        self.failures = 0  # in a row

    @property
    def seconds_left(self) -> float:
        left = self._until - self._clock()
        return left if 0 < left <= self._pause else 0.0  # more, and the clock was set back

    @property
    def state(self) -> str:
        return "open" if self.seconds_left else "half_open" if self._pause else "closed"

    def admits(self) -> bool:
        """After a pause, one trial call goes through, and the next pause begins in case."""
        with self._lock:
            if self.seconds_left:
                return False
            if self._pause:
                self._open(max(2 * self._pause, _FIRST_PAUSE))
            return True

    def succeeded(self) -> None:
        with self._lock:
            self.failures, self._pause = 0, 0.0

    def failed(self, retry_after: float = 0) -> None:
        with self._lock:
            self.failures += 1
            ours = _FIRST_PAUSE if self.failures >= _FAILURES_TO_OPEN else 0.0
            if ours or retry_after:
                self._open(max(ours, retry_after, self._pause))

    def _open(self, seconds: float) -> None:
        self._pause = min(seconds, _LONGEST_PAUSE)
        self._until = self._clock() + self._pause


@dataclass(slots=True)
class Hearing:
    """What came of asking. After a failure there is no verdict at all."""

    p_yes: dict[str, float] = field(default_factory=dict)
    cached: frozenset[str] = frozenset()
    failure: JudgeError | None = None
    sent: int = 0  # candidates in the provider's call; 0 if none was made
    usage: CallUsage = field(default_factory=CallUsage)
    judge_ms: int = 0


class Judge:
    def __init__(self, setup: JudgeSetup, providers: Providers) -> None:
        self.setup = setup
        self.breaker = Breaker()
        self.last_failure = ""  # cleared by a success
        self._providers = providers
        self._slots = threading.BoundedSemaphore(setup.profile.concurrency)
        # For each pair of conversation and candidate, as the cooldown changes who is asked about
        # together. Only in memory.
        self._verdicts: LRUCache[bytes, float] = LRUCache(_CACHED_VERDICTS)
        self._verdicts_lock = threading.Lock()
        self._key_digest = b""

    def hear(
        self,
        conversation: str,
        candidates: Mapping[str, str],
        seconds: float,
        deadline: float = math.inf,
        share_of_cap: float = 1,
    ) -> Hearing:
        """At most one call, for the candidates (way to text) that the cache does not hold."""
        digests = {way: _digest(conversation, text) for way, text in candidates.items()}
        with self._verdicts_lock:
            known = {w: self._verdicts[d] for w, d in digests.items() if d in self._verdicts}
        hearing = Hearing(cached=frozenset(known))
        if new := [way for way in candidates if way not in known]:
            question = Question(conversation, [candidates[way] for way in new])
            try:
                answers = self._admitted(question, seconds, deadline, share_of_cap, hearing)
            except JudgeError as failure:
                return replace(hearing, failure=failure)
            known |= zip(new, answers, strict=True)
            with self._verdicts_lock:
                self._verdicts.update((digests[way], known[way]) for way in new)
        return replace(hearing, p_yes={way: known[way] for way in candidates})

    def _admitted(
        self, question: Question, seconds: float, deadline: float, share: float, hearing: Hearing
    ) -> list[float]:
        key, gate = keys.read_key(self.setup), self.setup.gate
        if (digest := _digest(key)) != self._key_digest:  # a new key deserves a new chance
            self._key_digest = digest
            self.breaker.succeeded()
        if deadline - time.time() < _SHORTEST_SECONDS:
            raise JudgeError("deadline: the hook had no time left")
        estimate = cost.estimate(question, self.setup.profile)
        if refusal := spending.spent_today().refusal(gate, estimate, share):
            raise JudgeError(refusal)  # before the breaker, whose trial must not be wasted
        if not self._slots.acquire(blocking=False):
            raise JudgeError("busy")
        try:
            if not self.breaker.admits():
                raise JudgeError("breaker: the judge is resting after failures")
            day, charge = spending.reserve(gate, estimate, share), estimate
            try:
                return self._call(key, question, seconds, deadline, hearing)
            except JudgeError as failure:
                charge = 0 if failure.is_free else estimate  # a call that timed out may be billed
                self.last_failure = str(failure)
                self.breaker.failed(failure.retry_after)
                raise
            finally:
                real = hearing.usage.cost_usd
                if difference := (charge if real is None else real) - estimate:
                    spending.correct(day, difference)
        finally:
            self._slots.release()

    def _call(
        self, key: str, question: Question, seconds: float, deadline: float, hearing: Hearing
    ) -> list[float]:
        profile, began = self.setup.profile, time.monotonic()
        hearing.sent = len(question.candidates)
        try:
            answer, usage = self._providers.ask(profile, key, question, seconds, deadline)
        finally:
            hearing.judge_ms = round(1000 * (time.monotonic() - began))
        hearing.usage = cost.priced(usage, profile)  # nonsense is paid for too
        answers = question.read(answer)
        self.breaker.succeeded()
        self.last_failure = ""
        return answers


def _digest(*texts: str) -> bytes:
    return hashlib.blake2b("\0".join(texts).encode(), digest_size=16).digest()
