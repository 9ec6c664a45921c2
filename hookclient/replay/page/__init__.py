"""A session as one HTML file that asks for nothing from the network."""

import base64
import hashlib
import html
import json
from dataclasses import asdict
from pathlib import Path
from string import Template

from hookclient.record_formats import MAIN_AGENT
from hookclient.replay.log import seconds
from hookclient.replay.session import Session
from hookclient.replay.story import Told

_HERE = Path(__file__).parent
_MAX_TEXT = 4_000


def render(session: Session, told: list[Told]) -> bytes:
    script, style = ((_HERE / name).read_text("utf-8") for name in ("page.js", "page.css"))
    notes = [*session.notes, *([f"skipped: {session.skipped}"] if str(session.skipped) else [])]
    data = {
        "session": session.id,
        "project": session.project,
        "notes": notes,
        "turns": [_turn(turn) for turn in told],
    }
    page = Template((_HERE / "page.html").read_text("utf-8")).substitute(
        title=html.escape(session.id),
        # Only our own script and style may run, whatever a prompt holds.
        policy=f"default-src 'none'; img-src data:; script-src {_hash(script)}; "
        f"style-src {_hash(style)}",
        style=style,
        script=script,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode("utf-8", "replace")


def _turn(turn: Told) -> dict[str, object]:
    fields = {
        "number": turn.number,
        "time": seconds(turn.ts),
        "subagent": turn.subagent,
        "own": turn.agent == MAIN_AGENT,
        "label": turn.label,
        "text": turn.text if len(turn.text) <= _MAX_TEXT else turn.text[:_MAX_TEXT] + "…",
        "note": turn.note,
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
