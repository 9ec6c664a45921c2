"""Where each host keeps its hooks, and what we put there."""

import os
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from hookclient import paths
from waysd.hosts.claude import entries
from waysd.hosts.claude.entries import Json

# The name under which Gemini lists our hooks, and by which its user may disable them.
LABEL = "ways"


class Events(NamedTuple):
    """A host's names for the events that we hook."""

    start: str
    prompt: str
    others: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class HookFile:
    name: str  # of the host, and of its program
    title: str
    variable: str  # that moves the user's folder
    user_file: str  # in that folder
    project_file: str
    events: Events | None = None  # None: Claude Code's, which its plugin shares
    # The entry under an event, given the command and the seconds after which the host may end it.
    entry: Callable[[str, int], Json] = lambda command, seconds: {
        "hooks": [{"type": "command", "command": command, "timeout": seconds}]
    }
    preamble: Mapping[str, object] = field(default_factory=dict)  # keys needed beside `hooks`
    switches: tuple[str, ...] = ()  # keys of `hooks` that are not events
    allows_comments: bool = False
    variable_is_home: bool = False  # it names the folder above
    # The user's settings and the starting folder's become one, in which equal hooks run once.
    merges_files: bool = False
    names_events: bool = True  # in its payloads
    takes_flat_reply: bool = False  # with no `hookSpecificOutput`
    # Its payload for a prompt, less `cwd` and `prompt`, given the session's id.
    prompt_payload: Callable[[str], Json] = lambda session: {
        "hook_event_name": "UserPromptSubmit",
        "session_id": session,
    }
    user_trust: str = ""  # what the host asks before it runs a user's hooks
    project_trust: str = ""

    @property
    def folder(self) -> Path:
        moved = paths.variable(self.variable)
        if moved and not self.variable_is_home:
            return Path(moved).absolute()
        return Path(moved or paths.home(), f".{self.name}").absolute()

    @property
    def user_path(self) -> Path:
        return self.folder / self.user_file

    def is_here(self) -> bool:
        """Its program is, or something in its folder that we did not make."""
        names = os.listdir(self.folder) if os.access(f"{self.folder}/", os.R_OK) else []
        return bool(shutil.which(self.name) or set(names) - {Path(self.user_file).parts[0]})

    @property
    def prompt_event(self) -> str:
        return self.events.prompt if self.events else "UserPromptSubmit"

    def our_hooks(self) -> Json:
        """With no matchers, so that they need not change as we learn of more tools."""
        if not self.events:
            return entries.our_hooks()
        start, prompt, others = self.events
        deadlines = {start: 3, prompt: 3} | dict.fromkeys(others, 1)
        return {
            event: [self.entry(self.command(event, seconds), seconds + entries.TIMEOUT_MARGIN)]
            for event, seconds in deadlines.items()
        }

    def command(self, event: str, deadline: int) -> str:
        named = "" if self.names_events else f" --event {event}"
        return entries.quiet_command(f"--deadline {deadline} --host {self.name}{named}")

    def options(self, path: Path) -> list[str]:
        """What `install` and `uninstall` take to mean this file."""
        host = ["--host", self.name] if self is not CLAUDE else []
        if project := self.project_of(path):
            return [*host, "--project", str(project)]
        return host if self._is_users(path) else [*host, "--settings", str(path)]

    def project_of(self, path: Path) -> Path | None:
        is_projects = path.match(self.project_file) and not self._is_users(path)
        return path.parents[self.project_file.count("/")] if is_projects else None

    def trust_step(self, path: Path) -> str:
        return self.project_trust if self.project_of(path) else self.user_trust

    def _is_users(self, path: Path) -> bool:
        return os.path.realpath(path) == os.path.realpath(self.user_path)


CLAUDE = HookFile(
    "claude",
    "Claude Code",
    "CLAUDE_CONFIG_DIR",
    "settings.json",
    ".claude/settings.local.json",  # the command holds this machine's paths, so not the shared file
)
CODEX = HookFile(
    "codex",
    "Codex",
    "CODEX_HOME",
    "hooks.json",
    ".codex/hooks.json",
    Events("SessionStart", "UserPromptSubmit", ("PreToolUse", "PostToolUse", "Stop")),
    prompt_payload=lambda session: {
        "hook_event_name": "UserPromptSubmit",
        "session_id": session,
        "turn_id": session,
        "model": "",
    },
    user_trust="Codex skips hooks, silently, until you approve them: start it and type /hooks.",
    project_trust="Codex skips them, silently, until you trust the project and approve them in"
    " its /hooks.",
)
GEMINI = HookFile(
    "gemini",
    "Gemini CLI",
    "GEMINI_CLI_HOME",
    "settings.json",
    ".gemini/settings.json",
    Events("SessionStart", "BeforeAgent", ("BeforeTool", "AfterTool", "AfterAgent")),
    entry=lambda command, seconds: {
        "hooks": [{"name": LABEL, "type": "command", "command": command, "timeout": 1000 * seconds}]
    },
    switches=("enabled", "notifications"),
    allows_comments=True,
    variable_is_home=True,
    merges_files=True,
    prompt_payload=lambda session: {
        "hook_event_name": "BeforeAgent",
        "session_id": session,
        "timestamp": datetime.now(UTC).isoformat(),
    },
    user_trust="Gemini CLI runs hooks only in folders that you have told it to trust.",
    project_trust="Gemini CLI runs them in sessions that start in that very folder, once you"
    " trust it.",
)
COPILOT = HookFile(
    "copilot",
    "Copilot CLI",
    "COPILOT_HOME",
    "hooks/ways.json",
    ".github/hooks/ways.json",
    Events(
        "sessionStart",
        "userPromptSubmitted",
        ("preToolUse", "postToolUse", "postToolUseFailure", "agentStop", "preCompact"),
    ),
    entry=lambda command, seconds: {"type": "command", "bash": command, "timeoutSec": seconds},
    preamble={"version": 1},
    names_events=False,
    takes_flat_reply=True,
    prompt_payload=lambda session: {"sessionId": session, "timestamp": time.time_ns() // 10**6},
    project_trust="Copilot CLI runs them once you trust the folder, which it asks as it starts.",
)
HOOK_FILES = {each.name: each for each in (CLAUDE, CODEX, GEMINI, COPILOT)}
