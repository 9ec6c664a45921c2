"""What the gate made of one prompt, and its lines in the event log."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field

from waysd.engine.decision import Decision
from waysd.engine.evidence import Judgement
from waysd.engine.frame import Lane
from waysd.engine.way import Way
from waysd.judge.judge import Hearing
from waysd.judge.settings import JudgeSetup
from waysd.record.events import Event, Origin


@dataclass(frozen=True, slots=True)
class Ruling:
    setup: JudgeSetup | None  # None: its file has a fault
    asked: Sequence[Way] = ()
    unjudged: Sequence[Way] = ()  # over `max_candidates`
    hearing: Hearing = field(default_factory=Hearing)
    gate_ms: int = 0

    def verdicts(self, *, enforced: bool = True) -> dict[str, Judgement]:
        threshold = self.setup.profile.threshold if self.setup else 0
        return {way: Judgement(p, threshold, enforced) for way, p in self.hearing.p_yes.items()}

    def events(self, origin: Origin, decisions: Sequence[Decision]) -> Iterator[Event]:
        """`decisions` are those made with the verdicts enforced, in shadow mode too."""
        setup, hearing, common = self.setup, self.hearing, prompt_fields(origin)
        if setup is None:
            yield origin.event("gate_fallback", common | {"reason": "config"})
            return
        yield from call_events(origin, setup, hearing, common)
        totals = {"gate_ms": self.gate_ms, "candidates": len(self.asked)}
        if hearing.failure:
            yield origin.event("gate_fallback", {**common, "reason": hearing.failure, **totals})
            return
        verdicts, mode = self.verdicts(enforced=setup.gate.mode == "enforce"), setup.gate.mode
        taken = {d.way.id: d.blocked_ancestor for d in decisions if d.blocked_ancestor}
        for way in verdicts | taken:
            judgement = verdicts[taken.get(way, way)]
            fields = {"way": way, "p_yes": judgement.p_yes, "threshold": judgement.threshold}
            fields |= {"verdict": judgement.verdict, "mode": mode, "engine": setup.gate.engine}
            fields |= {"model": setup.profile.model}
            if way in taken:
                fields |= {"reason": "ancestor", "ancestor": taken[way]}
            else:
                fields |= {"judge_ms": hearing.judge_ms, **totals}
                fields |= {"cached": way in hearing.cached or None}
            yield origin.event("way_judged", {**common, **fields})
        if self.unjudged:
            counts = {"judged": len(self.asked), "unjudged": len(self.unjudged)}
            ways = ",".join(way.id for way in self.unjudged)
            yield origin.event("gate_capped", {**common, **counts, "ways": ways})


def prompt_fields(origin: Origin) -> dict[str, str]:
    return {"hook": "UserPromptSubmit", "lane": Lane.PROMPT, "scope": origin.scope}


def call_events(
    origin: Origin, setup: JudgeSetup, hearing: Hearing, more: dict[str, str]
) -> Iterator[Event]:
    """None if the provider was not called."""
    if hearing.sent:
        cost = hearing.usage.cost_usd
        fields = {
            "outcome": "fallback" if hearing.failure else "judged",
            "reason": hearing.failure,
            "engine": setup.gate.engine,
            "provider": setup.profile.provider,
            "model": setup.profile.model,
            "candidates": hearing.sent,
            **asdict(hearing.usage),
            "cost_usd": f"{cost:.8f}".rstrip("0").rstrip(".") if cost else None,
        }
        yield origin.event("judge_call", {**more, **fields})
