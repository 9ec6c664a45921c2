"""What `ways feedback` asks for, in the daemon or without one."""

import difflib
import logging
from contextlib import closing
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from hookclient import paths, process
from waysd.base.errors import UserError
from waysd.base.wording import full_id
from waysd.engine.way import Way
from waysd.record.event_log import EventLog
from waysd.record.events import Origin
from waysd.record.formats import timestamp
from waysd.record.labels import Label, Labeller, Labels, Need, NoTextError, root_key
from waysd.record.store import Store
from waysd.workspace.library import Library
from waysd.workspace.variant import IN_FORCE, Variant


class Feedback(BaseModel):
    verdict: Literal["right", "wrong", "missed"]
    way: str  # its id, or the end of it
    # The turn that it is about.
    project: str
    claude_dir: str
    ways_roots: str | None = None  # the daemon's WAYS_ROOTS then, if the turn is stored
    session: str
    agent: str
    frame: str
    is_prose: bool
    prompt: str  # or the offer that it accepted; empty if the text was not stored
    trigger: str  # empty if the way did not match


def take(given: Feedback, library: Library, labels: Labels, log: EventLog) -> dict[str, object]:
    """Log it and, where a label can change anything, keep one. `note` says why if not."""
    is_as_now = given.ways_roots in (None, paths.variable("WAYS_ROOTS"))
    variant = IN_FORCE if is_as_now else Variant(ways_roots=given.ways_roots)
    workspace = library.workspace(given.project, given.claude_dir, variant)
    ways, settings = workspace.corpus.ways, workspace.settings
    name = full_id(given.way, ways)
    way = ways.get(name)
    if way is None and given.verdict == "missed":
        close = difflib.get_close_matches(name, ways, n=1, cutoff=0.4)
        hint = f"; did you mean {close[0]}?" if close else ""
        raise UserError(f"no way of that session's project has the id {name}{hint}")

    note = _obstacle(given, way) if settings.store_text else str(NoTextError())
    if way and not note:
        need = Need.NO if given.verdict == "wrong" else Need.MUST
        said = given.prompt, way.id, root_key(way.root), need, Labeller.USER
        labels.add([Label(*said, None, given.project, given.session, given.frame)], settings)
    origin = Origin(timestamp(), given.frame, given.project, given.session, given.agent)
    fields = {"way": name, "domain": name.partition("/")[0], "verdict": given.verdict}
    event = origin.event("way_feedback", fields | {"trigger": given.trigger or None})
    log.append([event], settings.event_log_max_bytes)
    return {"way": name, "verdict": given.verdict, "labelled": not note, "note": note}


def _obstacle(given: Feedback, way: Way | None) -> str:
    if way is None:
        return "the way is gone"
    if not given.is_prose or given.trigger == "state":
        return f"only prompts are learnt from; this goes by the triggers in {way.path}"
    if not given.prompt:
        return "the prompt's text is not in the store, or a go-ahead's reply, and a label needs it"
    return ""


def take_without_daemon(given: Feedback) -> dict[str, object]:
    logging.getLogger("waysd").addHandler(logging.NullHandler())  # no model is needed here
    process.make_private_dir(paths.run_dir())
    with closing(Library()) as library, closing(Store(Path(paths.store()), patience=10)) as store:
        log = EventLog(Path(paths.event_log()))
        return take(given, library, Labels(store), log)
