"""A session as one HTML file that asks for nothing from the network."""

import base64
import hashlib
import html
import json
from dataclasses import asdict
from pathlib import Path
from string import Template

from waysd.base.errors import UserError
from waysd.history.replay import story
from waysd.history.replay.difference import Difference
from waysd.history.replay.session import Session
from waysd.history.replay.story import Line, Told
from waysd.record.formats import MAIN_AGENT
from waysd.record.log import seconds

_HERE = Path(__file__).parent
_MAX_TEXT = 4_000
_AS_TOLD = ("number", "subagent", "label", "note", "silence", "position", "compaction", "fit")


def render(session: Session, way: str, simulation: str, difference: Difference | None) -> bytes:
    """`way` narrows it to ids with that in them. `simulation` says how it is not the record."""
    told = story.tell(session)
    by_frame = {turn.frame: each for turn, each in zip(session.turns, told, strict=True)}
    for change in reversed(difference.changes if difference else []):
        if each := by_frame.get(change.frame):
            each.lines.insert(0, Line(change.change, change.way, change.in_words))
    told = story.about_way(told, way)
    if way and not any(turn.lines for turn in told):
        raise UserError(f"no way with `{way}` in its id fired or came close in this session")
    remarks = simulation, difference and difference.totals, story.filter_remark(way)
    title = f"{'What if: session' if simulation else 'Session'} {session.id}"
    script, style = ((_HERE / name).read_text("utf-8") for name in ("page.js", "page.css"))
    notes = [*session.notes, *([f"skipped: {session.skipped}"] if str(session.skipped) else [])]
    data = {
        "title": title,
        "remarks": list(filter(None, remarks)),
        "filtered": bool(way),
        "project": f"{session.project}, with {session.host}".removeprefix(", "),
        "notes": notes,
        "turns": [_turn(turn) for turn in told],
    }
    page = Template((_HERE / "page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        # Only our own script and style may run, whatever a prompt holds.
        policy=f"default-src 'none'; img-src data:; script-src {_hash(script)}; "
        f"style-src {_hash(style)}",
        style=style,
        script=script,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode("utf-8", "replace")


def _turn(turn: Told) -> dict[str, object]:
    fields = {name: getattr(turn, name) for name in _AS_TOLD} | {
        "time": seconds(turn.ts),
        "own": turn.agent == MAIN_AGENT,
        "text": turn.text if len(turn.text) <= _MAX_TEXT else turn.text[:_MAX_TEXT] + "…",
        "lines": [{k: v for k, v in asdict(line).items() if v} for line in turn.lines],
        "top": [[row["way"], row["probability"]] for row in turn.top],
    }
    return {k: v for k, v in fields.items() if v or (k, v) == ("position", 0)}


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
