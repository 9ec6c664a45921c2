"""`author match` and /v1/match fire what the hook fires."""

import json
import random
import re
import uuid

from tests.support.commands import ways_in
from tests.support.direct import hookclient
from tests.support.home import write_way

WAYS = {
    "any-bash": {"tool_name": "^Bash$"},
    "any-edit": {"tool_name": "^Edit$"},
    "afterwards": {"tool_name": "^Bash$", "tool_event": "PostToolUse"},
    "deploy": {"commands": "kubectl apply"},
    "guard": {"commands": "rm -rf", "interrupt": "true"},
    "typed": {"paths": "src/**/*.ts"},
    "zebra": {"pattern": "zebra", "pattern_strict": "true"},
    "briefs": {"pattern": "zebra", "scope": "subagent"},
    "billing": {"description": "invoices and refunds", "vocabulary": "invoice refund charge"},
}
FILES = ["src/a.ts", "src/deep/b.ts", "c.ts", "./src/../x.py", "db/migrations/1.sql", "é f.py"]
COMMANDS = ["ls", "git commit -m x", "kubectl apply -f a", "rm -rf out", "mystery 'rm -rf out'"]
COMMANDS += ["echo 'git commit'", "cd src", "echo x > src/a.ts", "tee z.py", "r'm' -rf $(out"]
PHRASES = ["refund the invoice", "commit this", "add a column to the table", "`zebra`", "hello"]


def frames(count):
    chance = random.Random(0)
    yield from (("file", path) for path in FILES)
    for _ in range(count):
        yield "bash", " && ".join(chance.sample(COMMANDS, chance.randint(1, 2)))
        yield "prompt", ". ".join(chance.sample(PHRASES, chance.randint(1, 3)))


def by_the_hook(session, lane, text):
    session.id = str(uuid.uuid4())
    if lane == "prompt":
        said = session.prompt(text)
    else:
        tool, key = ("Bash", "command") if lane == "bash" else ("Edit", "file_path")
        said = " ".join(map(str, session.call(tool, {key: text}).values()))
    return set(re.findall(r'Guidance "([^"]+)"', said))


def test_over_varied_frames(direct, api, report):
    for way, keys in WAYS.items():
        write_way(direct.ways, way, **keys)
    hookclient("trust", direct.project, "--yes")
    direct.indexed()
    seen = set()
    for lane, text in frames(16):
        seen |= (fired := by_the_hook(direct, lane, text))
        matched = report("match", "--as", lane, text, "--project", direct.project)
        assert set(matched["fired"]) == fired, text
        if lane == "prompt":
            asked = api.post("/v1/match", json={"prompt": text, "project": str(direct.project)})
            assert {row["way"] for row in asked.json()["ranking"] if row["fired"]} == fired, text
    assert WAYS.keys() - seen == {"afterwards", "briefs"}


def test_match_says_where_the_hook_would_differ(direct, warm):
    write_way(direct.ways, "deploy", commands="deploy")
    write_way(direct.ways, "printed", " ", commands="deploy", macro="append")
    hookclient("mute", "deploy", "--project", direct.project)
    asked = ("match", "--as", "bash", "deploy", "--json", "--project", direct.project)
    done = ways_in(warm, "author", *asked)
    assert json.loads(done.stdout)["fired"] == ["deploy"]
    assert "muted: deploy" in done.stderr
    assert "none ran: printed" in done.stderr
