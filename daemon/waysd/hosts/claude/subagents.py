"""What Claude Code's files say about subagents."""

import contextlib
import glob
import json
import os
import re
from collections.abc import Iterator
from itertools import islice

from waysd.base.project import normalised, upwards
from waysd.base.reading import FileWatch

_NAME = re.compile(r"""\s*---[ \t]*\n(?:(?!---).*\n)*?["']?name["']?[ \t]*:\s*["']?([^"'#\n]*)""")
_MAX_DEFINITIONS = 500  # in one `agents` folder, and as many folders


def transcript_of(session_transcript: str, agent: str) -> str:
    folder, name = f"{session_transcript.removesuffix('.jsonl')}/subagents", f"agent-{agent}.jsonl"
    if os.path.exists(usual := f"{folder}/{name}"):
        return usual
    return next(glob.iglob(f"{glob.escape(folder)}/workflows/*/{glob.escape(name)}"), usual)


def dispatching_call(transcript: str) -> str | None:
    text = FileWatch().read_or_report(transcript.removesuffix("jsonl") + "meta.json", [])
    try:
        return str(json.loads(text or "").get("toolUseId", ""))
    except (ValueError, AttributeError, RecursionError):
        return None


def has_own_instructions(agent_type: str, project: str, host_dir: str, cwd: str = "") -> bool:
    """A plugin's agents are named `plugin:name`."""
    if not agent_type or ":" in agent_type:
        return bool(agent_type)
    places = [*_up_to_the_top(cwd), *_up_to_the_top(project), *_added(project, host_dir)]
    folders = dict.fromkeys([*(f"{at}/.claude/agents" for at in places), f"{host_dir}/agents"])
    return any(_name_of(path) == agent_type for at in folders for path in _definitions(at))


def _up_to_the_top(folder: str) -> list[str]:
    above = upwards(folder) if folder else []
    top = next((n for n, at in enumerate(above) if os.path.exists(f"{at}/.git")), 0)
    return above[: top + 1]


def _added(project: str, host_dir: str) -> Iterator[str]:
    own = f"{project}/.claude/settings"
    for path in (f"{host_dir}/settings.json", f"{own}.json", f"{own}.local.json"):
        with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
            permissions = json.loads(FileWatch().read_or_report(path, []) or "")["permissions"]
            for folder in permissions["additionalDirectories"][:20]:
                yield normalised(os.path.expanduser(folder), project)


def _definitions(folder: str) -> Iterator[str]:
    walk = islice(os.walk(folder, followlinks=True), _MAX_DEFINITIONS)
    paths = (f"{at}/{name}" for at, _, names in walk for name in names if name.endswith(".md"))
    return islice(paths, _MAX_DEFINITIONS)


def _name_of(path: str) -> str:
    found = _NAME.match((FileWatch().read_or_report(path, []) or "")[:20_000])
    return found[1].strip() if found else os.path.basename(path).removesuffix(".md")
