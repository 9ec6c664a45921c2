"""`claude -p` on the user's own account, with no tools and no hooks."""

import contextlib
import getpass
import os
from dataclasses import replace

from hookclient import paths
from waysd.base.redaction import redact
from waysd.hosts.claude.call import ClaudeCall
from waysd.hosts.claude.client import ClaudeMissing, Client, find_claude
from waysd.hosts.claude.reply import Failure
from waysd.judge.cost import Answer, anthropic_usage
from waysd.judge.question import INSTRUCTION, JudgeError, Question, parsed
from waysd.judge.settings import Profile

BUDGET_USD = 0.05
_REASONS = {
    Failure.MISSING: "agent_missing: `claude` cannot be run",
    Failure.SIGNED_OUT: "key: Claude Code is not signed in",
    Failure.TIMEOUT: "deadline",
    Failure.INTERRUPTED: "agent_stopping",
}


def client_for(profile: Profile) -> Client:
    """It has the same environment under the daemon and under `ways judge test`."""
    try:
        program = find_claude(profile.command)
    except ClaudeMissing:
        raise JudgeError(_REASONS[Failure.MISSING], is_free=True) from None
    environment = {
        "HOME": paths.home(),
        "PATH": os.path.dirname(program) + os.pathsep + os.defpath,  # npm keeps `node` beside it
        "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "MAX_THINKING_TOKENS": str(profile.thinking_tokens),
    }
    if folder := paths.variable("CLAUDE_CONFIG_DIR"):
        environment["CLAUDE_CONFIG_DIR"] = folder
    with contextlib.suppress(KeyError, OSError):  # names the login in macOS's keychain
        environment["USER"] = getpass.getuser()
    return Client(program, environment)


def ask(client: Client, profile: Profile, question: Question, seconds: float) -> Answer:
    prompt = question.text.replace("@", "\uff20")  # or `@path` would become that file's contents
    reply = client.ask(ClaudeCall(prompt, BUDGET_USD, seconds, profile.model, INSTRUCTION))
    if reply.failure:
        reason = _REASONS.get(reply.failure, f"agent_error: {reply.failure}")
        raise JudgeError(reason, said=redact(reply.detail), is_free=reply.cost == 0)
    usage = replace(anthropic_usage(reply.usage), cost_usd=reply.cost, cost_source="account")
    return parsed(reply.text), usage
