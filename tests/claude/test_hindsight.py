"""`why` and what-if, on a transcript that the real Claude Code wrote. Its answers are scripted."""

import json

from tests.claude.turns import call, said
from tests.support.home import write_way


def test_the_text_arrived_and_the_transcript_decides_alike(installed, converse, tmp_path):
    write_way(tmp_path / ".claude/ways", "audits", pattern="audit", scope="subagent")
    script = [
        call("Write", file_path="{{PROJECT}}/app.py", content="x = 1\n"),
        call("Agent", description="d", prompt="audit it", run_in_background=False),
        said() | {"lane": "audit it"},
        said(),
    ]
    converse(["write the commit message for this"], script, "--allowedTools", "Write,Agent")

    def ask(*arguments):
        return json.loads(installed.hookclient(*arguments, "--json"))

    for way in ("commits", "python", "audits"):
        found = ask("why", way, "--session", converse.session)
        assert [finding["cause"] for finding in found["findings"]] == ["fired", "arrived"]

    def fires(replay):
        return [
            (turn["label"], [line["way"] for line in turn["lines"]]) for turn in replay["turns"]
        ]

    (transcript,) = installed.path.rglob(f"{converse.session}.jsonl")
    recorded = fires(ask("replay", "--session", converse.session))
    assert fires(ask("replay", "--transcript", transcript)) == recorded
    assert ("brief", ["audits"]) in recorded
