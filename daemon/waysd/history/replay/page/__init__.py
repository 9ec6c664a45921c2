"""A session as one HTML file that asks for nothing from the network."""

import base64
import hashlib
import html
import json
from dataclasses import asdict, replace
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


def render(session: Session, way: str, simulation: str, difference: Difference | None) -> bytes:
    """`way` narrows it to ids with that in them. `simulation` says how it is not the record."""
    told = _with_changes(story.tell(session), session, difference)
    if way:
        told = story.about_way(told, way)
        if not any(turn.lines for turn in told):
            raise UserError(f"no way with `{way}` in its id fired or came close in this session")
    remarks = simulation, difference and difference.totals, story.filter_remark(way)
    title = f"{'What if: session' if simulation else 'Session'} {session.id}"
    script, style = ((_HERE / name).read_text("utf-8") for name in ("page.js", "page.css"))
    notes = [*session.notes, *([f"skipped: {session.skipped}"] if str(session.skipped) else [])]
    data = {
        "title": title,
        "remarks": list(filter(None, remarks)),
        "filtered": bool(way),
        "project": session.project,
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


def _with_changes(told: list[Told], session: Session, difference: Difference | None) -> list[Told]:
    changes: dict[str, list[Line]] = {}
    for change in difference.changes if difference else ():
        changes.setdefault(change.frame, []).append(
            Line(change.change, change.way, change.in_words)
        )
    return [
        replace(each, lines=[*changes.get(turn.frame, ()), *each.lines])
        for each, turn in zip(told, session.turns, strict=True)
    ]


def _turn(turn: Told) -> dict[str, object]:
    fields = {
        "number": turn.number,
        "time": seconds(turn.ts),
        "subagent": turn.subagent,
        "own": turn.agent == MAIN_AGENT,
        "label": turn.label,
        "text": turn.text if len(turn.text) <= _MAX_TEXT else turn.text[:_MAX_TEXT] + "…",
        "note": turn.note,
        "silence": turn.silence,
        "position": turn.position,
        "compaction": turn.compaction,
        "fit": turn.fit,
        "lines": [{k: v for k, v in asdict(line).items() if v} for line in turn.lines],
        "top": [[row["way"], row["probability"]] for row in turn.top],
    }
    return {
        name: value for name, value in fields.items() if value or (name, value) == ("position", 0)
    }


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
