"""The bundled ways over whole labelled sessions, through the daemon, with default settings."""

import functools
import json
import re
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from tests.benchmarks import folds, release
from tests.benchmarks.metrics import resampled
from tests.benchmarks.report import SHARE, SIZE
from tests.released.record import Release
from tests.support.home import Home, guidance
from tests.support.resources import DATA
from waysd.base.errors import UserError
from waysd.learning.weights.labelled import Labelled, _rows

PUBLISHED = DATA / "sessions/prompts.jsonl"
WAY = re.compile(r'^(?:Guidance|Check|Rule) "([^"]+)", from ', re.MULTILINE)
COLUMNS = {"precision": SHARE, "recall": SHARE, "by context": SHARE, "tokens": SIZE}
CHARACTERS_PER_TOKEN = 4


class Turn(Labelled, frozen=True):
    prompt: str
    session: str
    turn: int = 0
    tokens: int = 0
    by_context: bool = False


def add_options(parser):
    parser.add_argument(
        "--sessions",
        type=Path,
        default=PUBLISHED,
        metavar="FILE",
        help="sessions: rows of source, session, turn, prompt, previous, tokens, must, ok",
    )
    parser.add_argument("--limit", type=int, metavar="N", help="sessions, waiting: only N sessions")
    parser.add_argument(
        "--per-way", action="store_true", help="sessions: list each way's wrong and missed fires"
    )


def read_sessions(path):
    sessions = defaultdict(list)
    for row in _rows(path, Turn):
        sessions[row.source, row.session].append(row)
    return [sorted(turns, key=lambda row: row.turn) for turns in sessions.values()]


@dataclass
class Tally:
    by_source: defaultdict = field(default_factory=lambda: defaultdict(Counter))
    wrong: Counter = field(default_factory=Counter)
    missed: Counter = field(default_factory=Counter)

    def add_session(self, turns, heard):
        """For each turn, `heard` has what was injected since the last prompt, and on this one."""
        counts, given, needed = self.by_source[turns[0].source], set(), set()
        counts["sessions"] += 1
        for turn, (before, on_prompt) in zip(turns, heard, strict=True):
            fires, new = WAY.findall(on_prompt), turn.must - needed
            wrong = [way for way in fires if way not in turn.must | turn.ok]
            given.update(WAY.findall(before), fires)
            needed |= new
            counts.update(fires=len(fires), right=len(fires) - len(wrong))
            counts.update(needed=len(new), in_time=len(new & given))
            if turn.by_context:
                counts.update(needed_by_context=len(new), in_time_by_context=len(new & given))
            counts["characters"] += len(before) + len(on_prompt)
            self.wrong.update(wrong)
            self.missed.update(new - given)

    def figures(self):
        return resampled(list(self.by_source.values()), rates)


def rates(total):
    def share(part, whole):
        return total[part] / total[whole] if total[whole] else 0.0

    return {
        "precision": share("right", "fires"),
        "recall": share("in_time", "needed"),
        "by context": share("in_time_by_context", "needed_by_context"),
        "tokens": share("characters", "sessions") / CHARACTERS_PER_TOKEN,
    }


def play(api, session, turns):
    """As in Claude Code, a reply is both in the transcript and in the Stop event."""

    def send(event, **fields):
        reply = api.post("/v1/hook", json=session.payload(event, **fields))
        assert "X-Ways-Ignored" not in reply.headers, reply.headers
        return guidance(reply.raise_for_status().text)

    def note(role, text, **more):
        message = {"role": role, "content": [{"type": "text", "text": text}], **more}
        with session.transcript.open("a") as file:
            print(json.dumps({"type": role, "message": message}), file=file)

    before = send("SessionStart", source="startup")
    for turn in turns:
        if turn.previous or turn.tokens:
            usage = {"input_tokens": turn.tokens}
            note("assistant", turn.previous, model="claude-sonnet-4-5", usage=usage)
            before += send("Stop", last_assistant_message=turn.previous, stop_hook_active=False)
        yield before, send("UserPromptSubmit", prompt=turn.prompt)
        note("user", turn.prompt)
        before = ""


def play_all(make_home, sessions):
    with tempfile.TemporaryDirectory() as scratch, make_home(scratch) as home:
        project = home.path / "project"
        project.mkdir()
        folds.start(home, cwd=project)  # which waits for the index
        with home.client() as api:
            return [(turns, list(play(api, home.session(project), turns))) for turns in sessions]


def plans(options, sessions, scratch):
    """For each row of the table, its daemons and the sessions that each is to hear."""
    rows = {}
    if options.sessions == PUBLISHED:
        dealt = defaultdict(list)
        for turns in sessions:
            dealt[folds.without(turns[0].source)].append(turns)
        rows["Left out"] = [
            (functools.partial(Home, WAYS_FITTED_DIR=folder), own) for folder, own in dealt.items()
        ]
    rows["As shipped"] = [(Home, sessions)]
    if options.against:
        if not (commit := release.commit_of(options.against)):
            raise UserError(f"--against: this repository's history has no {options.against}")
        release.set_up(commit, scratch)
        rows["Before"] = [(functools.partial(Release, checkout=Path(scratch)), sessions)]
    return rows


def publish(report, row, tally):
    figures, intervals = tally.figures()
    report.line(f"{row:<18}" + "".join(f"{value:14.3f}" for value in figures.values()))
    if len(tally.by_source) > 1:
        spans = (
            f"{low:.0f}-{high:.0f}" if high > 1 else f"{low:.2f}-{high:.2f}"
            for low, high in intervals.values()
        )
        report.line(f"{'  95%, by source':<18}" + "".join(f"{span:>14}" for span in spans))
    for column, kind in COLUMNS.items() if row != "Before" else ():
        report.figure(row, figures[column], kind, column)


def run(options, report):
    if options.sessions == PUBLISHED and not PUBLISHED.is_file():
        report.line(f"Skipped: `sessions` needs {PUBLISHED}, or give --sessions.")
        return
    if not (sessions := read_sessions(options.sessions)[: options.limit]):
        raise UserError(f"there is no session to play in {options.sessions}")
    report.heading(f"The bundled ways: {len(sessions)} sessions, {sum(map(len, sessions))} prompts")
    tallies = defaultdict(Tally)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(folds.WORKERS) as pool:
        runs = {
            row: [pool.submit(play_all, *daemon) for daemon in daemons]
            for row, daemons in plans(options, sessions, scratch).items()
        }
        report.line(" " * 18 + "".join(f"{column:>14}" for column in COLUMNS))
        for row, started in runs.items():
            for turns, heard in (played for each in started for played in each.result()):
                tallies[row].add_session(turns, heard)
            publish(report, row, tallies[row])
    for row, tally in tallies.items() if options.per_way else ():
        report.faults(row, tally.wrong, tally.missed)
