"""The files of the Claude Code plugin that follow from the installer's. No I/O."""

import hashlib
import json

from hookclient import SERIES
from waysd.hosts.claude import entries
from waysd.hosts.claude.entries import Json

NAME = "ways"
HOOKS_FILE = "hooks/hooks.json"
SCRIPT = "hooks/forward.sh"


def hooks() -> Json:
    return {"hooks": entries.hooks_running(_command)}


def generated_files(script: bytes, skills: dict[str, bytes]) -> dict[str, bytes]:
    """Claude Code updates a plugin when its version differs, so that follows the content."""
    others = {HOOKS_FILE: _json(hooks())}
    others |= {f"skills/{name}/SKILL.md": text for name, text in skills.items()}
    digest = hashlib.sha256(b"".join([script, *others.values()])).hexdigest()[:8]
    manifest = {
        "name": NAME,
        "version": f"{SERIES}.0+{digest}",
        "description": "The right guidance at the right moment. Needs the waysd package.",
        "author": {"name": "The Ways project"},
        "keywords": ["guidance", "context", "hooks"],
    }
    return {".claude-plugin/plugin.json": _json(manifest), **others}


def _command(event: str, deadline: int, skip: bool) -> str:
    starting = "yes" if event == "SessionStart" else "no"
    # A bare `.` makes the shell exit 2 if the file has gone, and 2 blocks the user's call.
    source = f'command . "${{CLAUDE_PLUGIN_ROOT}}/{SCRIPT}"'
    return f"deadline={deadline} starting={starting} skip={'yes' * skip}; {source} || true"


def _json(content: Json) -> bytes:
    return json.dumps(content, indent=2).encode() + b"\n"
