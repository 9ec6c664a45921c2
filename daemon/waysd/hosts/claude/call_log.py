"""The calls and results that a session's transcripts have gained, its subagents' included."""

import contextlib
import glob
import re
from collections.abc import Iterator

from waysd.engine.rules.values import Result
from waysd.hosts.claude.transcript import blocks_in
from waysd.hosts.host import Logged, PayloadError
from waysd.hosts.jsonl import Row, json_object, new_lines
from waysd.hosts.tool_calls import result_of, tool_call
from waysd.record.log import seconds

_CUES = (b'"tool_use"', b'"tool_result"', b"<bash-input>")
_TYPED_COMMAND = re.compile(r"\s*<bash-input>(.*)</bash-input>", re.DOTALL)


def logged_since(transcript: str, offsets: dict[str, int]) -> Iterator[Logged]:
    """`transcript` is any agent's. `offsets` moves on, so that the caller may stop at any point."""
    folder = transcript.rpartition("/subagents/")[0] or transcript.removesuffix(".jsonl")
    main = f"{folder}.jsonl" if "/subagents/" in transcript else transcript
    own = glob.glob(f"{glob.escape(folder)}/subagents/**/agent-*.jsonl", recursive=True)
    agents = {path: path.rpartition("/agent-")[2].removesuffix(".jsonl") for path in own}
    for path, agent in {main: "", **agents}.items():
        with contextlib.suppress(OSError):
            for line in new_lines(path, offsets):
                if any(cue in line for cue in _CUES):
                    with contextlib.suppress(PayloadError):
                        yield from _logged(json_object(line), agent)


def result_in(block: Row) -> Result:
    """Of a `tool_result` block."""
    return result_of(block.get("content"), is_error=bool(block.get("is_error")))


def _logged(row: Row, agent: str) -> Iterator[Logged]:
    time, cwd = seconds(str(row.get("timestamp", ""))), str(row.get("cwd", ""))
    if row.get("isSidechain") and not agent:
        agent = str(row.get("agentId") or "side")
    for block in blocks_in(row):
        kind, arguments = block.get("type"), block.get("input")
        if kind == "tool_result":
            yield Logged(str(block.get("tool_use_id")), agent, time, result=result_in(block))
        elif kind == "tool_use" and isinstance(arguments, dict):
            if call := tool_call(str(block.get("id")), str(block.get("name")), arguments, cwd):
                yield Logged(call.id, agent, time, call)
        elif row.get("type") == "user" and (typed := _TYPED_COMMAND.match(str(block.get("text")))):
            # The user's own, which no hook sees.
            call_id = str(row.get("uuid") or time)
            call = tool_call(call_id, "Bash", {"command": typed[1]}, cwd)
            yield Logged(call_id, agent, time, call, Result(None))
