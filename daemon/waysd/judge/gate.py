"""The gate in the daemon: what is asked while the hook waits, and what is asked afterwards."""

import contextlib
import heapq
import math
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from waysd.base.errors import Problem, UserError
from waysd.base.reading import FileWatch
from waysd.engine.decision import Decision, Outcome
from waysd.engine.evidence import Evidence, Judgement
from waysd.engine.frame import Frame
from waysd.engine.settings import Settings
from waysd.engine.way import Way
from waysd.judge.backlog import Backlog, log_fault
from waysd.judge.judge import Hearing, Judge
from waysd.judge.providers import Providers
from waysd.judge.question import JudgeError, candidate_of, conversation_of
from waysd.judge.ruling import Ruling, call_events, prompt_fields
from waysd.judge.settings import JudgeSetup, read_setup
from waysd.record.event_log import EventLog
from waysd.record.events import Event, Origin
from waysd.record.formats import TRIAL_PREFIX
from waysd.record.labels import Labels

_REPLY_SECONDS = 0.15  # kept back from the hook's deadline
_LEARNING_SHARE = 0.5  # of the day's cap; the rest is for the gate itself
_EVEN_ODDS = 0.5
_MAX_HELD = 64
_SAMPLED_WAYS = 5
_MISSES = (Outcome.NEAR_MISS, Outcome.KEYWORD_GATED)
_SILENT = (*_MISSES, Outcome.HELD_REFIRE)


@dataclass(frozen=True, slots=True)
class MatchedPrompt:
    """One prompt, as matched."""

    origin: Origin
    frame: Frame
    evidence: Evidence
    settings: Settings
    decide: Callable[[Mapping[str, Judgement]], Sequence[Decision]]  # changes no state

    def is_about_offer(self, way: Way) -> bool:
        """Whether a verdict is on what the last reply offered, and not on the prompt's words."""
        go_ahead = self.evidence.scores.go_ahead
        if way.id in go_ahead.ways or not go_ahead.is_likely:
            return way.id in go_ahead.ways
        return all(d.outcome in _MISSES for d in self.decide({}) if d.way.id == way.id)


class Gate:
    def __init__(self, event_log: EventLog, labels: Labels) -> None:
        self._log, self._labels = event_log, labels
        self._providers = Providers()
        self._backlog = Backlog()
        self._lock = threading.Lock()
        self._watch: FileWatch | None = None
        self._current: Judge | Problem | None = None
        self._held: dict[tuple[str, str], Ruling] = {}  # by session and prompt

    def current(self) -> Judge | Problem | None:
        """As the settings are now. None if the gate is off."""
        with self._lock:
            if self._watch is None or self._watch.changed():
                self._watch, known = FileWatch(), self._current
                found = read_setup(self._watch)
                if not isinstance(found, JudgeSetup):
                    self._current = found
                elif not (isinstance(known, Judge) and known.setup == found):
                    self._current = Judge(found, self._providers)
            return self._current

    @property
    def is_idle(self) -> bool:
        return not self._backlog.size

    def seconds_on_path(self) -> float:
        """How long a prompt may be held for the judge."""
        judge = self.current()
        if isinstance(judge, Judge) and judge.setup.gate.mode == "enforce":
            return judge.setup.profile.timeout_ms / 1000
        return 0

    def rule(self, case: MatchedPrompt, deadline: float) -> Ruling | None:
        """On the hook's path; hold no lock. None if there is nothing to enforce or to report."""
        judge = self.current()
        if judge is None or (isinstance(judge, Judge) and judge.setup.gate.mode != "enforce"):
            return None
        if not (ways := candidates(case.decide({}))):
            return None
        if isinstance(judge, Problem):
            return Ruling(None)
        held = self._held.pop((case.origin.session, case.frame.text), None)
        if held and held.setup == judge.setup:
            return held
        seconds = judge.setup.profile.timeout_ms / 1000
        return _ruling(judge, case, ways, seconds, deadline - _REPLY_SECONDS)

    def hold(self, case: MatchedPrompt, ruling: Ruling) -> None:
        """The hook is about to send this prompt again, for a macro's sake."""
        if len(self._held) >= _MAX_HELD:  # of hooks that never came back
            self._held.clear()
        self._held[case.origin.session, case.frame.text] = ruling

    def follow_up(self, case: MatchedPrompt, ruling: Ruling | None) -> None:
        """Once the reply has gone: shadow verdicts, labels and the sample. Returns at once."""
        judge = self.current()
        if not isinstance(judge, Judge):
            return
        decisions, gate = case.decide({}), judge.setup.gate
        shadowed = candidates(decisions) if gate.mode == "shadow" and not ruling else []
        # Neither a judge on trial nor a trial prompt may change what later prompts get.
        is_trial = gate.mode != "enforce" or case.origin.session.startswith(TRIAL_PREFIX)
        learns = gate.learn and case.settings.store_text and not is_trial
        rate = gate.sample if learns else 0
        sample = sampled(case.frame.text, case.evidence, decisions, rate)

        def job() -> None:
            heard = self._shadow(judge, case, shadowed) if shadowed else ruling
            if heard and learns:
                self._teach(case, heard)
            if sample and self.current() is judge:
                self._teach(case, self._sample(judge, case, sample))

        if (shadowed or sample or (ruling and learns)) and not self._backlog.add(job) and shadowed:
            self._write(case, _unheard(judge, shadowed, "busy").events(case.origin, ()))

    def close(self) -> None:
        self._current = None  # the prompts that still wait are neither sent nor charged
        self._providers.close()
        self._backlog.close()

    def _shadow(self, judge: Judge, case: MatchedPrompt, ways: Sequence[Way]) -> Ruling:
        if self.current() is judge:
            seconds = judge.setup.profile.background_timeout_ms / 1000
            ruling = _ruling(judge, case, ways, seconds)
        else:
            ruling = _unheard(judge, ways, "off: the judge was changed or stopped meanwhile")
        self._write(case, ruling.events(case.origin, case.decide(ruling.verdicts())))
        return ruling

    def _sample(self, judge: Judge, case: MatchedPrompt, ways: Sequence[Way]) -> Ruling:
        seconds = judge.setup.profile.background_timeout_ms / 1000
        ruling = _ruling(judge, case, ways, seconds, share=_LEARNING_SHARE)
        fields = prompt_fields(case.origin) | {"purpose": "learning"}
        self._write(case, call_events(case.origin, judge.setup, ruling.hearing, fields))
        return ruling

    def _teach(self, case: MatchedPrompt, ruling: Ruling) -> None:
        """A way that passed though the judge said no, or the reverse, teaches nothing."""
        verdicts = ruling.verdicts()
        heard = ((way, verdicts[way.id]) for way in ruling.asked if way.id in verdicts)
        clear = [(way, j.p_yes) for way, j in heard if j.passes == (j.p_yes >= _EVEN_ODDS)]
        offer, by_text = case.evidence.scores.go_ahead.offer, defaultdict(list)
        for way, p_yes in clear:
            by_text[offer if case.is_about_offer(way) else case.frame.text].append((way, p_yes))
        with contextlib.suppress(UserError):  # the store reports its own faults
            for text, said in by_text.items():
                self._labels.record_verdicts(case.origin, text, said, _EVEN_ODDS, case.settings)

    def _write(self, case: MatchedPrompt, events: Iterable[Event]) -> None:
        self._log.append(events, case.settings.event_log_max_bytes)


