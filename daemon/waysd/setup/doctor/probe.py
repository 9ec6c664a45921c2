"""A real prompt through the installed command, for a way that exists only to answer it."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from hookclient import paths
from waysd.record.formats import PROBE_PREFIX
from waysd.setup.doctor import CheckResult
from waysd.setup.doctor.hooks import Handler
from waysd.setup.hook_files import CLAUDE, HookFile

_WORD = "doctorprobe"
_ANSWER = "The probe has arrived."
_WAY = f"---\npattern: {_WORD}\npattern_strict: true\nscope: agent\n---\n{_ANSWER}\n"
_ONLY_OURS = f'ways:\n  "**": false\n  {_WORD}: true\n'
# The first may be spent on starting the daemon.
_ATTEMPTS = 3
_PATIENCE_SECONDS = 20


def command_to_try(handlers: list[Handler]) -> str | None:
    """Never one that only a project's file names, as a clone could have put anything there."""
    prompts = (h for h in handlers if h.event == h.source.host.prompt_event)
    return next((h.command for h in prompts if h.source.is_users or h.is_this_installation), None)


def send(command: str, host: HookFile = CLAUDE) -> CheckResult:
    prompt = "a prompt" if host is CLAUDE else f"a prompt as from {host.title}"
    with tempfile.TemporaryDirectory(prefix="ways-doctor-") as project:
        way = Path(project, ".claude/ways", _WORD, f"{_WORD}.md")
        way.parent.mkdir(parents=True)
        way.write_text(_WAY)
        Path(project, ".claude/ways.yaml").write_text(_ONLY_OURS)
        for _ in range(_ATTEMPTS):
            session, started = PROBE_PREFIX + uuid.uuid4().hex[:8], time.monotonic()
            try:
                guidance, said = send_prompt(
                    command, _WORD, session, project, _PATIENCE_SECONDS, host
                )
            except (subprocess.TimeoutExpired, json.JSONDecodeError) as error:
                guidance, said = "", f"{type(error).__name__} from the command"
            if _ANSWER in guidance:
                elapsed = 1000 * (time.monotonic() - started)
                return CheckResult(
                    "frame", "ok", f"{prompt} brought its guidance in {elapsed:.0f} ms"
                )
    why = said.strip().rpartition("\n")[2] or _hooks_note(session) or "no reason was given"
    remedy = f"mend the other errors first; else see {paths.daemon_log()}"
    return CheckResult("frame", "error", f"{prompt} brought no guidance: {why}", remedy)


def send_prompt(
    command: str,
    prompt: str,
    session: str,
    project: str,
    timeout: float | None = None,
    host: HookFile = CLAUDE,
) -> tuple[str, str]:
    """Run the hook as the host does. Gives the agent's guidance, and what the user is told."""
    payload = host.prompt_payload(session) | {"cwd": project, "prompt": prompt}
    done = subprocess.run(
        command,
        shell=True,
        input=json.dumps(payload).encode(),
        capture_output=True,
        env=os.environ | {"CLAUDE_PROJECT_DIR": project},
        timeout=timeout,
    )
    reply = json.loads(done.stdout or "{}")
    said = done.stderr.decode("utf-8", "replace") or reply.get("systemMessage", "")
    holder = reply if host.takes_flat_reply else reply.get("hookSpecificOutput", {})
    return holder.get("additionalContext", ""), said


def _hooks_note(session: str) -> str:
    with contextlib.suppress(OSError):
        notes = Path(paths.hook_log()).read_text("utf-8", "replace")
        _, found, rest = notes.rpartition(f" {session} ")
        return rest.partition("\n")[0].partition(" ")[2] if found else ""
    return ""
