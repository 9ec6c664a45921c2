"""Every eligible way for one frame, as in a fresh session. Nothing is recorded."""

from dataclasses import dataclass, replace

from waysd.engine import cooldown
from waysd.engine.decide import decide
from waysd.engine.decision import Decision
from waysd.engine.evidence import Evidence
from waysd.engine.frame import Frame
from waysd.engine.scores import GoAhead
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState
from waysd.workspace.frames import as_if_sent
from waysd.workspace.ranking.values import Row
from waysd.workspace.switches import Silence
from waysd.workspace.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Ranking:
    rows: list[Row]  # best first
    surface: str
    tokens: int
    go_ahead: GoAhead


def rank(workspace: Workspace, frame: Frame, silence: Silence) -> Ranking:
    return ranking_of(evidence_for(workspace, frame, silence), workspace.settings)


def evidence_for(workspace: Workspace, frame: Frame, silence: Silence) -> Evidence:
    """An interrupt also fires on a command that is only roughly its own."""
    evidence = workspace.examine(as_if_sent(frame, workspace.place.project), silence)
    ways, named = workspace.corpus.ways, workspace.settings.interrupt
    on_the_act = (ways[way] for way, hit in evidence.hits.items() if hit.on_the_act)
    interrupting = [
        way.id
        for way in on_the_act
        if (way.interrupt or way.id in named) and workspace.trusts(way.root)
    ]
    return replace(evidence, interrupting=interrupting)


def first_decisions(evidence: Evidence, settings: Settings) -> dict[str, Decision]:
    """By way, checks aside, for an agent that has been shown nothing."""
    fresh = AgentState(lacks_instructions=True)
    verdict = decide(evidence, fresh, cooldown.window_size(fresh, None), settings)
    return {decision.way.id: decision for decision in verdict.decisions if not decision.check}


def ranking_of(evidence: Evidence, settings: Settings, *, signals: bool = True) -> Ranking:
    """Copying every way's `signals` takes about as long as scoring them."""
    decisions = first_decisions(evidence, settings)
    scores = evidence.scores.merged()
    rows = []
    for way in evidence.ways:
        score, decision = scores.get(way.id), decisions.get(way.id)
        rows.append(
            Row(
                way=way.id,
                probability=score.probability if score else 0.0,
                fired=decision is not None and decision.shown,
                outcome=decision.outcome if decision else "no_match",
                trigger=decision.trigger if decision else None,
                signals=dict(score.signals) if score and signals else {},
            )
        )
    rows.sort(key=lambda row: (-row.probability, not row.fired))
    return Ranking(rows, evidence.scores.surface, evidence.scores.tokens, evidence.scores.go_ahead)
