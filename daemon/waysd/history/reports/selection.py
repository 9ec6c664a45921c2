"""The events that a report covers, as one stream that holds little in memory."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from waysd.base.wording import some
from waysd.history.replay import sessions
from waysd.record import lines, log, stored
from waysd.record.formats import TRIAL_PREFIX, timestamp
from waysd.record.lines import LogLine
from waysd.record.log import Skipped

_SHOWINGS = {"way_fired": "way", "way_redisclosed": "way", "check_fired": "check"}
# Neither is in the log: they are what becomes of a showing that the agent never saw.
DISCARDED, TAKEN_BACK = "discarded", "taken_back"


@dataclass
class Selection:
    project: str | None = None  # it covers those beneath it; None is every project
    days: int | None = None
    skipped: Skipped = field(default_factory=Skipped)

    def __str__(self) -> str:
        period = f"the last {some(self.days, 'day')}" if self.days else "all time"
        return f"{self.project or 'All projects'}, {period}"

    @cached_property
    def since(self) -> str:
        return timestamp(time.time() - self.days * 86_400) if self.days else ""

    def covers(self, project: str) -> bool:
        return self.project is None or sessions.covers(self.project, project)

    def has_sessions(self) -> bool:
        """The log may have nothing on one in which no way came close."""
        stored_ones = (
            ts >= self.since and self.covers(project) and not session.startswith(TRIAL_PREFIX)
            for ts, _, session, project in stored.last_frames()
        )
        # A copy, so that no damaged line is counted twice.
        return any(stored_ones) or any(replace(self, skipped=Skipped()).batches())

    def events(self) -> Iterator[LogLine]:
        return itertools.chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[LogLine]]:
        """Showings that never reached the agent come as DISCARDED or TAKEN_BACK.

        Trial prompts are left out.
        """
        covers, since, late = cache(self.covers), self.since, _too_late()
        session, project, is_wanted, own = None, None, False, None
        for batch in lines.batches(self.skipped):
            wanted = []
            for line in batch:
                # Lines come in runs, and comparing a string costs less than hashing it.
                if line.session != session or line.project != project:
                    session, project = line.session, line.project
                    is_wanted = not session.startswith(TRIAL_PREFIX) and covers(project)
                    own = late.get(session)
                if is_wanted and line.ts >= since:
                    wanted.append(line)
                    if line.discarded is not None:
                        line.event = DISCARDED
                    elif own and _showing(line) in own:
                        line.event = TAKEN_BACK
            yield wanted


def _showing(line: LogLine) -> tuple[str, str, str]:
    return line.frame, _SHOWINGS.get(line.event, ""), line.way or line.check


def _too_late() -> dict[str, set[tuple[str, str, str]]]:
    """Each session's showings that missed the deadline. The notice may come any distance later.

    One with no frame is from agent-ways, which logs the deadline in place of the fire.
    """
    late: dict[str, set[tuple[str, str, str]]] = {}
    for it in log.read_events("deadline"):
        if it["event"] == "way_suppressed" and it.get("reason") == "deadline" and it.get("frame"):
            showing = it["frame"], it.get("kind", "way"), it.get("way", "")
            late.setdefault(it["session"], set()).add(showing)
    return late
