"""The files of the Claude Code plugin that follow from the installer's. No I/O."""

import json

from hookclient import __version__
from hookclient.installer import entries, skill
from hookclient.installer.entries import Json
from hookclient.other_tools import OWN_SKILL

NAME = "ways"
HOOKS_FILE = "hooks/hooks.json"
SCRIPT = "hooks/forward.sh"


def hooks() -> Json:
    return {"hooks": entries.hooks_running(_command)}


def generated_files() -> dict[str, bytes]:
    manifest = {
        "name": NAME,
        "version": __version__,
        "description": "The right guidance at the right moment. Needs the waysd package.",
        "author": {"name": "The Ways project"},
        "keywords": ["guidance", "context", "hooks"],
    }
    return {
        ".claude-plugin/plugin.json": _json(manifest),
        HOOKS_FILE: _json(hooks()),
        f"skills/{OWN_SKILL}/SKILL.md": skill.text(b"waysd"),
    }


def _command(event: str, deadline: int) -> str:
    starting = "yes" if event == "SessionStart" else "no"
    # A bare `.` makes the shell exit 2 if the file has gone, and 2 blocks the user's call.
    source = f'command . "${{CLAUDE_PLUGIN_ROOT}}/{SCRIPT}"'
    return f"deadline={deadline} starting={starting}; {source} || true"


def _json(content: Json) -> bytes:
    return json.dumps(content, indent=2).encode() + b"\n"
