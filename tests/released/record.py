"""Make a release's snapshot by running it: python -m tests.released.record CHECKOUT.

CHECKOUT is that release, after `make setup`. A snapshot is never edited or made again.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tests.released import snapshot, surface
from tests.support.home import Home, eventually, write_file, write_way

TOPICS = {
    "billing": ("refunds, invoices and payments", "refund invoice payment customer charge"),
    "deploy": ("deploying to production", "deploy rollout production staging rollback"),
}


class Release(Home):
    def __init__(self, path, checkout, **variables):
        super().__init__(path, **variables)
        self.checkout, self.bin = checkout, checkout / ".venv/bin"

    def run(self, program, *arguments, **options):
        return super().run(self.bin / program, *arguments, **options)

    def hook(self, payload):
        return super().hook(payload, self.installed_commands()["UserPromptSubmit"])

    def named_session(self, name):
        session = self.session(self.path / "shop")
        session.id = name
        session.begin()
        return session

    def ways_command(self, *arguments, expect=0):
        return self.run("ways", *arguments, cwd=self.path / "shop", expect=expect)


def begin(home):
    home.configure("bundled: false\ndisabled_domains: [off-limits]\n")
    for way, (description, vocabulary) in TOPICS.items():
        file = write_way(home.ways, way, description=description, vocabulary=vocabulary)
    write_file(file.with_name("deploy.golden.jsonl"), '{"kind": "direct", "prompt": "deploy it"}\n')
    for way in ("plain", "muted", "off-limits"):
        write_way(home.ways, way, pattern="zebra", pattern_strict="true")
    ways = home.path / "shop/.claude/ways"
    way = write_way(ways, "scripted", pattern="zebra", pattern_strict="true", macro="append")
    write_file(way.with_name("macro.sh"), "#!/bin/sh\necho MACRO-RAN\n", executable=True)
    write_way(ways, "guard", commands="drop-everything", interrupt="true")
    write_file(home.claude_settings, '{"model":   "mine"}')
    home.hookclient("install")
    home.ways_command("trust", "--yes")
    home.start(cwd=home.path / "shop")
    home.hookclient("mute", "muted")


def use(home):
    assert "MACRO-RAN" in home.named_session("archived").prompt("an old zebra")
    eventually(lambda: home.events(way="plain"))
    # The log's own rotation, which takes megabytes, only renames it so.
    (home.state / "events.jsonl").rename(home.state / "events-20260101T000000000000Z.jsonl")
    home.hookclient("stop")
    home.start(cwd=home.path / "shop")
    session = home.named_session(surface.SESSION)
    assert "BODY OF billing" in session.prompt(surface.PROMPT)
    assert "BODY OF plain" in session.prompt("a zebra")
    session.prompt("the widget looks odd")
    home.hookclient("feedback", "missed", "deploy", "--session", session.id)
    home.hookclient("feedback", "right", "billing", "--session", session.id, "--turn", 2)
    home.ways_command("learn", "refit", expect=None)
    (home.path / "quiet").mkdir()
    home.hookclient("pause", "--project", home.path / "quiet")
    home.ways_command("session", "subagents", "off", "--session", session.id)
    cases = [
        {"id": "refund", "context": "refund this invoice", "expected_skills": ["billing"]},
        {"id": "ship", "context": "roll out to production", "expected_skills": ["deploy"]},
        {
            "id": "none",
            "context": "the customer likes the staging of the play",
            "expected_skills": [],
        },
    ]
    suite = json.dumps([case | {"description": case["id"]} for case in cases])
    write_file(home.path / "shop/.claude/tests/cases.yaml", suite)
    session.configure("semantic_fire_probability: 0.001\n")
    home.ways_command("test", "--calibrate", "--apply")
    assert (home.state / "test-changes.json").exists()
    # `true` gives no verdict, but the call is counted.
    home.ways_command(
        "judge", "on", "claude-code", "--claude", "/bin/true", "--mode", "shadow", "-y"
    )
    home.ways_command("judge", "test", expect=1)
    home.ways_command("judge", "off")
    eventually((home.state / "archive-sessions.json").exists)


def manual(docs):
    def page(name):
        return (docs / f"{name}.md").read_text()

    def first_cells(text):
        return re.findall(r"`([^`]+)`", " ".join(re.findall(r"^\| (.*?) \|", text, re.MULTILINE)))

    commands = {}
    for name, text in re.findall(r"### `(.+?)`\n(.*?)(?=\n##|\Z)", page("commands"), re.DOTALL):
        flags = " ".join(first_cells(text)) + " --json" * ("Takes `--json`" in text)
        commands[name] = surface.flags_in(flags)
    for program in ("hookclient", "ways", "waysd"):
        commands[program] = ["--install-completion", "--show-completion", "--version"]
    tables = dict(re.findall(r"generated: (\w+) -->(.*?)<!-- end", page("settings"), re.DOTALL))
    return {
        "commands": commands,
        **{name: first_cells(table) for name, table in tables.items()},
        "frontmatter": first_cells(page("ways").partition("## Keys")[2].partition("## ")[0]),
        "routes": first_cells(page("routes")),
        "metrics": [name for name in first_cells(page("monitoring")) if name.startswith("waysd_")],
        "make": re.findall(r"^([a-z-]+):.*## ", (docs.parent / "Makefile").read_text(), re.M),
    }


def main(checkout):
    with tempfile.TemporaryDirectory() as folder, Release(folder, checkout) as home:
        version = home.run("python", "-c", "import hookclient as h; print(h.__version__)").stdout[
            :-1
        ]
        begin(home)
        if version == "0.1.0":
            assert "BODY OF plain" in home.named_session(surface.SESSION).prompt("a zebra")
        else:
            use(home)
        home.hookclient("stop")
        snapshot.save(home.path, version, home.bin / "python", checkout)
        if version != "0.1.0":
            home.start(cwd=home.path / "shop")
            shown = manual(checkout / "docs") | {"fields": surface.json_fields(home)}
            for name, found in {"shown": shown, "shown-live": surface.live_fields(home)}.items():
                text = json.dumps(found, indent=1) + "\n"
                write_file(snapshot.HERE / version / f"{name}.json", text)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
