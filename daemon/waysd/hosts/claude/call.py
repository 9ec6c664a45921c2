"""What to ask of one fresh `claude -p` session, and the command line that asks it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# They describe the session that we were started from, if any, and not the new one.
_OUTER_SESSION = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_PID", "CLAUDE_PROJECT_DIR")
_SILENCE_INSTALLED_HOOKS = {"WAYS_OFF": "1"}
# A grader reads what a model wrote, and an `@path` in that would attach the user's file.
_NO_FILES = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}


@dataclass(frozen=True, slots=True)
class ClaudeCall:
    """The defaults suit a baseline or a grader: no tools, no skills, no hooks, an empty folder."""

    prompt: str
    budget: float = 1.0  # USD. Claude Code checks it after each request, so one can overshoot it
    timeout: float = 300.0
    model: str | None = None
    system_prompt: str | None = None  # replaces Claude Code's own
    append_system_prompt: str | None = None
    skills: bool = False  # offer the Skill tool. No other is ever offered
    plugin_dir: str | None = None
    # None: no hook, and no CLAUDE.md. Otherwise these run, and the user's too, except for ours.
    hooks: Mapping[str, Any] | None = None
    cwd: str | None = None
    on_stdin: bool = True  # else the prompt is the last argument
    text_will_do: bool = False  # a wrapper of `claude` may print the bare answer, and no stream

    def arguments(self) -> list[str]:
        settings: dict[str, Any] = {"env": _SILENCE_INSTALLED_HOOKS}
        if self.hooks is None:
            settings = {"env": _SILENCE_INSTALLED_HOOKS | _NO_FILES, "disableAllHooks": True}
        elif self.hooks:
            settings |= {"disableAllHooks": False, "hooks": self.hooks}
        tools = ["--tools", "Skill", "--allowedTools", "Skill"]
        valued = {
            "--plugin-dir": self.plugin_dir,
            "--output-format": "stream-json",
            "--max-budget-usd": f"{self.budget:.6f}".rstrip("0").rstrip("."),
            "--model": self.model,
            "--system-prompt": self.system_prompt,
            "--append-system-prompt": self.append_system_prompt,
            "--settings": json.dumps(settings),
            "--permission-mode": "default",  # the user's own default may be to bypass the checks
        }
        return [
            "-p",
            *(tools if self.skills else ["--tools", "", "--disable-slash-commands"]),
            *(word for flag, value in valued.items() if value for word in (flag, value)),
            "--strict-mcp-config",
            "--verbose",
            "--no-session-persistence",
            *([] if self.on_stdin else ["--", self.prompt]),
        ]


def session_environment(inherited: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in inherited.items() if name not in _OUTER_SESSION}
    return kept | _SILENCE_INSTALLED_HOOKS
