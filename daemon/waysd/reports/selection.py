"""The events that a report covers, as one stream that holds little in memory."""

import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from hookclient.replay import log
from hookclient.replay.log import Event, Skipped
from hookclient.wording import some

# A fire is taken back within moments of being logged, so this many events of delay suffice.
_HINDSIGHT = 2000
_SHOWINGS = {"way_fired": "way", "way_redisclosed": "way", "check_fired": "check"}
# Neither is in the log: they are what becomes of a showing that Claude never saw.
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
        start = max(time.time() - self.days * 86_400, 0) if self.days else None
        return "" if start is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(start))

    def covers(self, project: str) -> bool:
        if self.project is None:
            return True
        real = Path(os.path.realpath(project.replace("\0", "")))
        return bool(project) and real.is_relative_to(os.path.realpath(self.project))

    def events(self) -> Iterator[Event]:
        """Showings that never reached Claude come as DISCARDED or TAKEN_BACK."""
        covers, since = cache(self.covers), self.since
        waiting: deque[Event] = deque()
        for event in log.read_events(skipped=self.skipped):
            if event["ts"] < since or not covers(event.get("project", "")):
                continue
            if "discarded" in event:
                event["event"] = DISCARDED
            elif event["event"] == "way_suppressed" and event.get("reason") == "deadline":
                _take_back(event, waiting)
            waiting.append(event)
            if len(waiting) > _HINDSIGHT:
                yield waiting.popleft()
        yield from waiting


def _take_back(notice: Event, waiting: deque[Event]) -> None:
    """With no frame it is from agent-ways, which logs the deadline in place of the fire."""
    if not (frame := notice.get("frame")):
        return
    kind = notice.get("kind", "way")
    for event in reversed(waiting):
        is_showing = event.get("frame") == frame and _SHOWINGS.get(event["event"]) == kind
        if is_showing and event.get(kind) == notice.get("way"):
            event["event"] = TAKEN_BACK
            return
