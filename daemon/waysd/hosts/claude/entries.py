"""The hook's command, and our entries in the `hooks` object of Claude Code's settings."""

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
# Not from the PATH, which a project may have changed. Where it is missing, Python serves alone.
PERL = "/usr/bin/perl"
FRONT = "front.pl"
_OURS = re.compile(r"/hookclient/run_hook\.py'? --deadline ")
_UPSTREAM = re.compile(
    r"""/hooks/ways/|(?:^|[\s/"'])ways["']?\s+(?:hook|scan|show|corpus|init)\b"""
)
# Claude Code looks for a regex anywhere in a name, so without anchors Write would take TodoWrite.
_TOOLS = (
    "^(?:Bash|PowerShell|Monitor|Edit|MultiEdit|Write|NotebookEdit|Agent|Task|Skill|Workflow"
    "|EnterPlanMode|ExitPlanMode|WebFetch|WebSearch|mcp__.*)$"
)
HOOKED_TOOLS = f"{_TOOLS}|^Read$"  # before their calls
# Event, matcher, the seconds that the hook may take, and whether skip.sh may spare it.
_HOOKS = (
    ("SessionStart", None, 3, False),
    ("UserPromptSubmit", None, 3, False),
    ("PreToolUse", HOOKED_TOOLS, 1, False),
    ("PostToolUse", _TOOLS, 1, True),
    ("PostToolUseFailure", _TOOLS, 1, True),
    ("InstructionsLoaded", None, 3, False),
    ("Stop", None, 1, False),
)
# A host's own limit is only a backstop behind the hook's deadline.
TIMEOUT_MARGIN = int(MAX_EXTENSION) + 2


def hook_command(deadline: int, skip: bool = False) -> str:
    python, folder = _program()
    # A bare `.` would make the shell exit 2 if the file has gone.
    test = f"command . {folder}/skip.sh || " if skip else ""
    # Python exits 2 if the script has gone, and 2 tells Claude Code to discard the prompt.
    return f"{test}{_clients(python, folder, f'--deadline {deadline}')} || true"


def quiet_command(arguments: str) -> str:
    """For hosts that show a hook's stderr, and run it in whatever shell the user has."""
    python, folder = _program()
    if sys.prefix != sys.base_prefix:  # the same under each of its names, as Codex compares text
        python = shlex.quote(str(Path(sys.executable).with_name("python")))
    # zsh and fish fail aloud on a glob that matches nothing, and fish on a missing program.
    command = shlex.join(["/bin/sh", "-c", _clients(python, folder, arguments)])
    return f"{command} 2>/dev/null || true"


def _clients(python: str, folder: str, arguments: str) -> str:
    """If Perl fails after it has read the payload, Python finds none, and so sends nothing."""
    # Perl complains of a broken locale before it runs a line.
    front = f"{PERL} -ft {folder}/{FRONT} --python {python} {arguments} 2>/dev/null"
    return f"{front} || {python} -I -S {folder}/{SCRIPT.name} {arguments}"


def _program() -> tuple[str, str]:
    """Python and our folder. In a virtual environment neither names a version, which may change."""
    python, above = Path(sys.executable), shlex.quote(str(SCRIPT.parents[1]))
    script = f"{above}/{SCRIPT.parent.name}/{SCRIPT.name}"
    environment = Path(sys.prefix).resolve()
    if sys.prefix != sys.base_prefix and [*environment.glob(IN_ANY_PYTHON[1:])] == [SCRIPT]:
        python, script = python.with_name("python"), shlex.quote(str(environment)) + IN_ANY_PYTHON
    return shlex.quote(str(python)), script.rpartition("/")[0]


def is_ours(command: str) -> bool:
    return bool(_OURS.search(command))


def is_upstream(command: str) -> bool:
    return bool(_UPSTREAM.search(command))


def our_hooks() -> Json:
    return hooks_running(lambda _, deadline, skip: hook_command(deadline, skip))


def hooks_running(command_for: Callable[[str, int, bool], str]) -> Json:
    """`command_for` takes the event, its deadline and whether it may be skipped."""
    hooks: Json = {}
    for event, matcher, deadline, skip in _HOOKS:
        command, timeout = command_for(event, deadline, skip), deadline + TIMEOUT_MARGIN
        handler = {"type": "command", "command": command, "timeout": timeout}
        group = {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}
        hooks.setdefault(event, []).append(group)
    return hooks
