"""How a frame is completed for matching, and what is recorded of it, whoever decides it."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from waysd.base.project import Project, normalised, resolve
from waysd.base.redaction import clean
from waysd.engine.decide import Decided
from waysd.engine.frame import Frame
from waysd.engine.scores import Scores
from waysd.engine.state import AgentState
from waysd.matching.shell.changed_files import changed_files
from waysd.matching.shell.heredocs import with_command
from waysd.matching.shell.powershell import as_posix
from waysd.matching.shell.programs import read
from waysd.matching.text import both_ends
from waysd.record.frames import frame_detail, verdict_detail


def project_of(start: str, cwd: str = "", frame: Frame | None = None) -> Project:
    """For a session that began in `start`. The files that a frame changes have a say."""
    if frame is None or frame.lane.is_prose:
        return resolve(start, cwd)
    cwd = cwd or frame.cwd or start
    named = [normalised(path, start) for path in (frame.path, *frame.other_paths) if path]
    if len(named) == 1:
        return resolve(start, cwd, edited=named[0])
    if command := frame.typed or frame.command:
        command = as_posix(command) if frame.tool == "PowerShell" else command
        named += changed_files(read(command).commands, cwd, start)
    return resolve(start, cwd, written=named)


def assemble(
    frame: Frame, project: str, reply: str = "", prose: Callable[[], str] = lambda: ""
) -> Frame:
    """A host's frame, with what Claude said before. `prose` is read only if the lane takes it."""
    wanted = frame.lane.rules.context
    context = reply if wanted == "reply" else prose() if wanted == "prose" else ""
    return replace(frame, project=project, context=context)


def as_if_sent(frame: Frame, project: str) -> Frame:
    """A frame that a command or a request made up, as the hook would have had it."""
    cwd, said = frame.cwd or project, clean(frame.context)
    path = frame.path and os.path.normpath(os.path.join(cwd, frame.path))
    sent = with_command(replace(frame, text=clean(frame.text), cwd=cwd, path=path), frame.command)
    return assemble(sent, frame.project or project, both_ends(said), lambda: said)


def recorded_detail(
    frame: Frame,
    scores: Scores,
    before: AgentState,
    window: int,
    decided: Decided,
    *,
    with_text: bool = True,
    paused: bool = False,
    has_events: bool = False,
) -> dict[str, Any]:
    detail: dict[str, Any] = {"position": before.position, "window": window}
    if frame.lane.rules.quiet and not (decided.decisions or has_events):
        detail["quiet"] = True
    if paused:
        return detail | {"paused": True}
    detail |= frame_detail(frame, with_text=with_text)
    return detail | verdict_detail(scores, before, decided)
