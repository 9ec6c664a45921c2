"""`/ways`, typed into the chat: which lines are commands, and having the command line answer them.

It answers in a process of its own, so the daemon's memory never holds a session's history.
"""

import difflib
import json
import os
import re
import subprocess
import time
from dataclasses import asdict, dataclass

from hookclient import process
from hookclient.hook import MAX_EXTENSION
from waysd.session.call import Call, NeedsTimeError

# What may follow each verb.
_TAKES = {
    **dict.fromkeys(("why", "wrong", "right", "missed"), frozenset({"way", "turn"})),
    **dict.fromkeys(("mute", "unmute"), frozenset({"way", "project"})),
    **dict.fromkeys(("pause", "resume"), frozenset({"project"})),
    **dict.fromkeys(("undo", "help"), frozenset[str]()),
}
_SYNONYMS = {"-h": "help", "--help": "help", "?": "help", "unpause": "resume"}
_TURN, _PROJECT = re.compile(r" --turn[ =](-?\d{1,9})(?= |$)"), re.compile(r" --project(?= |$)")
_SHELL_COMMAND = re.compile(r"`hookclient (?:feedback )?([^`\n]+)`")
# An answer that came late would send the line on to the model, which would act on it again.
_HANDOVER_SECONDS, _LONGEST_SECONDS = 1.0, 30.0
HELP = """\
/ways                what was given lately, and what it cost
/ways why [WAY]      why it fired, or did not
/ways wrong [WAY]    it should not fire on such a prompt
/ways right [WAY]    it should go on firing there
/ways missed WAY     it should have fired on your last prompt
/ways undo           forget the last of those three
/ways mute [WAY]     silence it, until /ways unmute WAY
/ways pause          silence every way, until /ways resume
WAY is an id or the end of one. Default: the one that fired last.
--turn N picks a turn. --project keeps a mute or a pause to this project."""
_OUT_OF_TIME = "Ways ran out of time, and may have acted already. Check with `hookclient`."
PASSED_ON = "That is no /ways command, so it went to Claude as a prompt. /ways help lists them."


@dataclass(frozen=True, slots=True)
class Command:
    verb: str = ""
    way: str | None = None
    turn: int | None = None
    project: bool = False


@dataclass(frozen=True, slots=True)
class Response:
    text: str
    is_refusal: bool = False  # so the user is shown their line again


def respond(call: Call, typed: str) -> Response | None:
    """To what follows `/ways`. None if that is prose. Raises NeedsTimeError."""
    if not (command := _parse(typed)):
        return _to_a_slip(typed)
    if command.verb == "help":
        return Response(HELP)
    if call.caller.can_wait:
        raise NeedsTimeError(MAX_EXTENSION)
    spare = min(call.caller.deadline - time.time() - _HANDOVER_SECONDS, _LONGEST_SECONDS)
    question = {"command": asdict(command), "session": call.event.session, "folder": call.start}
    claude_dir = call.workspace.place.claude_dir
    try:
        done = subprocess.run(
            process.module_command("waysd.cli.chat"),
            input=json.dumps(question),
            env=os.environ | ({"CLAUDE_CONFIG_DIR": claude_dir} if claude_dir else {}),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=max(spare, 0),
        )
    except subprocess.TimeoutExpired:
        return Response(_OUT_OF_TIME, True)
    except OSError as error:
        return Response(f"Ways could not run the command: {error}", True)
    text = (done.stderr + done.stdout).strip() or f"Ways gave no answer (exit {done.returncode})."
    if not call.workspace.settings.enabled:
        text += "\nWays is off here: the settings say `enabled: false`."
    return Response(_SHELL_COMMAND.sub(_as_typed, text), bool(done.returncode or done.stderr))


def _as_typed(remedy: re.Match[str]) -> str:
    """A command that an answer suggests, in its `/ways` form if it has one."""
    command = _parse(remedy[1])
    return f"`/ways {remedy[1]}`" if command and command.verb and not command.project else remedy[0]


def _parse(typed: str) -> Command | None:
    line = " ".join(typed.split())
    turn, project = _TURN.search(line), _PROJECT.search(line)
    if not (words := _PROJECT.sub("", _TURN.sub("", line)).split()):
        return Command()
    verb, ways = _SYNONYMS.get(words[0].lower(), words[0].lower()), words[1:]
    given = {name for name, it in (("way", ways), ("turn", turn), ("project", project)) if it}
    if verb not in _TAKES or len(ways) > 1 or given - _TAKES[verb] or "".join(ways)[:1] == "-":
        return None
    way = ways[0].rstrip(".,!?").strip("`'\"") if ways else None
    return Command(verb, way, int(turn[1]) if turn else None, bool(project))


def _to_a_slip(typed: str) -> Response | None:
    """A verb that is misspelt, or has the wrong options, is not worth a call to the model."""
    first, *rest = typed.lower().split()
    close = difflib.get_close_matches(first, _TAKES, n=1, cutoff=0.75)
    has_options = len(rest) <= 4 and any(word.startswith("--") for word in rest)
    lacks_verb = first in ("--project", "--turn") and len(rest) <= 3
    if not (lacks_verb or (close and (has_options or len(rest) <= (first not in _TAKES)))):
        return None
    hint = "" if first in _TAKES or lacks_verb else f" Did you mean /ways {close[0]}?"
    return Response(f"That is no /ways command, and nothing was done.{hint}\n{HELP}", True)
