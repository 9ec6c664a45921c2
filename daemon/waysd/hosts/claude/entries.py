"""Our entries in the `hooks` object of Claude Code's settings."""

import copy
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hookclient
from hookclient.hook import MAX_EXTENSION

Json = dict[str, Any]

SCRIPT = Path(hookclient.__file__).resolve().with_name("run_hook.py")
IN_ANY_PYTHON = "/lib/python3.*/site-packages/hookclient/run_hook.py"
_OURS = re.compile(r"/hookclient/run_hook\.py'? --deadline ")
_UPSTREAM = re.compile(
    r"""/hooks/ways/|(?:^|[\s/"'])ways["']?\s+(?:hook|scan|show|corpus|init)\b"""
)
# Claude Code looks for a regex anywhere in a name, so without anchors Write would take TodoWrite.
_TOOLS = (
    "^(?:Bash|PowerShell|Monitor|Edit|MultiEdit|Write|NotebookEdit|Agent|Task|Skill|Workflow"
    "|EnterPlanMode|ExitPlanMode|WebFetch|WebSearch|mcp__.*)$"
)
READ = "^Read$"
HOOKED_TOOLS = f"{_TOOLS}|{READ}"  # before their calls
# Event, matcher, the seconds that the hook may take, and the test by which skip.sh may spare it.
_HOOKS = (
    ("SessionStart", None, 3, ""),
    ("UserPromptSubmit", None, 3, ""),
    ("PreToolUse", _TOOLS, 1, ""),
    ("PreToolUse", READ, 1, "read"),
    ("PostToolUse", _TOOLS, 1, "after"),
    ("PostToolUseFailure", _TOOLS, 1, "after"),
    ("InstructionsLoaded", None, 3, ""),
    ("Stop", None, 1, ""),
)
# Claude Code's own limit is only a backstop behind the hook's deadline.
_TIMEOUT_MARGIN = int(MAX_EXTENSION) + 2


def hook_command(deadline: int, skip: str = "") -> str:
    python, script = _program()
    # A bare `.` would make the shell exit 2 if the file has gone.
    test = f"skip={skip}; command . {script.replace(SCRIPT.name, 'skip.sh')} || " if skip else ""
    # Python exits 2 if the script has gone, and 2 tells Claude Code to discard the prompt.
    return f"{test}{python} -I -S {script} --deadline {deadline} || true"


def _program() -> tuple[str, str]:
    """In a virtual environment it names no version of Python, which an upgrade may change."""
    python, script = Path(sys.executable), shlex.quote(str(SCRIPT))
    environment = Path(sys.prefix).resolve()
    if sys.prefix != sys.base_prefix and [*environment.glob(IN_ANY_PYTHON[1:])] == [SCRIPT]:
        python, script = python.with_name("python"), shlex.quote(str(environment)) + IN_ANY_PYTHON
    return shlex.quote(str(python)), script


def is_ours(command: str) -> bool:
    return bool(_OURS.search(command))


def is_upstream(command: str) -> bool:
    return bool(_UPSTREAM.search(command))


def our_hooks() -> Json:
    return hooks_running(lambda _, deadline, skip: hook_command(deadline, skip))


def hooks_running(command_for: Callable[[str, int, str], str]) -> Json:
    """`command_for` takes the event, its deadline and its test for skipping."""
    hooks: Json = {}
    for event, matcher, deadline, skip in _HOOKS:
        command, timeout = command_for(event, deadline, skip), deadline + _TIMEOUT_MARGIN
        handler = {"type": "command", "command": command, "timeout": timeout}
        group = {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}
        hooks.setdefault(event, []).append(group)
    return hooks


def shape_error(settings: object) -> str | None:
    if not isinstance(settings, dict):
        return "it is not a JSON object"
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict):
        return "`hooks` is not an object"
    for event, groups in hooks.items():
        if not isinstance(groups, list):
            return f"`hooks.{event}` is not a list"
    return None


def take_out(settings: Json, chosen: Callable[[str], bool]) -> tuple[Json, Json]:
    """The settings less the handlers whose command is chosen, and those as a `hooks` object."""
    kept: Json = {}
    taken: Json = {}
    for event, groups in settings.get("hooks", {}).items():
        remaining = []
        for group in groups:
            handlers = _handlers(group)
            out = [h for h in handlers if isinstance(h, dict) and chosen(str(h.get("command")))]
            if not out:
                remaining.append(group)
                continue
            taken.setdefault(event, []).append(group | {"hooks": out})
            if rest := [handler for handler in handlers if handler not in out]:
                remaining.append(group | {"hooks": rest})
        if remaining or event not in taken:
            kept[event] = remaining
    if not taken:
        return settings, {}
    result = settings | {"hooks": kept}
    if not kept:
        del result["hooks"]
    return result, taken


def put_in(settings: Json, hooks: Json) -> Json:
    """Add the handlers of a `hooks` object that are not there already."""
    result = copy.deepcopy(settings)
    for event, groups in hooks.items():
        present = result.setdefault("hooks", {}).setdefault(event, [])
        for group in groups:
            alike = (
                g for g in present if _handlers(g) and g.get("matcher") == group.get("matcher")
            )
            known = [handler for other in alike for handler in _handlers(other)]
            if new := [handler for handler in group["hooks"] if handler not in known]:
                present.append(group | {"hooks": new})
    return result


def _handlers(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []
