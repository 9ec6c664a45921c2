"""A project with a way of every kind, and what is seen of a session in it."""

import json
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.agents import rig
from tests.support.home import Home, write_file, write_way

PROMPT = "plan the zebra launch"
# `echoed` must never fire: only what Ways itself says has its word.
ECHO = "Mind the walrus."
WAYS = {
    "welcome": {"trigger": "session-start"},
    "prompt": {"pattern": "zebra"},
    "echoed": {"pattern": "walrus"},
    "command": {"commands": "^echo deploy", "refire": "once"},
    "written": {"files": r"\.sql$"},
    "edited": {"files": r"\.toml$"},
    "read": {"paths": "'*.txt'"},
    "erring": {"files": r"\.ini$"},
    "markup": {"files": r"\.html$"},
    "styles": {"files": r"\.css$"},
    "careful": {"commands": "^echo once", "interrupt": "true"},
    "returning": {"commands": "^echo again", "refire": 0.1},
    "no-print": {"paths": "'*.py'", "adds": r"print\(", "interrupt": "firm"},
    "racy": {"commands": "^sh race", "output": "DATA RACE"},
    "check-first": {
        "paths": "'*.py'",
        "run": "^sh check",
        "before": "^echo ship",
        "interrupt": "firm",
    },
    "lint-last": {"paths": "'*.ts'", "run": "^echo lint", "before": "stop"},
}
# Each instruction file has one section, which names one file.
SECTIONS = {
    "AGENTS.md": ("agents-md/translations", "locales/messages.po"),
    "CLAUDE.md": ("claude-md/payments", "billing/rates.csv"),
    "GEMINI.md": ("gemini-md/icons", "icons/cart.svg"),
}
RULE = "claude-rules/queries"
_MARK = re.compile(r"GUIDANCE ([\w/-]+)\.")


def mark(way):
    return f"GUIDANCE {way}."


def home_of(client, folder):
    home = Home(folder / "home")
    home.configure("bundled: false\n")
    client.prepare(home.path)
    return home


def create(home):
    project = home.path.parent / "shop"
    subprocess.run(["git", "init", "--quiet", project], env=home.env, check=True)
    for way, keys in WAYS.items():
        write_way(project / ".claude/ways", way, f"{mark(way)} {ECHO}", **keys)
    write_file(project / ".claude/ways.yaml", "imports: [claude-md, claude-rules]\n")
    write_file(
        project / ".claude/rules/queries.md", f"---\npaths: '*.graphql'\n---\n{mark(RULE)}\n"
    )
    for file, (section, subject) in SECTIONS.items():
        heading = section.partition("/")[2].title()
        text = f"# Shop\n\nA shop.\n\n## {heading}\n\nKeep `{subject}` sorted. {mark(section)}\n"
        write_file(project / file, text)
        write_file(project / subject, "old\n")
    for file in ("app.toml", "notes.txt", "real.ini", "cart.py", "page.html"):
        write_file(project / file, "old\n")
    write_file(project / "check.sh", 'test "$1" = again\n')
    write_file(project / "race.sh", "echo DATA RACE; exit 3\n")
    home.run("ways", "trust", project, "--yes")
    return project


@dataclass
class Played:
    client: object
    home: Home
    project: Path
    after: dict[str, rig.Request]

    def brought(self, *steps):
        """The ways whose text these steps added to the conversation, with any repeats."""
        found = [way for step in steps for way in _MARK.findall(self.after[step].added)]
        return sorted(way for way in found if way not in self._loaded_by_the_agent)

    @property
    def _loaded_by_the_agent(self):
        return {SECTIONS[file][0] for file in self.client.loads}

    def steps_with(self, way):
        return [step for step in self.after for each in self.brought(step) if each == way]

    def events(self, **having):
        return self.home.events(project=str(self.project), **having)

    @property
    def id(self):
        (session,) = {event["session"] for event in self.events()}
        return session

    def logged_fires(self):
        """Less those that were taken back, as their reply came too late."""
        late = {(event["frame"], event["way"]) for event in self.events(reason="deadline")}
        fires = self.events(event="way_fired") + self.events(event="way_redisclosed")
        return Counter(fire["way"] for fire in fires if (fire["frame"], fire["way"]) not in late)

    def arrivals(self):
        return Counter(self.brought(*self.after))

    def ask(self, *arguments):
        return json.loads(self.home.run("ways", *arguments, "--json", cwd=self.project).stdout)


def play(client, home, project, script):
    return Played(client, home, project, rig.run(client, home, project, PROMPT, script))
