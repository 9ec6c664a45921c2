"""What the user is told beside the guidance: each thing once in a session."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from hookclient import __version__
from waysd.base.errors import Problem
from waysd.base.wording import one_line, some
from waysd.engine.decision import Decision
from waysd.engine.rendering import estimated_tokens
from waysd.engine.way import printable
from waysd.hosts.host import Moment
from waysd.record.formats import MAIN_AGENT
from waysd.session.call import Call
from waysd.workspace.recent import Recent

_MOST_REMEMBERED = 50_000
_MOST_NAMED = 5
_MOST_HELD, _SESSIONS_HELD_FOR = 20, 64
_NOTICE_CHARACTERS = 400

_Subject = TypeVar("_Subject", bound=Hashable)


class Notices:
    def __init__(self) -> None:
        self._told: set[Hashable] = set()
        # A reply to a subagent is never shown, so its lines wait for one to the main agent.
        self._held: Recent[str, list[tuple[object, str]]] = Recent(_SESSIONS_HELD_FOR)

    def tell(self, call: Call, shown: Sequence[Decision] = ()) -> tuple[list[Hashable], str]:
        """What this session has not yet been told: the keys to take it back by, and the words."""
        event, workspace = call.event, call.workspace
        for fault in workspace.faults if call.is_heard_prompt else ():
            words = f"Ways cannot be matched by meaning: {fault.reason}; {fault.remedy}."
            call.notices[fault] = words
        if call.is_heard_prompt and workspace.settings.is_behind(__version__):
            call.notices["requires"] = (
                f"This project needs Ways {workspace.settings.requires} or later, "
                f"and you have {__version__}. Upgrade it."
            )
        if len(self._told) > _MOST_REMEMBERED:
            self._told.clear()
            self._held.forget(unused_since=float("inf"))
        keys: list[Hashable] = []

        def untold(subjects: Iterable[_Subject]) -> list[_Subject]:
            found = [each for each in subjects if (event.session, each) not in self._told]
            keys.extend((event.session, each) for each in found)
            return found

        lines = [call.notices[key] for key in untold(call.notices)]
        fires = [_fire(call, d) for d in shown if d.interrupts or workspace.settings.notify]
        if event.agent == MAIN_AGENT:
            lines += [line for _, line in untold(self._held_for(event.session))] + fires
        elif fires:
            new = [(object(), line) for line in fires]
            self._held.refresh(event.session, lambda held: [*(held or ()), *new][-_MOST_HELD:])
        # A reply to a subagent, or at the end of a turn, may never be shown.
        if event.frame and event.agent == MAIN_AGENT:
            if doubts := untold(workspace.doubts):
                kept = "" if workspace.settings.may_prune else " and prunes nothing"
                lines.append(_listed(f"Ways stores no text{kept} until this is mended", doubts))
            if not call.silence.paused and (losses := untold(workspace.losses)):
                lines.append(_listed("Ways has left something out", losses))
        self._told.update(keys)
        return keys, "\n".join(lines)

    def take_back(self, keys: Iterable[Hashable]) -> None:
        self._told.difference_update(keys)

    def _held_for(self, session: str) -> list[tuple[object, str]]:
        if session not in self._held.known_keys():
            return []
        return self._held.refresh(session, lambda held: held or [])


def _fire(call: Call, shown: Decision) -> str:
    way, is_subagents = printable(shown.way.id), call.event.agent != MAIN_AGENT
    if shown.interrupts and call.event.moment is Moment.STOP:
        return f"Ways: {way} kept the turn going."
    if shown.interrupts:
        whose = "a subagent's" if is_subagents else "this"
        return f"Ways: {way} stopped {whose} call."
    what = f"the check of {way}" if shown.check else way
    where = " in a subagent" if is_subagents else ""
    cost = some(estimated_tokens(shown.text), "token")
    return f"Ways: {what} fired{where} ({shown.trigger}, {cost})."


def _listed(heading: str, problems: Sequence[Problem]) -> str:
    lines = [
        one_line(f"{printable(each.file)}:{each.line}: {each.message}", _NOTICE_CHARACTERS)
        for each in problems[:_MOST_NAMED]
    ]
    if more := len(problems) - len(lines):
        lines.append(f"and {more} more, which `hookclient status` lists")
    return "\n  ".join([heading + ":", *lines])
