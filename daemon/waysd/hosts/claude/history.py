"""A whole transcript, of any release of Claude Code, as the hook calls that it would have made."""

import glob
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from waysd.base.redaction import clean
from waysd.hosts.claude import payload, subagents
from waysd.hosts.claude.entries import HOOKED_TOOLS
from waysd.hosts.claude.transcript import blocks_in, usage_in
from waysd.hosts.host import Usage
from waysd.hosts.jsonl import Row, rows
from waysd.hosts.past import History, PastCall
from waysd.matching.text import both_ends
from waysd.record.formats import MAIN_AGENT
from waysd.record.log import Skipped, seconds

_HOOKED_TOOLS = re.compile(HOOKED_TOOLS)
_COMMAND = re.compile(r"<command-name>\s*/?(.*?)\s*</command-name>", re.DOTALL)
_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)
_BUILT_IN_COMMANDS = frozenset(
    """add-dir agents clear compact config context cost doctor effort exit export help hooks ide
    login logout mcp memory model permissions plugin resume rewind status usage""".split()  # noqa: SIM905
)
_INTERRUPTED = "[Request interrupted"
# Written as the user's, and seen by no hook.
_NOT_TYPED = (
    *("<bash-", "<local-command", "<system-reminder", "<ide_", "<user-prompt-submit-hook"),
    *(_INTERRUPTED, "Caveat: The messages below", "This session is being continued"),
)


def read_history(transcript: Path, *, with_context: bool = True) -> History:
    history, briefs = History(), dict[str, str]()
    _read_file(transcript, history, briefs, with_context)
    if not history.calls:
        return history
    for own in subagent_files(transcript, history.session):
        agent = own.stem.removeprefix("agent-")
        if call_id := subagents.dispatching_call(str(own)):
            history.dispatched_by[agent] = call_id
        _read_file(own, history, briefs, with_context, agent)
    history.calls.sort(key=lambda call: call.time)
    _link_by_brief(history, briefs)
    return history


def subagent_files(transcript: Path, session: str) -> Iterator[Path]:
    yield from sorted(transcript.with_suffix("").glob("subagents/**/agent-*.jsonl"))
    # For some releases they lay beside the transcript, mixed with those of other sessions.
    for name in sorted(glob.glob("agent-*.jsonl", root_dir=transcript.parent)):
        beside = transcript.with_name(name)
        if beside != transcript and next(rows(beside, Skipped()), {}).get("sessionId") == session:
            yield beside


def _read_file(
    path: Path, history: History, briefs: dict[str, str], with_context: bool, agent: str = ""
) -> None:
    readers: dict[str, _AgentReader] = {}
    owners: dict[str, str] = {}  # row id to agent: once, subagents shared their parent's file
    time = 0.0
    for row in rows(path, history.skipped):
        if not isinstance(row.get("type"), str):
            history.skipped.unknown_events += 1
            continue
        uuid = _text(row, "uuid")
        if uuid in owners:  # a resumed session repeats rows
            continue
        owner = agent or MAIN_AGENT
        if row.get("isSidechain") and not agent:
            owner = _text(row, "agentId") or owners.get(_text(row, "parentUuid")) or uuid or "side"
        if uuid:
            owners[uuid] = owner
        time = max(time, seconds(_text(row, "timestamp")))
        if not agent:
            history.session = _text(row, "sessionId") or history.session or path.stem
            history.project = history.project or _text(row, "cwd")
        if owner not in readers:
            readers[owner] = _AgentReader(owner, briefs, with_context)
        history.calls += readers[owner].calls(row, time, history.project)
    if main := readers.get(MAIN_AGENT):
        history.calls += main.last_stop()