def candidates(decisions: Sequence[Decision]) -> list[Way]:
    """Matches past their cooldown, best first. One with no room stays in: a block may make some."""
    return [d.way for d in decisions if d.outcome not in _SILENT and d.can_be_vetoed]


def sampled(
    prompt: str, evidence: Evidence, decisions: Sequence[Decision], rate: float
) -> list[Way]:
    """The likeliest ways that did not match, for a share of prompts that were silent or close.

    The draw is by the text, so a prompt that is repeated is not in the end certain to be sent.
    """
    matched = {d.way.id for d in decisions if d.outcome not in _MISSES}
    missed = {d.way.id for d in decisions if d.outcome in _MISSES}
    is_silent = all(d.trigger == "state" for d in decisions)
    if not (missed or is_silent) or zlib.crc32(prompt.encode()) >= rate * 2**32:
        return []
    ranks = {way: (way.id in missed, evidence.scores.best(way.id)[0]) for way in evidence.ways}
    scored = (way for way, rank in ranks.items() if rank[1] >= 0 and way.id not in matched)
    return heapq.nlargest(_SAMPLED_WAYS, scored, key=ranks.__getitem__)


def _ruling(
    judge: Judge,
    case: MatchedPrompt,
    ways: Sequence[Way],
    seconds: float,
    deadline: float = math.inf,
    share: float = 1,
) -> Ruling:
    began, profile = time.monotonic(), judge.setup.profile
    asked, unjudged = ways[: profile.max_candidates], ways[profile.max_candidates :]
    try:
        texts = {way.id: candidate_of(way) for way in asked}
        offer = case.evidence.scores.go_ahead.offer if any(map(case.is_about_offer, asked)) else ""
        conversation = conversation_of(case.frame, profile, offer)
        hearing = judge.hear(conversation, texts, seconds, deadline, share)
    except Exception as error:  # the gate fails open on a fault of our own too
        log_fault(error)
        hearing = Hearing(failure=JudgeError("agent_error: see daemon.log"))
    return Ruling(judge.setup, asked, unjudged, hearing, round(1000 * (time.monotonic() - began)))


def _unheard(judge: Judge, ways: Sequence[Way], reason: str) -> Ruling:
    return Ruling(judge.setup, ways, hearing=Hearing(failure=JudgeError(reason)))
