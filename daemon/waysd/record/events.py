"""Decisions as lines of the event log, in the shape that agent-ways writes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from waysd.base.wording import one_line
from waysd.engine.decide import Decided
from waysd.engine.decision import CheckFigures, Decision, Outcome
from waysd.engine.rendering import estimated_tokens
from waysd.engine.scores import Scores
from waysd.engine.state import AgentState
from waysd.record.formats import DEFAULT_HOST, EVENT_VERSION, MAIN_AGENT

Event = dict[str, str]
_Fields = dict[str, object]

_REASONS = {
    Outcome.HELD_REFIRE: "refire",
    Outcome.HELD_CONTEXT_CAP: "context_cap",
    Outcome.HELD_HOST: "host",
    Outcome.HELD_PARENT: "parent_withheld",
    Outcome.HELD_FEEDBACK: "feedback",
    Outcome.HELD_COVERED: "covered",
}


@dataclass(frozen=True, slots=True)
class Origin:
    """The hook call that some events belong to."""

    ts: str
    frame: str  # its row in the private store
    project: str
    session: str
    agent: str
    team: str = ""
    host: str = DEFAULT_HOST

    @property
    def scope(self) -> str:
        return "agent" if self.agent == MAIN_AGENT else "teammate" if self.team else "subagent"

    @property
    def named_host(self) -> dict[str, str]:
        return {} if self.host == DEFAULT_HOST else {"host": self.host}

    def event(self, name: str, fields: Mapping[str, object]) -> Event:
        """Every value is a string, and a field with no value is left out."""
        common = {"project": self.project, "session": self.session, "agent_id": self.agent}
        common |= self.named_host
        every = {"ts": self.ts, "event": name, **fields, **common, "frame": self.frame}
        return {k: _as_text(v) for k, v in every.items() if v is not None} | {"v": EVENT_VERSION}

    def way_event(self, name: str, decision: Decision, fields: Mapping[str, object]) -> Event:
        way, key = decision.way, "check" if name == "check_fired" else "way"
        about = {
            key: way.id,
            "domain": way.domain,
            "trigger": decision.trigger,
            "scope": self.scope,
        }
        return self.event(name, {**about, "team": self.team or None, **fields})


def scan_events(origin: Origin, verdict: Decided, scores: Scores, window: int) -> Iterator[Event]:
    state = verdict.state
    for decision in verdict.decisions:
        if decision.shown and decision.check:
            yield origin.way_event("check_fired", decision, _check(decision, decision.check, state))
        elif decision.shown:
            name = "way_fired" if decision.outcome is Outcome.FIRED else "way_redisclosed"
            yield origin.way_event(name, decision, _showing(decision, state, scores, window))
        elif decision.outcome is Outcome.NEAR_MISS:
            margin = (decision.threshold or 0.0) - scores.best(decision.way.id)[0]
            bar = {"tau_s": decision.threshold, "margin": margin, "query_tokens": scores.tokens}
            yield origin.way_event("way_nearmiss", decision, _miss(decision, scores) | bar)
        elif decision.outcome is Outcome.KEYWORD_GATED:
            bar = {"floor": decision.threshold, "token_position": state.position}
            yield origin.way_event("way_keyword_gated", decision, _miss(decision, scores) | bar)
        # A cooldown is logged once; the store has every match that it held.
        elif decision.outcome in _REASONS and not decision.is_repeat_hold:
            refire = _refire(decision, state) if decision.outcome is Outcome.HELD_REFIRE else {}
            yield _suppressed(origin, decision, _REASONS[decision.outcome], refire)


def undelivered_events(origin: Origin, verdict: Decided) -> Iterator[Event]:
    """Takes back the fires of a reply that did not reach the hook."""
    return (_suppressed(origin, decision, "deadline", {}) for decision in verdict.shown)


def without_text(event: Event) -> Event:
    return {key: value for key, value in event.items() if key not in ("surface", "matched_span")}


def _suppressed(origin: Origin, decision: Decision, reason: str, more: _Fields) -> Event:
    fields = {"kind": "check" if decision.check else "way", "reason": reason, **more}
    fields["section"] = decision.covered_by or None
    return origin.way_event("way_suppressed", decision, fields)


def _refire(decision: Decision, state: AgentState) -> _Fields:
    return {
        "refire_n": decision.fires,
        "refire_threshold": decision.quiet_tokens + 1,
        "compaction_epoch": state.compactions,
        "token_position": state.position,
    }


def _showing(decision: Decision, state: AgentState, scores: Scores, window: int) -> _Fields:
    from_reply = (decision.in_place_of or decision.way.id) in scores.go_ahead.ways
    surface = scores.go_ahead.offer if from_reply else scores.surface
    fields = _refire(decision, state) | {
        "model": state.model or "unknown",
        "context_window": window,
        "tokens": estimated_tokens(decision.text),
        "root": decision.way.root.name,
        "matched_span": _span(decision)
        if decision.outcome is Outcome.FIRED or decision.fault
        else None,
        "fire_score": decision.score,
        "surface": None if decision.score is None else one_line(surface, 200),
        "from_reply": from_reply or None,
        "interrupt": decision.interrupts or None,
        "in_place_of": decision.in_place_of or None,
    }
    if above := decision.shown_ancestors:
        fields["parent"], fields["tree_depth"] = above[0], len(above)
        fields["epoch_distance"] = decision.epochs_since_parent
    return fields


def _check(decision: Decision, figures: CheckFigures, state: AgentState) -> _Fields:
    return {
        "epoch": state.epoch,
        "way_epoch": figures.way_epoch,
        "distance": figures.distance,
        "fire_count": decision.fires,
        "match_score": f"{figures.match:.2f}",
        "effective_score": f"{figures.effective:.2f}",
        "anchored": figures.anchored,
        "tokens": estimated_tokens(decision.text),
    }


def _miss(decision: Decision, scores: Scores) -> _Fields:
    fields: _Fields = {"corpus_id": decision.way.id, "matched_span": _span(decision)}
    for name, source in (("prob_en", scores), ("prob_multi", scores.multilingual)):
        fields[name] = ""
        if source and (score := source.by_way.get(decision.way.id)):
            fields[name] = score.keyword_probability if decision.hit else score.probability
    return fields


def _span(decision: Decision) -> str | None:
    return decision.fault or (one_line(decision.hit.span, 120) if decision.hit else None)


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4f}" if isinstance(value, float) else str(value)
