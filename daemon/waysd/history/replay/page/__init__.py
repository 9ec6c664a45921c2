"""A session as one HTML file that asks for nothing from the network."""

import base64
import hashlib
import html
import json
from pathlib import Path
from string import Template

from waysd.history.replay.difference import Difference
from waysd.history.replay.page.content import content
from waysd.history.replay.session import Session

_HERE = Path(__file__).parent


def render(session: Session, way: str, simulation: str, difference: Difference | None) -> bytes:
    """`way` narrows it to ids with that in them. `simulation` says how it is not the record."""
    script, style = ((_HERE / name).read_text("utf-8") for name in ("page.js", "page.css"))
    data = content(session, way, simulation, difference)
    page = Template((_HERE / "page.html").read_text("utf-8")).substitute(
        title=html.escape(f"{'What if: session' if simulation else 'Session'} {session.id}"),
        # Only our own script and style may run, whatever a prompt holds.
        policy=f"default-src 'none'; img-src data:; script-src {_hash(script)}; "
        f"style-src {_hash(style)}",
        style=style,
        script=script,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode("utf-8", "replace")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
