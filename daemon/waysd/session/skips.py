"""Tells `hookclient/skip.sh` which ends of calls no way could use, so that they start no hook.

Each folder in which sessions begin has two notes. The listing is shell code that succeeds while
this daemon lives and the files that decide the ways are as they were. The leave, given or withheld
before each call, lets the hook after one call be skipped.
"""

import contextlib
import os
import shlex
import shutil
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from hookclient import paths
from waysd.base import data
from waysd.base.reading import FileWatch
from waysd.base.redaction import encodable
from waysd.engine.frame import Lane
from waysd.engine.rules.values import Change, Run, ToolCall
from waysd.engine.way import Way
from waysd.hosts.host import HookEvent, Host, Moment
from waysd.matching.acts import act_of
from waysd.session.call import Caller
from waysd.workspace.library import Library
from waysd.workspace.workspace import Workspace

_LISTING, _LEAVE = ".listing-1", ".after"
# Past this, the shell would take about as long as the hook.
_MAX_LISTED = 2_000
# File times are coarse, so an edit just after the listing could seem to come before it.
_BACKDATED_NS = 50_000_000
_IDLE_SECONDS = 30 * 60
_AFTER_THE_REPLY_SECONDS = 0.05  # or listing would compete with it for the interpreter


@dataclass
class _Notes:
    folder: Path
    used: float = 0.0
    # The calls under way whose end is of use, each with its session and agent, and its start.
    awaited: dict[str, tuple[tuple[str, str], float]] = field(default_factory=dict)
    recorded: set[str] = field(default_factory=set)  # transcripts that are known to hold results
    last_call: str = ""
    watches: list[FileWatch] = field(default_factory=list)  # behind the listing
    is_due: bool = False  # a new listing is


class Skips:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._top = Path(paths.run_dir(), "skips")
        self._notes: dict[str, _Notes] = {}
        self._lock = threading.Lock()
        self._lister = ThreadPoolExecutor(1)
        self.clear()

    def hear(self, host: Host, event: HookEvent, caller: Caller, workspace: Workspace) -> None:
        """Call it before the reply goes, as the tool may be over a moment later."""
        start, lane = caller.project, event.frame.lane if event.frame else None
        if not os.path.isabs(start) or os.path.normpath(start) != start.rstrip("/"):
            return
        with self._lock:
            notes = self._notes.setdefault(start, _Notes(Path(f"{self._top}{start}")))
            notes.used = time.monotonic()
        agent, was_awaited = (event.session, event.agent), event.call_id in notes.awaited
        if event.moment is Moment.CALL and lane is not Lane.READ:
            is_awaited = _may_use_its_end(host, event, workspace, notes)
            notes.last_call = event.call_id
            with self._lock:
                if is_awaited:
                    notes.awaited[event.call_id] = agent, notes.used
                _set_leave(notes, is_given=not notes.awaited)
            if notes.watches:
                return
        with self._lock:
            if lane is Lane.POST_TOOL:
                notes.awaited.pop(event.call_id, None)
            elif event.moment is Moment.STOP:  # a call that was denied has no end
                notes.awaited = {
                    call: (by, since)
                    for call, (by, since) in notes.awaited.items()
                    if by != agent and notes.used - since < _IDLE_SECONDS
                }
                _set_leave(notes, is_given=False)
            # An end that came unasked may have found the listing out of date.
            is_unasked = lane is Lane.POST_TOOL and not was_awaited
            wants_listing = is_unasked or event.moment is Moment.STOP or not notes.watches
            if wants_listing and not notes.is_due:
                notes.is_due = True
                self._lister.submit(self._list, notes, start, caller.claude_dir)

    def tidy(self) -> None:
        """The shell sees only times, so it misses a file that was overwritten with an older one."""
        with self._lock:
            known = list(self._notes.values())
        if known and all(time.monotonic() - notes.used > _IDLE_SECONDS for notes in known):
            self.clear()
        for notes in known:
            is_idle = time.monotonic() - notes.used > _IDLE_SECONDS
            if is_idle or any(watch.changed() for watch in notes.watches):
                notes.watches = []
                with contextlib.suppress(OSError):
                    (notes.folder / _LISTING).unlink()

    def clear(self) -> None:
        with self._lock:
            self._notes.clear()
            shutil.rmtree(self._top, ignore_errors=True)

    def close(self) -> None:
        self._lister.shutdown(cancel_futures=True)
        self.clear()

    def _list(self, notes: _Notes, start: str, claude_dir: str) -> None:
        time.sleep(_AFTER_THE_REPLY_SECONDS)
        notes.is_due, as_of = False, time.time_ns() - _BACKDATED_NS
        claude_dir = claude_dir or paths.claude_dir()
        workspace, notes.watches = self._library.watched(start, claude_dir)
        listing = _listing(workspace, notes.watches, claude_dir)
        with self._lock, contextlib.suppress(OSError):
            if self._notes.get(start) is notes:
                # Not `files.write_atomically`: it must never be seen with a later time.
                self._top.mkdir(exist_ok=True)
                notes.folder.mkdir(parents=True, exist_ok=True)
                (draft := notes.folder / f"{_LISTING}.new").write_bytes(os.fsencode(listing))
                os.utime(draft, ns=(as_of, as_of))
                draft.replace(notes.folder / _LISTING)


