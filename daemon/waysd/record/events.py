"""Decisions as lines of the event log, in the shape that agent-ways writes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hookclient.record_formats import EVENT_VERSION, MAIN_AGENT
from waysd.engine.decide import Verdict
from waysd.engine.decision import Decision, Outcome
from waysd.matching.scores import Scores
from waysd.matching.text import collapse

Event = dict[str, str]

_REASONS = {
    Outcome.HELD_REFIRE: "refire",
    Outcome.HELD_CONTEXT_CAP: "context_cap",
    Outcome.HELD_PARENT: "parent_withheld",
}


@dataclass(frozen=True, slots=True)
class Origin:
    """The hook call that some events belong to."""

    ts: str
    frame: str  # its row in the private store
    project: str
    session: str
    agent: str

    def event(self, name: str, fields: Mapping[str, object]) -> Event:
        """Every value is a string, and a field with no value is left out."""
        common = {"project": self.project, "session": self.session, "agent_id": self.agent}
        every = {"ts": self.ts, "event": name, **fields, **common, "frame": self.frame}
        return {k: _as_text(v) for k, v in every.items() if v is not None} | {"v": EVENT_VERSION}

    def way_event(self, name: str, decision: Decision, fields: Mapping[str, object]) -> Event:
        way = decision.way
        scope = "agent" if self.agent == MAIN_AGENT else "subagent"
        about = {"way": way.id, "domain": way.domain, "trigger": decision.trigger, "scope": scope}
        return self.event(name, about | dict(fields))


def scan_events(origin: Origin, verdict: Verdict, scores: Scores, window: int) -> Iterator[Event]:
    state = verdict.state
    for decision in verdict.decisions:
        position = {"token_position": state.position}
        refire = {
            "refire_n": decision.fires,
            "refire_threshold": decision.quiet_tokens + 1,
            "compaction_epoch": state.compactions,
            **position,
        }
        missed = {"corpus_id": decision.way.id, "prob_en": decision.probability, "prob_multi": ""}
        span = _shorten(decision.hit.span, 120) if decision.hit else None
        fields: dict[str, object]
        if decision.shown:
            first = decision.outcome is Outcome.FIRED
            name = "way_fired" if first else "way_redisclosed"
            fields = {
                **refire,
                "model": state.model or "unknown",
                "context_window": window,
                "root": decision.way.root.name,
                "matched_span": span if first else None,
                "fire_score": decision.score,
                "surface": None if decision.hit else _shorten(scores.surface, 200),
            }
            if above := decision.shown_ancestors:
                fields["parent"], fields["tree_depth"] = above[0], len(above)
                fields["epoch_distance"] = decision.epochs_since_parent
        elif decision.outcome is Outcome.NEAR_MISS:
            name = "way_nearmiss"
            margin = (decision.threshold or 0.0) - (decision.probability or 0.0)
            fields = {**missed, "tau_s": decision.threshold, "margin": margin}
            fields["query_tokens"] = scores.tokens
        elif decision.outcome is Outcome.KEYWORD_GATED:
            name = "way_keyword_gated"
            fields = {**missed, "matched_span": span, "floor": decision.threshold, **position}
        elif decision.is_repeat_hold:
            continue  # once for each cooldown; the store has every one
        else:
            name = "way_suppressed"
            fields = {"kind": "way", "reason": _REASONS[decision.outcome]}
            if decision.outcome is Outcome.HELD_REFIRE:
                fields |= refire
        yield origin.way_event(name, decision, fields)


def undelivered_events(origin: Origin, verdict: Verdict) -> Iterator[Event]:
    """Takes back the fires of a reply that did not reach the hook."""
    for decision in verdict.shown:
        yield origin.way_event("way_suppressed", decision, {"kind": "way", "reason": "deadline"})


def _as_text(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def _shorten(text: str, limit: int) -> str:
    text = collapse(text)
    return text if len(text) <= limit else text[:limit] + "…"
