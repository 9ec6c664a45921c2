"""A session as text, turn by turn."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from waysd.base.terminal import Parts, say_lines
from waysd.base.wording import one_line, some, tokens
from waysd.engine.lanes import Lane
from waysd.history.replay.session import Session
from waysd.history.replay.sessions import Listed
from waysd.history.replay.story import SHOWINGS, Line, Told, Totals, excerpt
from waysd.record.log import local_time
from waysd.record.stored import UNANSWERED

_WIDTH = 100
INDENT = " " * 23
_TOOL_CALLS = {lane.rules.label for lane in Lane if lane.rules.subject and not lane.is_prose}
_STYLES = {
    **dict.fromkeys(SHOWINGS, "bold green"),
    **dict.fromkeys(("held", "blocked", "note"), "yellow"),
    **dict.fromkeys(("near miss", "vetoed"), "cyan"),
    "script": "red",
}


def title(session: Session, told: list[Told]) -> Iterator[Parts]:
    counts = [some(len(told), "turn"), str(Totals.of(told))]
    if session.turns:
        counts.insert(0, f"{local_time(session.turns[0].ts):%Y-%m-%d %H:%M}")
    where = f" in {one_line(session.project, 400)}" if session.project else ""
    where += f", with {one_line(session.host, 40)}"
    yield [("Session ", "dim"), (one_line(session.id, 400), "bold"), (where, "dim")]
    yield [(", ".join(counts), "dim")]
    yield []


def remarks(session: Session) -> Iterator[Parts]:
    for note in session.notes:
        yield [("note: ", "yellow"), note]
    if skipped := str(session.skipped):
        yield [("skipped: ", "yellow"), skipped]


def turns(told: Iterable[Told], *, everything: bool) -> Iterator[Parts]:
    for day, (date, of_day) in enumerate(groupby(told, lambda turn: local_time(turn.ts).date())):
        if day:
            yield [(f"{date:%A %Y-%m-%d}", "dim")]
        for quiet, group in groupby(of_day, _is_quiet_tool_call):
            run = list(group)
            if quiet and len(run) > 2 and not everything:
                yield [(f"{INDENT}({len(run)} tool calls that brought nothing)", "dim")]
                continue
            for turn in run:
                yield heading(turn)
                yield from map(detail, turn.lines)
                if everything and turn.silence and turn.label in _TOOL_CALLS:
                    yield detail(Line("silent", "", turn.silence))
                if everything and turn.top:
                    best = (f"{row['way']} {row['probability']:.2f}" for row in turn.top)
                    yield detail(Line("scores", "", ", ".join(best)))


def heading(turn: Told) -> Parts:
    position = "" if turn.position is None else tokens(turn.position)
    margin = f"{turn.number:>4}  {local_time(turn.ts):%H:%M:%S} {position:>6}  "
    agent = f"[subagent {one_line(turn.subagent[:8], 8)}] " if turn.subagent else ""
    parts: Parts = [(margin, "dim"), (agent, "magenta")]
    if turn.label == "session":
        return [*parts, (f"session {turn.text}", "bold blue")]
    label = (f"{turn.label:<6} ", "bold yellow" if turn.label == UNANSWERED else "bold")
    text = (f"({turn.note})", "dim") if turn.note else excerpt(turn, _WIDTH)
    return [
        *parts,
        label,
        text,
        (f"  [with what was learnt: fit {turn.fit}]" * bool(turn.fit), "dim"),
    ]


def detail(line: Line) -> Parts:
    verb = (f"{INDENT}  {line.verb:<10}", _STYLES.get(line.verb, "dim"))
    why = one_line(line.why, 400)
    why = f"{why.removesuffix('.')}; {line.tokens:,} tokens" if line.tokens else why
    return [verb, one_line(line.way, 400), (f"  {why}" if line.way else why, "dim")]


def show_list(sessions: list[Listed]) -> None:
    def lines(row: Listed) -> Iterator[Parts]:
        counts = f"{some(row.turns, 'turn'):>12} {some(row.fires, 'fire'):>10}"
        when = f"  {local_time(row.last_active):%Y-%m-%d %H:%M} {counts}  "
        when += f"{one_line(row.host, 16):<8} "
        live = ("  live" if row.live else "", "green")
        yield [(one_line(row.session, 64), "bold"), (when, "dim"), one_line(row.project, 200), live]
        if row.first_prompt:
            yield [("    " + one_line(row.first_prompt, _WIDTH), "dim")]

    say_lines([line for row in sessions for line in lines(row)] or [["No session is recorded."]])


def _is_quiet_tool_call(turn: Told) -> bool:
    return turn.label in _TOOL_CALLS and not turn.lines
