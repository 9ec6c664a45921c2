"""Whether guidance that was sent is really in the agent's transcript."""

import math
import re
from pathlib import Path

from waysd.history import transcripts
from waysd.history.replay.session import Session, is_showing
from waysd.history.why.recorded import Reason
from waysd.hosts.archives import ARCHIVES
from waysd.hosts.conversation import Added, Compacted
from waysd.hosts.known import title_of
from waysd.record.formats import MAIN_AGENT
from waysd.record.stored import Turn

_SLACK_SECONDS = 0.01  # the two clocks are one, but a transcript's times are cut short


def arrival(way: str, session: Session, turn: Turn, *, stopped: bool) -> Reason:
    if not (archive := ARCHIVES.get(session.host)):
        return _unknown(f"Ways reads no transcript of {title_of(session.host)}")
    if not stopped and turn.detail.get("event") in archive.unwritten:
        return _unknown(f"{title_of(session.host)} does not write down text that is added there")
    named: Path | None = Path(turn.detail.get("transcript", ""))
    if turn.agent == MAIN_AGENT:
        named = transcripts.path_of([turn, *session.turns], session.id)
    if not (named and named.is_file()):
        return _unknown("the transcript is not there")
    # A brief arrives in the transcript of the subagent that it starts.
    files = archive.briefed(named, session.id) if turn.kind == "task" else [named]
    label = re.compile(rf'(?:Guidance|Rule) "{re.escape(way)}", from')
    until = _next_showing(way, session, turn)
    for path in files:
        arrived, since = False, ""
        for time, entry in archive.added(path):
            if isinstance(entry, Compacted):
                has = "may have" if entry.keeps_the_end else "has"
                since = f" A compaction {has} dropped it from the context since." * arrived
            # Not any tool result, which may be the output of `hookclient send`.
            elif entry.is_refusal == stopped and label.search(entry.text):
                arrived = arrived or _is_of(turn, entry, time, until)
        if arrived:
            explanation = f"The text arrived: it is in the transcript.{since}"
            return Reason(
                "arrived", explanation, figures={"arrived": True, "transcript": str(path)}
            )
    return Reason(
        "not_arrived",
        f"The text was sent, but is not in the transcript, {named}.",
        "the file lags by a moment, and a tool call's guidance comes with its result; if it stays "
        "away, `hookclient doctor` checks the hooks",
        {"arrived": False},
    )


def _unknown(why: str) -> Reason:
    explanation = f"Whether the text arrived cannot be checked: {why}."
    return Reason("arrival_unknown", explanation, figures={"arrived": None})


def _next_showing(way: str, session: Session, turn: Turn) -> float:
    """What is written from then on is that showing's text, not this one's."""
    called = transcripts.time_span(turn)[0]
    for later in session.turns[turn.number :]:
        is_shown = any(is_showing(event) and event["way"] == way for event in later.events)
        if is_shown and later.agent == turn.agent and transcripts.time_span(later)[0] > called:
            return transcripts.time_span(later)[0]
    return math.inf


def _is_of(turn: Turn, added: Added, written: float, until: float) -> bool:
    if written and written < transcripts.time_span(turn)[0] - _SLACK_SECONDS:
        return False
    call = turn.detail.get("call")
    return added.call_id == call if call and added.call_id else written < until
