"""The count of each rule's occasions and breaches over many sessions, with examples."""

import gc
import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context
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
from waysd.history.transcripts import link, path_of
from waysd.hosts import archives
from waysd.hosts.past import History
from waysd.record.formats import MAIN_AGENT, timestamp
from waysd.record.log import Skipped, seconds
from waysd.record.stored import Turn

_UNIQUE_ID_CHARACTERS = 20  # some gateways number each session's calls from 1
_SAME_STOP_SECONDS = 5
_BYTES_WORTH_A_PROCESS = 5_000_000
_ACTS = (Lane.COMMAND, Lane.FILE, Lane.POST_TOOL, Lane.STOP)


@dataclass(frozen=True)
class Example:
    session: str  # as `--session` takes it: an id, or else the transcript
    host: str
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
    hosts: dict[str, int] = field(default_factory=dict)  # the sessions of each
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
        ends = [turn for turn in turns if turn.kind == Lane.STOP]
        is_found = not self.recorded and archives.with_id(history.session) == [self.path]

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
    history = archives.read_history(path, with_context=False)
    played = play(history, sources.for_session(rules, history.project))
    recorded = sessions.load(history.session) if history.session in recorded_ids else None
    link(recorded.turns if recorded else (), history)
    return Audited(path, history, played, recorded)


@dataclass(frozen=True)
class _Counted:
    """One session's share of the report. Each act has a key, by which a fork's copy is known."""

    host: str
    is_recorded: bool
    skipped: Skipped
    acts: list[tuple[object, bool]]  # with whether it is a call
    met: list[list[tuple[object, bool]]]  # for each rule, with whether it was broken
    examples: list[list[tuple[object, Example]]]
    outcomes: list[list[After]]


def run(
    rules: Rules, transcripts: Sequence[Path], examples: int, progress: Callable[[int, int], None]
) -> Report:
    report = Report(rules.project, [Tally(way.id, way.path) for way in rules.ways])
    seen, skipped = set[object](), Counter[str]()
    count = partial(_count, rules, sessions.recorded_ids(), examples)
    progress(0, len(transcripts))
    for done, counted in enumerate(_each(count, transcripts), 1):
        progress(done, len(transcripts))
        if isinstance(counted, str):
            report.unread.append(counted)
            continue
        report.sessions += 1
        report.hosts[counted.host] = report.hosts.get(counted.host, 0) + 1
        report.recorded_sessions += counted.is_recorded
        report.calls += sum(is_call for key, is_call in counted.acts if key not in seen)
        skipped.update(vars(counted.skipped))
        for at, tally in enumerate(report.rules):
            broken = [is_broken for key, is_broken in counted.met[at] if key not in seen]
            tally.occasions += len(broken)
            tally.breaches += sum(broken)
            tally.sessions += any(broken)
            for outcome in counted.outcomes[at]:
                tally.after_speaking["spoke"] += 1
                tally.after_speaking[outcome] += 1
            shown = [example for key, example in counted.examples[at] if key not in seen]
            latest = sorted(shown + tally.examples, key=lambda it: it.time, reverse=True)
            tally.examples = latest[:examples]
        seen.update(key for key, _ in counted.acts)
    if not report.sessions:
        raise UserError(report.unread[0])
    report.skipped = Skipped(**skipped)
    return report


def _each(
    count: Callable[[Path], _Counted | str], transcripts: Sequence[Path]
) -> Iterator[_Counted | str]:
    size = sum(path.stat().st_size for path in transcripts)
    workers = min(os.cpu_count() or 1, len(transcripts), size // _BYTES_WORTH_A_PROCESS, 8)
    if workers < 2:
        yield from map(count, transcripts)
        return
    with ProcessPoolExecutor(workers, get_context("spawn"), gc.set_threshold, (100_000,)) as pool:
        yield from pool.map(count, transcripts, chunksize=len(transcripts) // (workers * 16) + 1)


def _count(rules: Rules, recorded_ids: set[str], examples: int, path: Path) -> _Counted | str:
    """Or else why the file cannot be read."""
    try:
        session = audited(rules, path, recorded_ids)
    except (UserError, OSError) as error:
        return str(error)
    keyed, place = list(_keyed(session)), session.places()
    acts = [(key, not each.is_stop) for key, each in keyed]
    history = session.history
    counted = _Counted(history.host, bool(session.recorded), history.skipped, acts, [], [], [])
    for way in rules.ways:
        outcomes = [] if rules.is_draft else list(_outcomes(way, session))
        after = dict(outcomes)
        met = [(key, each, found.fault) for key, each in keyed if (found := each.occasion(way))]
        latest = [it for it in reversed(met) if it[2]][:examples]
        counted.met.append([(key, bool(fault)) for key, _, fault in met])
        counted.outcomes.append([outcome for _, outcome in outcomes])
        counted.examples.append(
            [
                (key, _example(rules, way, session, each, fault, place(each), after.get(each.at)))
                for key, each, fault in latest
            ]
        )
    return counted


def _keyed(session: Audited) -> Iterator[tuple[object, Played]]:
    """A fork of a session begins with a copy of it."""
    last_call = ""
    for each in session.played:
        last_call = each.call_id or last_call
        owner = "" if len(last_call) >= _UNIQUE_ID_CHARACTERS else str(session.path)
        yield (owner, last_call, each.call.time, each.key), each


def _outcomes(way: Way, session: Audited) -> Iterator[tuple[int | None, After]]:
    for turn in aftermath.spoken(session.recorded, way) if session.recorded else ():
        if turn.kind in _ACTS:  # a plain way also speaks on prompts
            at = aftermath.moment_of(turn, session.played)
            outcome = aftermath.after(way, session.played, at)
            yield None if at is None else session.played[at].at, outcome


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
    if not (session.recorded or sessions.covers(rules.project, session.history.project)):
        where += ["--project", rules.project]
    commands = (
        {}
        if rules.is_draft
        else {
            "why": ["why", way.id, *where],
            "feedback": ["feedback", "wrong", way.id, *where],
        }
    )
    source = [] if archives.is_at_home(session.path) or "/" in name else [str(session.path)]
    commands["case"] = ["audit", *source, *which, "--case", f"{name}:{turn}"]
    return Example(
        session=name,
        host=session.history.host,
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
    if not (path := path_of(session.turns, session.id)):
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
