"""`claude -p` on the user's own account, with no tools and no hooks."""

import contextlib
import getpass
import json
import os
import re
from dataclasses import replace

import orjson

from hookclient import paths
from waysd.base.redaction import redact
from waysd.hosts.claude.call import ClaudeCall
from waysd.hosts.claude.client import ClaudeMissing, Client, find_claude
from waysd.hosts.claude.reply import Failure
from waysd.judge.cost import Answer, anthropic_usage
from waysd.judge.question import INSTRUCTION, SCHEMA, TOOL, JudgeError, Question
from waysd.judge.settings import Profile

BUDGET_USD = 0.05
_SYSTEM = (
    f"{INSTRUCTION}\nHere {TOOL} is no tool. Reply with its arguments alone, as JSON of this "
    f"schema: {json.dumps(SCHEMA)}"
)
# Claude Code would replace `@path` with that file's contents. And as the answer is plain text,
# an echo of the prompt must not be able to parse as one.
_DISARMED = str.maketrans({"@": "\uff20", "{": "\uff5b"})
_FENCE = re.compile(r"\A```\w*\s|```\Z")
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
    prompt = question.text.translate(_DISARMED)
    reply = client.ask(ClaudeCall(prompt, BUDGET_USD, seconds, profile.model, _SYSTEM))
    if reply.failure:
        reason = _REASONS.get(reply.failure, f"agent_error: {reply.failure}")
        raise JudgeError(reason, said=redact(reply.detail), is_free=reply.cost == 0)
    answer = None
    with contextlib.suppress(orjson.JSONDecodeError):
        answer = orjson.loads(_FENCE.sub("", reply.text.strip()))
    usage = replace(anthropic_usage(reply.usage), cost_usd=reply.cost, cost_source="account")
    return answer, usage
