"""The ways of the run. Each says which edition of itself it is."""

import re

from tests.support.home import write_way

COUNT = 12
WINDOW = 200_000
COOLDOWN = 3_000  # tokens
SETTINGS = "bundled: false\nrefire_backoff: 1\n"
_MARKER = re.compile(r"STRESS (\S+) EDITION (\d+)")


def write_rule(root, number, edition):
    way = f"stress/w{number}"
    return write_way(
        root,
        way,
        f"STRESS {way} EDITION {edition}: mind the deployment of service {number}.",
        description=f"deploying service {number} to production, edition {edition}",
        vocabulary="deploy release rollout production service",
        pattern=rf"\bservice {number}\b",
        pattern_strict="true",
        files=rf"\.e{number}$",
        commands=rf"^tool{number}\b",
        refire=COOLDOWN / WINDOW,
    )


def delivered_in(guidance):
    return [(way, int(edition)) for way, edition in _MARKER.findall(guidance)]


def some_payload(session, chance):
    number, kind = chance.randrange(COUNT), chance.random()
    bash = {"tool_name": "Bash", "tool_input": {"command": f"cd src && tool{number} | tail -3"}}
    if kind < 0.08:
        prompt = f"look at service {number} and " + "say what it logs, " * chance.randrange(8)
        return session.payload("UserPromptSubmit", prompt=prompt)
    if kind < 0.45:
        return session.edit_payload(f"src/file.e{number}")
    if kind < 0.8:
        return session.payload("PreToolUse", **bash)
    if kind < 0.93:
        return session.payload("PostToolUse", **bash)
    if kind < 0.99:
        return session.payload("Stop", last_assistant_message="That is done.")
    return session.payload("SessionStart", source="resume")
