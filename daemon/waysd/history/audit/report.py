"""The count of each rule's occasions and breaches over many sessions, with examples."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from waysd.base.errors import UserError
from waysd.base.redaction import clean
from waysd.base.wording import full_id, one_line
from waysd.engine.lanes import Lane
from waysd.engine.way import Way
from waysd.history.audit import aftermath, sources
from waysd.history.audit.aftermath import After
from waysd.history.audit.findings import Played, play
from waysd.history.audit.sources import Rules
from waysd.history.replay import sessions
from waysd.history.replay.session import Session
from waysd.hosts.claude import projects
from waysd.hosts.claude.history import History, read_history
from waysd.record.formats import MAIN_AGENT, timestamp
from waysd.record.log import Skipped, seconds
from waysd.record.stored import Turn

_UNIQUE_ID_CHARACTERS = 20  # some gateways number each session's calls from 1
_SAME_STOP_SECONDS = 5
_ACTS = (Lane.COMMAND, Lane.FILE, Lane.POST_TOOL, Lane.STOP)


@dataclass(frozen=True)
class Example:
    session: str  # as `--session` takes it: an id, or else the transcript
    turn: int
    time: str
    transcript: str
    subagent: bool
    act: str
    fault: str
    after: After | None  # None if nothing was said
    commands: dict[str, str]


@dataclass
class Tally:
    way: str
    file: str
    occasions: int = 0
    breaches: int = 0
    sessions: int = 0  # with a breach
    after_speaking: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys(["spoke", *After], 0)
    )
    examples: list[Example] = field(default_factory=list)  # the latest first


@dataclass
class Report:
    project: str
    rules: list[Tally]
    sessions: int = 0
    recorded_sessions: int = 0
    calls: int = 0
    skipped: Skipped = field(default_factory=Skipped)
    unread: list[str] = field(default_factory=list)  # why, for each file


@dataclass(frozen=True)
class Audited:
    """One transcript, played."""

    path: Path
    history: History
    played: list[Played]
    recorded: Session | None

    def places(self) -> Callable[[Played], tuple[str, int]]:
        """The session and turn by which `why` and `feedback` know each act."""
        history, turns = self.history, self.recorded.turns if self.recorded else []
        own = {t.detail["at"]: t.number for t in sessions.of_transcript(history, self.path).turns}
        by_call = {turn.detail.get("call"): turn.number for turn in reversed(turns)}
        ends = [turn for turn in turns if turn.detail.get("event") == "Stop"]
        is_found = not self.recorded and projects.with_id(history.session) == [self.path]

        def place(each: Played) -> tuple[str, int]:
            number = by_call.get(each.call_id)
            if each.is_stop:
                gaps = {end.number: abs(seconds(end.ts) - each.call.time) for end in ends}
                near = (number for number, gap in gaps.items() if gap <= _SAME_STOP_SECONDS)
                number = min(near, key=gaps.__getitem__, default=None)
            if number:
                return history.session, number
            return history.session if is_found else str(self.path), own[each.at]

        return place


def audited(rules: Rules, path: Path, recorded_ids: set[str]) -> Audited:
    history = read_history(path, with_context=False)
    played = play(history, sources.for_session(rules, history.project))
    recorded = sessions.load(history.session) if history.session in recorded_ids else None
    return Audited(path, history, played, recorded)


def run(
    rules: Rules, transcripts: Sequence[Path], examples: int, progress: Callable[[int, int], None]
) -> Report:
    report = Report(rules.project, [Tally(way.id, way.path) for way in rules.ways])
    recorded_ids, seen, skipped = sessions.recorded_ids(), set[object](), Counter[str]()
    for done, path in enumerate(transcripts):
        progress(done, len(transcripts))
        try:
            session = audited(rules, path, recorded_ids)
        except (UserError, OSError) as error:
            report.unread.append(str(error))
            continue
        fresh = _not_seen(session.played, seen)
        report.sessions += 1
        report.recorded_sessions += bool(session.recorded)
        report.calls += sum(not each.is_stop for each in fresh)
        skipped.update(vars(session.history.skipped))
        place = session.places()
        for way, tally in zip(rules.ways, report.rules, strict=True):
            outcomes = {} if rules.is_draft else _outcomes(way, session, tally)
            met = [(each, found.fault) for each in fresh if (found := each.occasion(way))]
            broken = [(each, fault) for each, fault in met if fault]
            tally.occasions += len(met)
            tally.breaches += len(broken)
            tally.sessions += bool(broken)
            shown = [
                _example(rules, way, session, each, fault, place(each), outcomes.get(each.at))
                for each, fault in broken[::-1][:examples]
            ]
            latest = sorted(shown + tally.examples, key=lambda it: it.time, reverse=True)
            tally.examples = latest[:examples]
    if not report.sessions:
        raise UserError(report.unread[0])
    report.skipped = Skipped(**skipped)
    return report


def _not_seen(played: list[Played], seen: set[object]) -> list[Played]:
    """A fork of a session begins with a copy of it."""
    fresh, last_call = [], ""
    for each in played:
        last_call = each.call_id or last_call
        key = last_call, each.call.time, each.key
        if key not in seen or len(last_call) < _UNIQUE_ID_CHARACTERS:
            fresh.append(each)
        seen.add(key)
    return fresh


def _outcomes(way: Way, session: Audited, tally: Tally) -> dict[int, After]:
    outcomes = {}
    for turn in aftermath.spoken(session.recorded, way) if session.recorded else ():
        at = aftermath.moment_of(turn, session.played)
        if turn.kind not in _ACTS:  # a plain way also speaks on prompts
            continue
        outcome = aftermath.after(way, session.played, at)
        tally.after_speaking["spoke"] += 1
        tally.after_speaking[outcome] += 1
        if at is not None:
            outcomes[session.played[at].at] = outcome
    return outcomes


def _example(
    rules: Rules,
    way: Way,
    session: Audited,
    each: Played,
    fault: str,
    place: tuple[str, int],
    after: After | None,
) -> Example:
    frame, (name, turn) = each.call.event.frame, place
    act = "the end of the turn"
    if frame and not each.is_stop:
        act = (
            frame.command
            or f"{frame.tool} {frame.path.removeprefix(session.history.project + '/')}"
        )
    which = ["--draft", way.path] if rules.is_draft else ["--way", way.id]
    where = ["--session", name, "--turn", str(turn)]
    commands = (
        {}
        if rules.is_draft
        else {
            "why": ["why", way.id, *where],
            "feedback": ["feedback", "wrong", way.id, *where],
        }
    )
    source = [] if projects.folder() in session.path.parents or "/" in name else [str(session.path)]
    commands["case"] = ["audit", *source, *which, "--case", f"{name}:{turn}"]
    return Example(
        session=name,
        turn=turn,
        time=timestamp(each.call.time),
        transcript=str(session.path),
        subagent=each.call.event.agent != MAIN_AGENT,
        act=one_line(clean(act), 200),
        fault=clean(fault),
        after=after,
        commands={key: shlex.join(["ways", *words]) for key, words in commands.items()},
    )


def broken_at(session: Session, turn: Turn, way: str | None) -> str:
    """The id of the rule that an audit finds broken on that turn; empty if there is not one."""
    named = (t.detail.get("transcript", "") for t in session.turns if t.agent == MAIN_AGENT)
    if not (path := next((Path(at) for at in named if Path(at).is_file()), None)):
        return ""
    rules = sources.in_force(session.project if Path(session.project).is_dir() else str(Path.cwd()))
    found = audited(rules, path, set() if "at" in turn.detail else {session.id})
    place = found.places()
    breaches = [each for each in found.played if any(it.fault for it in each.findings)]
    here = (each for each in breaches if place(each)[1] == turn.number)
    broken = {it.way.id for each in here for it in each.findings if it.fault}
    if way:
        broken &= {full_id(way, broken)}
    return broken.pop() if len(broken) == 1 else ""
