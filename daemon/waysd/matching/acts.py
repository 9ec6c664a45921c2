"""A tool call as the steps that rules look at."""

from collections.abc import Iterator
from dataclasses import replace

from waysd.base.project import normalised
from waysd.engine.rules.values import Act, Change, Run, ToolCall
from waysd.matching.shell.changed_files import changes
from waysd.matching.shell.folders import Located, located, operands, values
from waysd.matching.shell.heredocs import set_aside
from waysd.matching.shell.powershell import as_posix
from waysd.matching.shell.programs import read
from waysd.matching.shell.views import Views
from waysd.matching.shell_texts import commit_message, edits_by

_ENTERING = frozenset({"ssh", "docker", "docker-compose", "podman", "kubectl", "oc", "chroot"})
_ANOTHER_REPOSITORY = ("--git-dir", "--work-tree", "GIT_DIR=", "GIT_WORK_TREE=")
_REMOVING = frozenset({"rm", "unlink", "rmdir", "shred", "trash"})


def act_of(call: ToolCall, project: str) -> Act:
    """`project` is the folder in which the session began."""
    act = Act(call.id, (), call.result, in_background=call.in_background)
    act = replace(act, tool=call.tool, arguments=call.arguments)
    if call.changes:
        return replace(act, steps=call.changes)
    if not call.command:
        paths = (normalised(path, project or call.cwd) for path in call.paths)
        return replace(act, steps=tuple(Change(path, call.edits) for path in paths))
    line = as_posix(call.command) if call.tool == "PowerShell" else call.command
    reading = read(line)
    steps: list[Change | Run] = []
    entered: tuple[int, ...] | None = (
        None  # the subshells of a command that goes to another machine
    )
    for step, changed in changes(located(reading.commands, call.cwd, project)):
        around = step.command.subshells
        is_remote = entered is not None and any(n < 0 for n in around[len(entered) :][:1])
        if not is_remote:
            entered = around if step.name in _ENTERING else None
        run = _run(step, "" if is_remote else _folder(step, call.cwd), line)
        steps += [run, *(_changes(step, changed, call.cwd) if run.folder else ())]
    return replace(act, steps=tuple(steps), is_whole=reading.is_whole)


def _folder(step: Located, cwd: str) -> str:
    words = [word.text for word in (*step.command.assignments, *step.command.words)]
    if step.name == "git" and any(word.startswith(_ANOTHER_REPOSITORY) for word in words):
        return ""
    folder = step.folder
    for prefix in values(words, "--prefix") if step.name == "npm" else ():
        folder = folder.entered(prefix)
    return "" if set(folder.path.removeprefix(cwd)) & set("$`*") else folder.path


def _run(step: Located, folder: str, line: str) -> Run:
    command, views = step.command, Views([step.command])
    message, message_file = None, ""
    if step.name == "git" and step.arguments[:1] == ["commit"]:
        # A script within the call numbers its heredocs anew.
        is_outermost = all(n >= 0 for n in command.subshells)
        message, message_file = commit_message(step, set_aside(line)[1] if is_outermost else {})
    return Run(
        (step.name, *step.arguments),
        folder,
        command.joiner,
        command.subshells,
        (*views.anywhere, *views.unquoted),
        tuple(views.from_program),
        message,
        message_file,
    )


def _changes(step: Located, paths: list[str], cwd: str) -> Iterator[Change]:
    if not paths:
        return
    is_git = step.name == "git"
    verb = "".join(step.arguments[:1]) if is_git else step.name
    redirected = {step.shell_folder.resolve(each.target.text) for each in step.command.redirects}
    moved = map(step.folder.resolve, operands(step.arguments[is_git:])[:-1] if verb == "mv" else ())
    gone = tuple(f"{path}/" for path in moved)
    for path, edits in edits_by(step, paths):
        # A path that starts with a variable may lead anywhere.
        if path.startswith(("/dev/", f"{step.folder.path}/$", f"{cwd}/$")):
            continue
        is_own = path not in redirected
        removes = verb in _REMOVING or "-delete" in step.arguments or f"{path}/".startswith(gone)
        restores = is_git and verb in ("restore", "checkout")
        yield Change(path, edits, removes=is_own and removes, restores=is_own and restores)
