"""What the user is told beside the guidance: each thing once in a session."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from hookclient import __version__
from waysd.base.errors import Problem
from waysd.base.wording import one_line
from waysd.engine.way import printable
from waysd.record.formats import MAIN_AGENT
from waysd.session.call import Call

_MOST_REMEMBERED = 50_000
_MOST_NAMED = 5
_NOTICE_CHARACTERS = 400

_Subject = TypeVar("_Subject", bound=Hashable)


class Notices:
    def __init__(self) -> None:
        self._told: set[Hashable] = set()

    def tell(self, call: Call) -> tuple[list[Hashable], str]:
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
        keys: list[Hashable] = []

        def untold(subjects: Iterable[_Subject]) -> list[_Subject]:
            found = [each for each in subjects if (event.session, each) not in self._told]
            keys.extend((event.session, each) for each in found)
            return found

        lines = [call.notices[key] for key in untold(call.notices)]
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


def _listed(heading: str, problems: Sequence[Problem]) -> str:
    lines = [
        one_line(f"{printable(each.file)}:{each.line}: {each.message}", _NOTICE_CHARACTERS)
        for each in problems[:_MOST_NAMED]
    ]
    if more := len(problems) - len(lines):
        lines.append(f"and {more} more, which `hookclient status` lists")
    return "\n  ".join([heading + ":", *lines])
