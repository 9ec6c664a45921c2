"""Whether guidance that was sent is really in Claude's transcript."""

import json
import math
from pathlib import Path

from waysd.history.replay.session import Session, is_showing
from waysd.history.why.recorded import Reason
from waysd.hosts.claude import history
from waysd.hosts.claude.transcript import blocks_in
from waysd.hosts.jsonl import Row, rows
from waysd.record.log import Skipped, seconds
from waysd.record.stored import Turn

# The two clocks are one, but our times are cut to the second.
_SLACK_SECONDS = 1


def arrival(way: str, session: Session, turn: Turn, *, stopped: bool) -> Reason:
    named = Path(turn.detail.get("transcript", ""))
    if not named.is_file():
        explanation = "Whether the text arrived cannot be checked: the transcript is not there."
        return Reason("arrival_unknown", explanation, figures={"arrived": None})
    # A brief arrives in the transcript of the subagent that it starts.
    files = history.subagent_files(named, session.id) if turn.kind == "task" else [named]
    until = _next_showing(way, session, turn)
    for path in files:
        arrived = compacted = False
        cues = b"Guidance ", b"compact_boundary"
        for row in rows(path, Skipped(), cues):
            compacted = compacted or (arrived and row.get("subtype") == "compact_boundary")
            arrived = arrived or _delivers(row, way, turn, until, stopped=stopped)
        if arrived:
            since = " A compaction has dropped it from the context since." * compacted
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


def _next_showing(way: str, session: Session, turn: Turn) -> float:
    """What is written from then on is that showing's text, not this one's."""
    for later in session.turns[turn.number :]:
        is_shown = any(is_showing(event) and event["way"] == way for event in later.events)
        if is_shown and later.agent == turn.agent and later.ts > turn.ts:
            return seconds(later.ts)
    return math.inf


def _delivers(row: Row, way: str, turn: Turn, until: float, *, stopped: bool) -> bool:
    written = seconds(str(row.get("timestamp", "")))
    if written and written < seconds(turn.ts) - _SLACK_SECONDS:
        return False
    attachment = row.get("attachment")
    if isinstance(attachment, dict):
        call = turn.detail.get("call")
        is_ours = attachment.get("toolUseID", call) == call if call else written < until
        is_context = attachment.get("type") == "hook_additional_context"
        carried = attachment.get("content") if is_ours and is_context else None
    else:
        # Not any tool result, which may be the output of `hookclient send`.
        kind = "tool_result" if stopped else "text"
        carried = [b for b in blocks_in(row) if b.get("type") == kind and row.get("type") == "user"]
    return json.dumps(f'Guidance "{way}", from')[1:-1] in json.dumps(carried)
