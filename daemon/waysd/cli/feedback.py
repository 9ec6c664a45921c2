"""`feedback`."""

import os
from typing import Annotated, Any, Literal

import typer

from hookclient import paths
from waysd.base import daemon_client
from waysd.base.errors import MisuseError, UserError
from waysd.base.terminal import print_json, say
from waysd.base.wording import full_id, one_line
from waysd.cli.options import JsonOption, SessionOption, SessionProjectOption, way_ids
from waysd.history.replay import sessions
from waysd.history.replay.session import Session, is_showing
from waysd.record.stored import Turn

_PROSE = ("prompt", "task")
_ANSWER_SECONDS = 10
_EFFECTS = {"wrong": "no longer fires on", "right": "keeps firing on", "missed": "now fires on"}


def feedback(
    verdict: Annotated[
        Literal["wrong", "right", "missed"],
        typer.Argument(help="A fire was wrong, or right; or a way should have fired."),
    ],
    way: Annotated[
        str | None,
        typer.Argument(
            help="Its id, or the end of it. Default: the one that fired.", autocompletion=way_ids
        ),
    ] = None,
    session: SessionOption = None,
    turn: Annotated[
        int | None, typer.Option(help="As replay numbers them. Default: the last prompt of work.")
    ] = None,
    project: SessionProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Correct or confirm a decision. It holds at once for that prompt and its near twins."""
    if verdict == "missed" and not way:
        raise typer.BadParameter("say which way should have fired")
    found = sessions.find_own(session, os.path.abspath(project) if project else None)
    if not found.turns:
        raise UserError(f"session {found.id} has no turns")
    turns = _meant(found, verdict, way) if turn is None else [found.turn(turn)]
    try:
        chosen, name, trigger = (turns[0], way, "") if verdict == "missed" else _fire(turns, way)
    except UserError:
        from waysd.history.audit.report import broken_at

        # An audit shows breaches at which nothing was said.
        if turn is None or not (name := broken_at(found, turns[0], way)):
            raise
        chosen, trigger = turns[0], "audit"
    inputs = chosen.detail.get("inputs", {})
    text, is_offer = _taught_text(chosen, name or "")
    request: dict[str, object] = {
        "verdict": verdict,
        "way": name,
        "project": found.project,
        "claude_dir": inputs.get("claude_dir") or paths.claude_dir(),
        "ways_roots": inputs.get("ways_roots", "") if inputs else None,
        "session": found.id,
        "agent": chosen.agent,
        "frame": chosen.frame,
        "is_prose": chosen.kind in _PROSE or not chosen.kind,
        "prompt": text,
        "trigger": trigger,
    }
    answer = _send(request)
    if as_json:
        print_json(answer | {"session": found.id, "project": found.project, "turn": chosen.number})
    elif answer["labelled"]:
        about = "a go-ahead to " * is_offer + f'"{one_line(text, 80)}"'
        say((answer["way"], "bold"), f" {_EFFECTS[verdict]} {about} and its near twins.")
        say((f"Turn {chosen.number} of session {found.id}, in {found.project}.", "dim"))
    else:
        say(f"Logged {answer['way']} as {verdict} on turn {chosen.number}, for the reports.")
        say(("Nothing is learnt: ", "yellow"), f"{answer['note']}.")


def _taught_text(turn: Turn, way: str) -> tuple[str, bool]:
    """The prompt or, with True, the offer that it accepted: "yes" means no way in particular."""
    from waysd.matching.fused.cutting import reply_end

    decisions = {d["way"]: d for d in turn.detail.get("decisions", ()) if not d.get("check")}
    decision = decisions.get(full_id(way, decisions), {})
    is_own = decision and decision["outcome"] not in ("near_miss", "keyword_gated")
    if decision.get("from_reply") or (turn.detail.get("go_ahead") and not is_own):
        return reply_end(turn.detail.get("context", "")), True
    return turn.detail.get("text", ""), False


def _meant(session: Session, verdict: str, way: str | None) -> list[Turn]:
    name = way and full_id(way, {event["way"] for event in session.events if is_showing(event)})
    sought = None if verdict == "missed" else lambda event: name in (None, event["way"])
    if turns := session.meant(sought):
        return turns
    raise UserError(
        f"the prompts of session {session.id} are about guidance itself;"
        " `hookclient replay` numbers turns for --turn"
    )


def _fire(turns: list[Turn], way: str | None) -> tuple[Turn, str, str]:
    """The turn, the way's whole id and its trigger. A prompt goes before the calls after it."""
    shown: dict[str, tuple[Turn, str]] = {}
    matched: dict[str, tuple[Turn, str]] = {}
    for turn in reversed(turns):
        shown |= {e["way"]: (turn, e.get("trigger", "")) for e in turn.events if is_showing(e)}
        matched |= {d["way"]: (turn, d["trigger"]) for d in turn.detail.get("decisions", ())}
    known = matched | shown  # one that was held back can be judged too, by name
    names = [full_id(way, known)] if way else sorted(shown)
    where = f"turn {turns[0].number}" + (" or since" if len(turns) > 1 else "")
    if len(names) > 1:
        raise typer.BadParameter(f"say which of these is meant: {', '.join(names)}")
    if not names or names[0] not in known:
        did = f"{way} did not fire" if way else "nothing fired"
        others = f" ({', '.join(sorted(shown))} did)" if shown else ""
        raise UserError(f"{did} on {where}{others}; `hookclient replay` numbers turns for --turn")
    return known[names[0]][0], names[0], known[names[0]][1]


def _send(request: dict[str, object]) -> Any:
    """To the daemon, or else it is done here."""
    reply = daemon_client.ask("/internal/feedback", request, _ANSWER_SECONDS)
    if reply is None:
        from waysd.learning.feedback import Feedback, take_without_daemon

        return take_without_daemon(Feedback.model_validate(request))
    if "answer" not in reply:
        raise MisuseError(reply["misuse"]) if "misuse" in reply else UserError(reply["error"])
    return reply["answer"]
