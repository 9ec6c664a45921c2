"""A tool call as the steps that rules look at."""

from collections.abc import Iterator

from waysd.base.project import normalised
from waysd.engine.rules.values import Act, Change, Run, ToolCall
from waysd.matching.shell.changed_files import changes
from waysd.matching.shell.folders import Located, located
from waysd.matching.shell.powershell import as_posix
from waysd.matching.shell.programs import read
from waysd.matching.shell.views import Views


def act_of(call: ToolCall, project: str) -> Act:
    """`project` is the folder in which the session began."""
    if not call.command:
        paths = (normalised(path, project or call.cwd) for path in call.paths)
        return Act(call.id, tuple(Change(path, call.edits) for path in paths), call.result)
    reading = read(as_posix(call.command) if call.tool == "PowerShell" else call.command)
    found = changes(located(reading.commands, call.cwd, project))
    return Act(
        call.id,
        tuple(step for each, paths in found for step in _steps(each, paths)),
        call.result,
        is_whole=reading.is_whole,
        in_background=call.in_background,
    )


def _steps(step: Located, paths: list[str]) -> Iterator[Change | Run]:
    command, views = step.command, Views([step.command])
    yield Run(
        (step.name, *step.arguments),
        "" if "$" in step.folder.path else step.folder.path,
        command.joiner,
        command.subshells,
        (*views._anywhere, *views._unquoted),
        tuple(views._from_program),
    )
    yield from map(Change, paths)
