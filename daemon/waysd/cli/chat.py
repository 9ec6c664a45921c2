"""`statusline`, and the answers to `/ways`, for which the daemon runs this module."""

import gc
import json
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer

from hookclient import paths
from hookclient.statusline import run
from waysd.base.errors import UserError
from waysd.base.project import resolve
from waysd.base.terminal import say
from waysd.base.wording import full_id, one_line, some
from waysd.cli import feedback, silence, why
from waysd.history.replay import sessions
from waysd.history.replay.session import Session, is_remark, is_showing, without_undelivered
from waysd.history.replay.story import SHOWINGS, Totals, tell
from waysd.record import log
from waysd.record.formats import UNDONE, timestamp
from waysd.record.stored import Turn
from waysd.workspace import switches

_TURNS_LISTED = 8


def statusline(
    after: Annotated[
        str, typer.Option(metavar="COMMAND", help="Your own status line, which is printed first.")
    ] = "",
) -> None:
    """One line for Claude Code's `statusLine` setting, which gives it the session on stdin."""
    run(after)


def _answer(
    session_id: str, folder: str, verb: str, way: str | None, turn: int | None, project: bool
) -> None:
    top = Path(resolve(folder).top) if project else None
    match verb:
        case "":
            _lately(sessions.load(session_id), folder)
        case "pause":
            silence.pause(top)
        case "resume":
            silence.resume(top)
        case "mute":
            silence.mute_id(_to_mute(sessions.load(session_id), way, folder), top)
        case "unmute":
            silence.unmute(way or _only_muted(folder), top)
        case "undo":
            _undo(session_id)
        case "why":
            _why(sessions.load(session_id), way, turn)
        case _:
            verdict = cast("Literal['wrong', 'right', 'missed']", verb)
            _judge(sessions.load(session_id), verdict, way, turn)


def _lately(session: Session, folder: str) -> None:
    story = tell(session)
    giving = [turn for turn in story if any(line.verb in SHOWINGS for line in turn.lines)]
    for turn in giving[-_TURNS_LISTED:]:
        say(f"Turn {turn.number}, {turn.label}: {one_line(turn.text or turn.note, 70)}")
        for line in (line for line in turn.lines if line.verb in SHOWINGS):
            say(f"  {line.verb} {line.way}, {some(line.tokens or 0, 'token')}: {line.why}")
    say(f"This session: {Totals.of(story)}." if giving else "Nothing has fired in this session.")
    now = switches.load().in_force(folder)
    if now.paused:
        say("All ways are paused. /ways resume ends that.")
    if now.muted:
        say(f"Muted: {', '.join(sorted(now.muted))}.")
    say("/ways why explains, /ways wrong corrects, and /ways help lists the rest.")


def _work(session: Session) -> list[list[Turn]]:
    """The exchanges, latest first, less complaints. What precedes the first prompt comes last."""
    if not (exchanges := [each for each in session.exchanges() if each]):
        return []
    opening = session.turns[: exchanges[-1][0].number - 1]
    return [each for each in (*exchanges, opening) if each and not is_remark(each)]


def _fires(turns: list[Turn]) -> dict[str, Turn]:
    """Each way with its first turn."""
    return {
        event["way"]: turn
        for turn in reversed(turns)
        for event in filter(is_showing, without_undelivered(turn.events))
    }


def _last_fires(session: Session) -> dict[str, Turn]:
    return next(filter(None, map(_fires, _work(session))), {})


def _last_fired(session: Session) -> str:
    return _only(sorted(_last_fires(session)), "nothing has fired in this session")


def _to_mute(session: Session, way: str | None, folder: str) -> str:
    """An unknown id is refused, or "/ways mute it" would mute a way named "it"."""
    if not way:
        return _last_fired(session)
    known = sorted({*silence.known_ids(folder), *_fires(session.turns)})
    if (way := full_id(way, known)) not in known:
        raise UserError(silence.no_such(way, known))
    return way


