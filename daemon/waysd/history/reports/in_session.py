"""One session's ways in context, and its fires by meaning."""

from dataclasses import dataclass, field
from typing import Any

from waysd.history.replay.session import Session, is_showing, without_undelivered
from waysd.record import stored
from waysd.record.formats import MAIN_AGENT
from waysd.record.log import Event, number
from waysd.record.stored import Turn

Json = dict[str, Any]

_DEFAULT_WINDOW = 200_000


@dataclass
class _Showing:
    event: Event
    epoch: int
    position: int
    check_fires: int = 0


@dataclass
class _Context:
    """One agent's present context window."""

    epoch: int = 0
    position: int = 0
    shown: dict[str, _Showing] = field(default_factory=dict)
    blocks: list[Json] = field(default_factory=list)

    def take(self, turn: Turn) -> None:
        # agent-ways logs no epoch with a fire, so the calls that it logged are counted.
        self.epoch = turn.detail.get("epoch", self.epoch + (not turn.kind and turn.start is None))
        self.position = self.position if turn.position is None else turn.position
        for event in without_undelivered(turn.events):
            if is_showing(event):
                earlier = self.shown.pop(event["way"], None)
                checks = earlier.check_fires if earlier else 0
                self.shown[event["way"]] = _Showing(event, self.epoch, self.position, checks)
            elif event["event"] == "check_fired" and event.get("check") in self.shown:
                self.shown[event["check"]].check_fires += 1
            elif event["event"] == "way_judged" and event.get("verdict") == "block":
                about = {"id": event.get("way", ""), "epoch": self.epoch}
                self.blocks.append(about | {"p_yes": number(event, "p_yes")} | _who(turn.agent))

    def correct(self, state: Json) -> None:
        """The daemon's state also knows of rewinds, resets and the last reply."""
        marks = state.get("marks", {})
        self.epoch, self.position = state.get("epoch", 0), state.get("position", self.position)
        self.shown = {
            way: showing
            for way, showing in self.shown.items()
            if marks.get(way, {}).get("position") is not None
        }


def ways(session: Session, *, matched: bool) -> Json:
    contexts, window = {MAIN_AGENT: _Context()}, _DEFAULT_WINDOW
    for turn in session.turns:
        if turn.start not in (None, "resume"):
            contexts = ({} if turn.agent == MAIN_AGENT else contexts) | {turn.agent: _Context()}
        contexts.setdefault(turn.agent, _Context()).take(turn)
        if turn.agent == MAIN_AGENT:
            logged = (number(event, "context_window") for event in turn.events)
            window = int(turn.detail.get("window") or next(filter(None, logged), window))
    for agent, state in stored.states(session.id).items():
        if agent in contexts:
            contexts[agent].correct(state)
    rows = [
        _row(showing, context, window) | _who(agent)
        for agent, context in contexts.items()
        for showing in context.shown.values()
    ]
    blocks = [block for context in contexts.values() for block in context.blocks]
    return {
        "session": session.id,
        "current_epoch": contexts[MAIN_AGENT].epoch,
        "current_tokens_k": contexts[MAIN_AGENT].position // 1000,
        "context_window_k": window // 1000,
        "ways_fired": len(rows),
        **({"judge_blocks": blocks} if matched else {}),
        "ways": rows,
    }


def _who(agent: str) -> Json:
    return {} if agent == MAIN_AGENT else {"agent_id": agent}


def _row(showing: _Showing, now: _Context, window: int) -> Json:
    event = showing.event
    cooldown = max(int(number(event, "refire_threshold") or window / 4), 1)
    distance = max(now.position - showing.position, 0)
    return {
        "id": event["way"],
        "epoch_at_fire": showing.epoch,
        "epoch_distance": max(now.epoch - showing.epoch, 0),
        "token_pos_k": showing.position // 1000,
        "token_distance_k": distance // 1000,
        "refire_threshold_k": cooldown // 1000,
        "refire_pct": min(100 * distance // cooldown, 100),
        "trigger": event.get("trigger", ""),
        "depth": int(number(event, "tree_depth") or 0),
        "check_fires": showing.check_fires,
        "parent": event.get("parent"),
    }


def semantic_fires(session: Session) -> list[Json]:
    """Lowest score first, as those are the likeliest to be wrong."""
    rows: list[Json] = [
        {
            "score": score,
            "way": event["way"],
            "turn": turn.number,
            "trigger": event["trigger"],
            "redisclosed": event["event"] == "way_redisclosed",
            "surface": event.get("surface", ""),
        }
        for turn in session.turns
        for event in without_undelivered(turn.events)
        if is_showing(event)
        and event.get("trigger", "").startswith("semantic")
        and (score := number(event, "fire_score")) is not None
    ]
    return sorted(rows, key=lambda row: (row["score"], row["way"]))
