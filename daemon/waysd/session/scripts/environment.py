"""The variables that a script is given."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hookclient import paths, process
from waysd.base.reading import FileWatch
from waysd.workspace.pins import TOOLS


@dataclass(frozen=True, slots=True)
class Setting:
    """Where and for whom a script runs. It lasts for one hook call, and is never stored."""

    variables: Mapping[str, str]  # the calling session's
    session: str
    project: str
    claude_dir: str
    scope: str
    position: int
    window: int
    is_project_trusted: Callable[[], bool]


def for_postcheck(setting: Setting, *, of_project: bool) -> dict[str, str]:
    sessions = paths.state_dir() + "/sessions"
    with contextlib.suppress(OSError):
        process.make_private_dir(sessions)
    return {
        **{name: value for name, value in setting.variables.items() if name not in _ON_REQUEST},
        "CLAUDE_SESSION_ID": setting.session,
        "CLAUDE_PROJECT_DIR": setting.project,
        "WAYS_SESSIONS_ROOT": sessions,
        # Bytecode that lies among a project's scripts is not pinned, so it must not be read.
        **({"PYTHONPYCACHEPREFIX": sessions + "/pycache"} if of_project else {}),
    }


def for_macro(setting: Setting, script: str, *, of_project: bool) -> dict[str, str]:
    """Some variables cost a look at the disk, and are set only for a script that names them."""
    text = FileWatch().read_or_report(script, []) or ""
    named = {name: find(setting) for name, find in _ON_REQUEST.items() if name in text}
    found = {name: str(value) for name, value in named.items() if value is not None}
    return for_postcheck(setting, of_project=of_project) | found | {"WAYS_SCOPE": setting.scope}


def _remaining(setting: Setting) -> int:
    return max(setting.window - setting.position, 0)


def _enabled_plugins(setting: Setting) -> str:
    own = f"{setting.project}/.claude/settings"
    plugins: dict[str, object] = {}
    for path in (f"{setting.claude_dir}/settings.json", f"{own}.json", f"{own}.local.json"):
        with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
            plugins |= json.loads(FileWatch().read_or_report(path, []) or "")["enabledPlugins"]
    return "\n".join(name for name, enabled in plugins.items() if enabled is True)


def _project_tool(setting: Setting, name: str) -> str | None:
    """A macro asks for it in order to run it."""
    for relative in TOOLS[name]:
        path = f"{setting.project}/{relative}"
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return relative if setting.is_project_trusted() else None
    return None


_ON_REQUEST: dict[str, Callable[[Setting], object]] = {
    "WAYS_CONTEXT_USED": lambda setting: setting.position,
    "WAYS_CONTEXT_REMAINING": _remaining,
    "WAYS_CONTEXT_PCT_REMAINING": lambda setting: 100 * _remaining(setting) // setting.window,
    "WAYS_ENABLED_PLUGINS": _enabled_plugins,
    "WAYS_ADR_TOOL": lambda setting: _project_tool(setting, "adr"),
    "WAYS_DOC_TOOL": lambda setting: _project_tool(setting, "doc"),
}
