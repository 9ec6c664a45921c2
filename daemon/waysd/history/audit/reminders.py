"""Which sections of the project's CLAUDE.md would have come back in past sessions, and when."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from hookclient import paths
from waysd.base.errors import UserError
from waysd.base.redaction import clean
from waysd.base.terminal import indexing_bar
from waysd.base.wording import one_line
from waysd.corpus.roots import roots_for, scan_root
from waysd.engine.frame import Frame, Lane
from waysd.engine.rendering import estimated_tokens
from waysd.engine.way import Kind
from waysd.history.replay.session import is_showing
from waysd.history.whatif.simulate import simulate
from waysd.history.whatif.steps import transcript_steps
from waysd.hosts.archives import read_history
from waysd.hosts.past import History
from waysd.record.formats import MAIN_AGENT
from waysd.record.stored import Turn
from waysd.workspace.library import Library
from waysd.workspace.settings.layers import read_settings
from waysd.workspace.variant import SECTIONS
from waysd.workspace.workspace import Workspace, wait_until_indexed


@dataclass(frozen=True)
class Reminder:
    session: str
    time: str
    position: int  # tokens in the context
    subagent: bool
    act: str
    tokens: int


@dataclass
class Returns:
    section: str
    file: str
    first_line: int
    last_line: int
    times: int = 0
    sessions: int = 0
    tokens: int = 0
    examples: list[Reminder] = field(default_factory=list)  # the latest first


@dataclass
class Reminders:
    is_on: bool  # the import
    file_tokens: int  # of all the sections
    sections: list[Returns]
    sessions: int = 0
    tokens: int = 0
    not_run: str = ""  # why


def has_sections(project: str) -> bool:
    roots = roots_for(project, paths.claude_dir(), bundled=False, imports=[Kind.SECTION])
    return any(scan_root(root).ways for root in roots if root.name == Kind.SECTION)


def run(project: str, transcripts: Sequence[Path], examples: int) -> Reminders:
    with closing(Library()) as library:
        workspace = library.workspace(project, variant=SECTIONS)
        ways = workspace.corpus.ways.values()
        tallies = {
            way.id: Returns(way.id, it.file, it.first_line, it.last_line)
            for way in ways
            if (it := way.section)
        }
        size = sum(estimated_tokens(way.body) for way in ways if way.section)
        report = Reminders(Kind.SECTION in read_settings(project).imports, size, [])
        try:
            wait_until_indexed(workspace)
        except UserError as error:
            report.not_run = str(error)
            return report
        seen = set[object]()  # a fork of a session begins with a copy of it
        for history in _histories(transcripts):
            report.sessions += 1
            given = [it for it in _given(history, workspace) if it[0] not in seen]
            seen.update(key for key, _, _ in given)
            for section in {section for _, section, _ in given}:
                own, tally = [it for _, at, it in given if at == section], tallies[section]
                tally.times += len(own)
                tally.sessions += 1
                tally.tokens += sum(it.tokens for it in own)
                latest = sorted(tally.examples + own, key=lambda it: it.time, reverse=True)
                tally.examples = latest[:examples]
    report.sections = sorted(tallies.values(), key=lambda it: (-it.times, it.file, it.first_line))
    report.tokens = sum(tally.tokens for tally in report.sections)
    return report


def _histories(transcripts: Sequence[Path]) -> Iterator[History]:
    with indexing_bar("Trying CLAUDE.md") as progress:
        for done, path in enumerate(transcripts):
            progress(done, len(transcripts))
            try:
                yield read_history(path)
            except (UserError, OSError):
                continue  # the rules' report names it


def _given(history: History, workspace: Workspace) -> Iterator[tuple[object, str, Reminder]]:
    """Each showing's key, its section, and when it came."""
    steps = transcript_steps(history, workspace.place.project)
    by_id = {step.turn.frame: step for step in steps}
    # Some hosts take the text only once the call has ended.
    begun = {step.turn.detail["call"]: step for step in reversed(steps)}
    for turn in simulate(history.session, steps, lambda step, frame: workspace):
        step = begun[turn.detail["call"]] if turn.kind == Lane.POST_TOOL else by_id[turn.frame]
        for event in filter(is_showing, turn.events):
            if (frame := step.frame) and workspace.corpus.ways[event["way"]].section:
                it = _reminder(history, turn, frame, event)
                yield (turn.ts, turn.detail["call"], it.act, event["way"]), event["way"], it


def _reminder(history: History, turn: Turn, frame: Frame, event: dict[str, str]) -> Reminder:
    file = frame.path and f"{frame.tool} {frame.path.removeprefix(history.project + '/')}"
    return Reminder(
        session=history.session,
        time=turn.ts,
        position=int(event["token_position"]),
        subagent=turn.agent != MAIN_AGENT,
        act=one_line(clean(frame.command or file or frame.text), 200),
        tokens=int(event["tokens"]),
    )