class _AgentReader:
    def __init__(self, agent: str, briefs: dict[str, str], with_context: bool) -> None:
        self._agent, self._briefs = agent, briefs
        self._with_context = with_context
        self._ending: tuple[Row, float] | None = None  # the reply with which the turn may end
        self._usage: Usage | None = None
        self._has_started = agent != MAIN_AGENT
        self._just_compacted = False
        self._said: list[str] = []
        self._running: dict[str, Row] = {}

    def calls(self, row: Row, time: float, project: str) -> Iterator[PastCall]:
        said, ending = list(self._said) if self._with_context else [], self._ending
        branch = _text(row, "gitBranch") or None
        for fields in self._payloads(row):
            name = fields["hook_event_name"]
            starts = [] if self._has_started else [_start("startup")]
            self._has_started = True
            for each in (*starts, fields):
                common = {"session_id": "-", "cwd": _text(row, "cwd") or project}
                event = replace(payload.from_object(common | each), agent=self._agent)
                context = clean(" ".join(said)) if name == "PreToolUse" else ""
                if name == "UserPromptSubmit" and said:
                    context = both_ends(clean(said[-1]))
                when = ending[1] if ending and name == "Stop" else time
                yield PastCall(when, event, self._usage, context, branch)
        self._usage = usage_in(row) or self._usage
        if row["type"] == "assistant" and (blocks := blocks_in(row)):
            is_final = blocks[-1].get("type") == "text" and not row.get("isApiErrorMessage")
            self._ending = (row, time) if is_final else None

    def last_stop(self) -> Iterator[PastCall]:
        if self._ending and self._said:
            row, time = self._ending
            fields = {"session_id": "-", "cwd": _text(row, "cwd")} | self._stop()
            yield PastCall(time, payload.from_object(fields), self._usage)

    def _stop(self) -> Row:
        return {"hook_event_name": "Stop", "last_assistant_message": self._said[-1]}

    def _payloads(self, row: Row) -> Iterator[Row]:
        kind, attachment = row["type"], row.get("attachment")
        if row.get("subtype") == "compact_boundary" or row.get("isCompactSummary"):
            if not self._just_compacted:  # newer releases write both
                yield _start("compact")
            self._just_compacted = True
        elif kind == "assistant":
            self._just_compacted = False
            self._usage = usage_in(row) or self._usage
            yield from self._replied(blocks_in(row))
        elif kind == "user" and not row.get("isMeta"):
            if any(_text(b, "text").startswith(_INTERRUPTED) for b in blocks_in(row)):
                self._ending = None
            yield from self._heard(blocks_in(row))
        elif isinstance(attachment, dict) and attachment.get("type") == "queued_command":
            yield from self._heard(blocks_in({"message": {"content": attachment.get("prompt")}}))

    def _replied(self, blocks: list[Row]) -> Iterator[Row]:
        for block in blocks:
            if block.get("type") == "text":
                self._said.append(_text(block, "text"))
            elif block.get("type") == "tool_use" and _HOOKED_TOOLS.fullmatch(_text(block, "name")):
                call = {"tool_name": block["name"], "tool_input": block.get("input")}
                self._running[_text(block, "id")] = call | {"tool_use_id": _text(block, "id")}
                yield {"hook_event_name": "PreToolUse", **self._running[_text(block, "id")]}

    def _heard(self, blocks: list[Row]) -> Iterator[Row]:
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for result in results:
            call = self._running.pop(_text(result, "tool_use_id"), None)
            if call and call["tool_name"] != "Read":
                name = "PostToolUseFailure" if result.get("is_error") else "PostToolUse"
                told = dict.fromkeys(("error", "tool_response"), result.get("content"))
                yield {"hook_event_name": name, **call, **told}
        if results or not (prompt := _typed(blocks)):
            return
        if self._agent != MAIN_AGENT:
            self._briefs.setdefault(self._agent, prompt)
            return
        if self._said and self._ending:
            yield self._stop()
        self._said, self._ending = [], None
        yield {"hook_event_name": "UserPromptSubmit", "prompt": prompt}


def _start(source: str) -> Row:
    return {"hook_event_name": "SessionStart", "source": source}


def _typed(blocks: list[Row]) -> str:
    texts = (_text(block, "text") for block in blocks if block.get("type") == "text")
    text = "\n".join(text for text in texts if not text.lstrip().startswith(_NOT_TYPED))
    if text.lstrip().startswith("<command-") and (command := _COMMAND.search(text[:2000])):
        arguments = _ARGUMENTS.search(text)
        typed = f"/{command[1]} {arguments[1] if arguments else ''}".strip()
        return "" if command[1] in _BUILT_IN_COMMANDS else typed
    return text


def _link_by_brief(history: History, briefs: dict[str, str]) -> None:
    """Older releases do not say which call started a subagent."""
    dispatches = [call.event.dispatch for call in history.calls if call.event.dispatch]
    for agent, brief in briefs.items():
        taken = set(history.dispatched_by.values())
        for dispatch in dispatches if agent not in history.dispatched_by else ():
            if dispatch.call_id not in taken and brief.startswith(dispatch.arguments["prompt"]):
                history.dispatched_by[agent] = dispatch.call_id
                break


def _text(source: Row, key: str) -> str:
    value = source.get(key)
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else ""
