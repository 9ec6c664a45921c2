"""Four teams' CLAUDE.md files: which sections come back in their real sessions, and when."""

import json
import re
import statistics
import subprocess
import tempfile
from collections import ChainMap, Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tests.benchmarks import folds
from tests.benchmarks.report import RATIO, SHARE, SIZE
from tests.benchmarks.waiting import SESSIONS, tool_input
from tests.support.home import Home, guidance, write_file

ADDED_TOKENS = 100_000
# Of a part, "lines 12, 18-22 of 12-30", only the lines that were given count.
CITATION = re.compile(r"own CLAUDE\.md, lines? ([-\d, ]+)")
LABEL = re.compile(r'^(?=(?:Guidance|Check|Rule) "[^"]+", from )', re.MULTILINE)
SPAN = re.compile(r"(\d+)(?:-(\d+))?")


class Team:
    def __init__(self, folder):
        self.folder, self.name = folder, folder.name
        self.text = (folder / "guidance.md").read_text()
        self.sections = json.loads((folder / "sections.json").read_text())
        self.situational = {it["id"] for it in self.sections if it["kind"] == "situational"}
        self.sessions = {}
        for turn in map(json.loads, (folder / "turns.jsonl").read_text().splitlines()):
            self.sessions.setdefault(turn["session"], []).append(turn)

    def clone(self, project):
        for path in (self.folder / "files.txt").read_text().splitlines():
            write_file(project / path, "")
        write_file(project / "CLAUDE.md", self.text)
        for command in ("init", "-q", "-b", "work"), ("add", "-A"):
            subprocess.run(["git", *command], cwd=project, check=True)
        return project

    def cited(self, text):
        """The labelled sections that share a line with what this guidance cites."""
        lines = " ".join(CITATION.findall(text))
        spans = [(int(first), int(last or first)) for first, last in SPAN.findall(lines)]
        assert spans or not text, f"no lines are cited: {text[:200]}"
        return {
            section["id"]
            for section in self.sections
            for first, last in spans
            if first <= section["last_line"] and section["first_line"] <= last
        }


class Player:
    """One session, sent to the daemon as Claude Code's hooks would send it."""

    def __init__(self, home, api, project):
        self._api, self._session = api, home.session(project)
        self.at_start = self._send("SessionStart", source="startup")

    def prompt(self, turn, added):
        self._session.reach(turn["tokens"] + added)
        return self._send("UserPromptSubmit", prompt=turn["prompt"])

    def turn(self, turn):
        given = [self.prompt(turn, ADDED_TOKENS)]
        for number, call in enumerate(turn["calls"]):
            fields = {
                "tool_name": call["tool"],
                "tool_input": tool_input(call, self._session.project),
                "tool_use_id": f"{turn['turn']}-{number}",
            }
            given.append(self._send("PreToolUse", **fields))
            if call["tool"] != "Read":  # which has no hook afterwards
                given.append(self._send("PostToolUse", **fields, tool_response={"stdout": "ok"}))
        given.append(self._send("Stop", last_assistant_message="Done.", stop_hook_active=False))
        return given

    def _send(self, event, **fields):
        """What came back of the team's file, without the bundled ways."""
        reply = self._api.post("/v1/hook", json=self._session.payload(event, **fields))
        assert "X-Ways-Ignored" not in reply.headers, reply.headers
        blocks = LABEL.split(guidance(reply.raise_for_status().text))
        return "".join(block for block in blocks if "CLAUDE.md" in block.partition("\n")[0])


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    text_shares: list = field(default_factory=list)

    def __add__(self, other):
        return Tally(self.counts + other.counts, self.text_shares + other.text_shares)

    def add_session(self, team, turns, replies):
        seen, needed = set(), set()
        for turn, texts in zip(turns, replies, strict=True):
            must = {need["section"] for need in turn["must"]}
            for section in (section for text in texts for section in team.cited(text)):
                seen.add(section)
                if section in team.situational:
                    self.counts.update(given=1, right=section in must or section in turn["ok"])
                else:
                    self.counts["general"] += 1
            self.counts.update(needed=len(must - needed), in_time=len((must - needed) & seen))
            needed |= must
        self.text_shares.append(sum(len("".join(texts)) for texts in replies) / len(team.text))

    def figures(self):
        return {
            "precision": self.counts["right"] / max(self.counts["given"], 1),
            "recall": self.counts["in_time"] / self.counts["needed"],
            "text": statistics.mean(self.text_shares),
            "early": self.counts["early"],
        }

    def line(self, name):
        return (
            f"{name:<22}"
            + "".join(f"{column} {value:<6.2g}" for column, value in self.figures().items())
            + f"most text {max(self.text_shares):.2f}  {dict(sorted(self.counts.items()))}"
        )


def play(team, home, api):
    project, tally = team.clone(home.path / team.name), Tally()
    # This waits for the index.
    api.post("/v1/match", json={"prompt": "hello", "project": str(project)}).raise_for_status()
    for turns in team.sessions.values():
        fresh = Player(home, api, project)
        tally.counts["early"] += bool(fresh.at_start or fresh.prompt(turns[0], added=0))
        late = Player(home, api, project)
        tally.add_session(team, turns, [late.turn(turn) for turn in turns])
    return tally


def measure(teams, settings="", **variables):
    with tempfile.TemporaryDirectory() as scratch, Home(scratch, **variables) as home:
        home.configure("imports: [claude-md]\n" + settings)
        folds.start(home)
        with home.client() as api:
            return {team.name: play(team, home, api) for team in teams}


def publish(report, row, tallies):
    for name, tally in sorted(tallies.items()):
        report.line(tally.line(f"  {name}"))
    total = sum(tallies.values(), Tally())
    report.line(total.line(row))
    kinds = {"precision": SHARE, "recall": SHARE, "text": RATIO, "early": SIZE}
    for column, value in total.figures().items():
        report.figure(row, value, kinds[column], column)


def run(options, report):
    report.heading(f"Sections of CLAUDE.md, with {ADDED_TOKENS:,} tokens added")
    teams = [Team(file.parent) for file in sorted(SESSIONS.glob("*/turns.jsonl"))]
    if not teams:
        report.line(f"Skipped: this needs {SESSIONS}.")
        return
    fitted = {team: folds.without(team.name) for team in teams}
    with ThreadPoolExecutor(folds.WORKERS) as pool:
        as_shipped = pool.submit(measure, teams)
        runs = [
            pool.submit(measure, [team], "bundled: false\n", WAYS_FITTED_DIR=folder)
            for team, folder in fitted.items()
        ]
        publish(report, "Sections, left out", ChainMap(*(run.result() for run in runs)))
        publish(report, "Sections, as shipped", as_shipped.result())