def _only_muted(folder: str) -> str:
    return _only(sorted(switches.load().in_force(folder).muted), "no way is muted here")


def _only(ways: list[str], if_none: str) -> str:
    if len(ways) == 1:
        return ways[0]
    raise UserError(f"say which of these is meant: {', '.join(ways)}" if ways else if_none)


def _judge(
    session: Session,
    verdict: Literal["wrong", "right", "missed"],
    way: str | None,
    turn: int | None,
) -> None:
    """Unlike the command line, it looks back past the prompts on which nothing fired."""
    work = _work(session)
    if turn is None and verdict == "missed":
        prompts = (each[0].number for each in work if each[0].is_typed_prompt)
        if (turn := next(prompts, None)) is None:
            raise UserError("this session has had no prompt yet")
    elif turn is None:
        way = full_id(way, _fires(session.turns)) if way else _last_fired(session)
        turn = next((found[way].number for found in map(_fires, work) if way in found), None)
    feedback.feedback(verdict, way, session.id, turn)


def _why(session: Session, way: str | None, turn: int | None) -> None:
    """A fire is explained from the record alone. Only a silence needs the ways and the model."""
    if not session.turns:
        raise UserError("nothing is recorded of this session yet")
    if turn is not None:
        fires = _fires([session.turn(turn)])
    else:
        fires = _fires(next(iter(_work(session)), [])) if way else _last_fires(session)
    if way and (name := full_id(way, fires)) in fires:
        _explain(session, {name: fires[name]})
    elif way:
        why.why(way, turn, session.id)
    elif fires:
        _explain(session, fires)
    else:
        where = "in this session" if turn is None else f"on turn {turn}"
        say(f"Nothing has fired {where}. /ways why WAY says why that one did not.")


def _explain(session: Session, fires: dict[str, Turn]) -> None:
    from waysd.history.why.recorded import from_record

    story = tell(session)
    for way, turn in fires.items():
        told = story[turn.number - 1]
        at = f"{told.label}: {told.text or told.note}"
        findings = [
            replace(each, turn=turn.number, moment=at, remedy=each.remedy.replace("{way}", way))
            for each in from_record(way, turn, told)
        ]
        why.show({"way": way, "fired": True, "session": "", "file": "", "findings": findings})


def _undo(session_id: str) -> None:
    """It goes by the log, as not all feedback leaves a label."""
    from waysd.record.event_log import EventLog
    from waysd.record.labels import Labeller, Labels
    from waysd.record.store import Store

    standing: dict[tuple[str, str], log.Event] = {}
    for event in log.read_events("way_feedback"):
        if (event["event"], event["session"]) == ("way_feedback", session_id):
            standing.pop(about := (event.get("frame", ""), event.get("way", "")), None)
            if event.get("verdict") != UNDONE:
                standing[about] = event
    if not standing:
        raise UserError("this session has no feedback to undo")
    (frame, way), last = standing.popitem()
    with closing(Store(Path(paths.store()), patience=3)) as store:
        labels, said = Labels(store), (session_id, frame, way)
        own = [it for it in labels.read(Labeller.USER) if (it.session, it.frame, it.way) == said]
        if own:
            labels.forget([label.id for label in own])
    event_log = EventLog(Path(paths.event_log()))
    event_log.append([last | {"ts": timestamp(), "verdict": UNDONE}], sys.maxsize)
    if event_log.fault:
        raise UserError(f"the reports still count it, as {event_log.fault.reason}")
    where = f' on "{one_line(own[-1].prompt, 80)}"' if own else ""
    say(f"Forgot what you said of {way}{where}.")


def _main(question: dict[str, Any]) -> None:
    try:
        _answer(question["session"], question["folder"], **question["command"])
    except (UserError, OSError, typer.BadParameter) as error:
        sys.exit(f"error: {error}")
    finally:
        gc.freeze()


if __name__ == "__main__":
    _main(json.load(sys.stdin))