def _set_leave(notes: _Notes, *, is_given: bool) -> None:
    """The leave is the file's size. Changing only that is quick, and works on a full disk."""
    with contextlib.suppress(OSError):
        file = os.open(f"{notes.folder}/{_LEAVE}", os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.ftruncate(file, is_given)
        finally:
            os.close(file)


def _listing(workspace: Workspace, watches: Iterable[FileWatch], claude_dir: str) -> str:
    present = {path: is_there for watch in watches for path, is_there in watch.presence().items()}
    # A root that is replaced whole, or whose link is, shows only in the folder above.
    above = (os.path.dirname(scan.root.path) for scan in workspace.scans)
    present |= {folder: os.path.exists(folder) for folder in above}
    # Those change only with the installation, and then this daemon exits.
    listed = [path for path in present if not path.startswith(f"{data.BUNDLED_WAYS}/")]
    if len(listed) > _MAX_LISTED:
        return "false\n"
    return (
        f"kill -0 {os.getpid()} &&\n"
        f'[ "${{CLAUDE_CONFIG_DIR:-$HOME/.claude}}" = {shlex.quote(claude_dir)} ] &&\n'
        f"older {shlex.join(path for path in listed if present[path])} &&\n"
        f"absent {shlex.join(path for path in listed if not present[path])}\n"
    )


def _may_use_its_end(host: Host, event: HookEvent, workspace: Workspace, notes: _Notes) -> bool:
    tool = event.frame.tool.encode() if event.frame else b""
    ways = [way for way in workspace.corpus.ways.values() if way.tool_name or way.rule]
    if workspace.corpus.postchecks or any(_follows(way, tool) for way in ways):
        return True
    if not (call := next(iter(event.calls), None)):
        return False
    roots = tuple(f"{scan.root.path}/" for scan in workspace.scans)
    if any(_may_be_a_way(text, roots) for text in (*call.paths, call.command, f"{call.cwd}/")):
        return True
    if not (rules := [way for way in ways if way.rule]):
        return False
    if is_recorded := event.transcript in notes.recorded or _holds_results(host, event, notes):
        notes.recorded.add(event.transcript)
    return _concerns(rules, call, workspace.place.project, is_recorded=is_recorded)


def _holds_results(host: Host, event: HookEvent, notes: _Notes) -> bool:
    """It has the last call's. One with no conversation says yes of any call, even of none."""
    follows = partial(host.follows_result, event.transcript, event.call_id)
    return bool(notes.last_call and follows(notes.last_call)) and follows("") is None


def _follows(way: Way, tool: bytes) -> bool:
    return bool(way.tool_name and way.tool_events != {"PreToolUse"} and way.tool_name.search(tool))


def _may_be_a_way(text: str, roots: tuple[str, ...]) -> bool:
    """An edit of one is linted afterwards."""
    return "ways/" in text or text.startswith(roots)


def _concerns(rules: list[Way], call: ToolCall, project: str, *, is_recorded: bool) -> bool:
    """The transcript lags, so the end of a command that a rule asks about is always heard."""
    if not call.command:
        return not is_recorded
    act, line = act_of(call, project), encodable(call.command).encode()
    runs = [step for step in act.steps if isinstance(step, Run)]
    for way in rules:
        rule = way.rule
        if rule and rule.output and not way.commands:
            return True
        asked = rule and (way.commands if rule.output else rule.run)
        if asked and (asked.search(line) or any(run.matches(asked) for run in runs)):
            return True
    may_change = any(isinstance(s, Change) or s.words[:1] == ("git",) for s in act.steps)
    return not act.is_whole or (may_change and not is_recorded)
