"""What a tool call runs or writes, and how it ended, whether a hook or a transcript says so."""

import re
from functools import partial

from waysd.base.project import normalised
from waysd.base.redaction import encodable
from waysd.engine.rules.values import Change, Edit, Result, ToolCall
from waysd.hosts import mcp
from waysd.hosts.jsonl import Row, rows_at

PATH_KEYS = {
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "Write": "file_path",
    "NotebookEdit": "notebook_path",
}
SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
_MAX_PATH_CHARACTERS = 4_096
_KEPT_OF_OUTPUT = 100_000  # characters, at each end
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code \d+")
_NOT_RUN = re.compile(
    r"(?:Error: )?(?:<tool_use_error>|PreToolUse:|Hook PreToolUse|Permission (?:to|for|denied by)"
    r"|The user doesn't want|User rejected|Claude requested permissions|This command requires)"
)
_UNFINISHED = re.compile(r"Command (?:running in|was manually) background|\[Request interrupted")


def tool_call(
    call_id: str, tool: str, arguments: Row, cwd: str, result: Result | None = None
) -> ToolCall | None:
    """None if it neither runs a command nor changes a file."""
    call = partial(ToolCall, call_id, tool, cwd, result=result, arguments=arguments)
    if tool in SHELL_TOOLS and (command := text_at(arguments, "command")):
        is_apart = tool == "Monitor" or arguments.get("run_in_background") is True
        return call(encodable(command), in_background=is_apart)
    if paths := edited_paths(tool, arguments, cwd):
        changes = (
            Change(path, _edits("Write" if "content" in it else "MultiEdit", it), "removes" in it)
            for path, it in zip(paths, rows_at(arguments, "files"), strict=False)
        )
        if "files" in arguments:
            return call(paths=paths, changes=tuple(changes))
        return call(paths=paths, edits=_edits(tool, arguments))
    changed = mcp.changed_paths(tool, arguments)
    return call(paths=changed) if changed else None


def edited_paths(tool: str, arguments: Row, cwd: str) -> tuple[str, ...]:
    """Of a file tool. A patch has the arguments for each of its files under `files`."""
    files = (rows_at(arguments, "files") or [arguments]) if tool in PATH_KEYS else ()
    named = filter(None, (text_at(file, PATH_KEYS[tool]) for file in files))
    return tuple(normalised(encodable(path[:_MAX_PATH_CHARACTERS]), cwd) for path in named)


def result_of(response: object, *, is_error: bool | None) -> Result:
    """From a hook's `tool_response` or `error`, or a transcript's result. A batch has no flag."""
    details = response if isinstance(response, dict) else {}
    output = _output(response)
    if len(output) > 2 * _KEPT_OF_OUTPUT:
        output = f"{output[:_KEPT_OF_OUTPUT]}\n{output[-_KEPT_OF_OUTPUT:]}"
    output = encodable(output)
    if is_error is not False and _NOT_RUN.match(output):
        return Result(False, has_run=False)
    if details.get("interrupted") or details.get("backgroundTaskId") or _UNFINISHED.match(output):
        return Result(None, output)
    has_failed = bool(_EXIT_CODE.match(output)) if is_error is None else is_error
    created = {"create": True, "update": False}.get(text_at(details, "type"))
    if output.startswith("File created successfully"):
        created = True
    return Result(not has_failed, output, created=created)


def _output(response: object) -> str:
    if isinstance(response, dict):
        return "\n".join(filter(None, (text_at(response, key) for key in ("stdout", "stderr"))))
    if isinstance(response, list):
        return "\n".join(text_at(block, "text") for block in response if isinstance(block, dict))
    return response if isinstance(response, str) else ""


def _edits(tool: str, arguments: Row) -> tuple[Edit, ...]:
    if tool == "Write":
        content = arguments.get("content")
        return (Edit(None, encodable(content)),) if isinstance(content, str) else ()
    if tool == "NotebookEdit":
        source, mode = encodable(text_at(arguments, "new_source")), arguments.get("edit_mode")
        edit = Edit("" if mode == "insert" else None, source, text_at(arguments, "cell_id"))
        return () if mode == "delete" else (edit,)
    listed = arguments.get("edits") if tool == "MultiEdit" else [arguments]
    return tuple(
        Edit(encodable(text_at(each, "old_string")), encodable(text_at(each, "new_string")))
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
    )


def text_at(source: Row, key: str) -> str:
    value = source.get(key)
    return value if isinstance(value, str) else ""
