"""The branch that a command will run on, after those before it in the same call."""

from itertools import pairwise, takewhile

from waysd.engine.rules.values import Act, Change, Run, World

_CREATING = ("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan")
# These may leave any branch checked out.
_MOVING = (
    ("gh", "pr", "checkout"),
    ("gh", "issue", "develop"),
    ("glab", "mr", "checkout"),
    ("gt",),
    *(("git", verb) for verb in ("flow", "town", "bisect", "init", "co", "sw")),
    ("git", "stash", "branch"),
    ("git", "symbolic-ref", "HEAD"),
)


def branch_at(act: Act, at: int, folder: str, home: str, world: World) -> str | None:
    """Of the checkout that holds a folder, just before a step. None if it cannot be told."""
    branch, top = world.branch(folder), _top(folder, home, world)
    for index, step in enumerate(act.steps[:at]):
        if isinstance(step, Run) and (moved := _moved_to(act, index, step)) != "":
            if not step.folder:
                branch = None
            elif _top(step.folder, home, world) == top:
                # After `||` it runs only if another command has failed.
                branch = None if step.joiner == "||" and moved != branch else moved
    return branch


def _top(folder: str, home: str, world: World) -> str | None:
    names = world.names(f"{folder}/_", home)
    return f"{folder}/_".removesuffix(names[0]) if names else None


def _moved_to(act: Act, at: int, run: Run) -> str | None:
    """Empty if the command stays on its branch."""
    verb, arguments = run.words[:2], run.words[2:]
    named = [each for each in arguments if not each.startswith("-")]
    if any(run.words[: len(words)] == words for words in _MOVING):
        return None
    if verb == ("git", "branch") and {"-m", "-M", "--move"} & set(arguments):
        return _known(named[0]) if len(named) == 1 else None
    if verb == ("git", "rebase") and len(named) > 1:
        return None
    if verb not in (("git", "checkout"), ("git", "switch")):
        return ""
    for option, value in pairwise(arguments):
        if option in _CREATING or option in ("-qb", "-qB", "-qc", "-qC"):
            return _known(value)
    changed = takewhile(lambda step: isinstance(step, Change), act.steps[at + 1 :])
    is_of_files = any(isinstance(step, Change) and step.restores for step in changed)
    if is_of_files or "--" in arguments[:-1] or len(named) > 1 or named == ["."]:
        return ""
    is_plain = set(arguments) <= {*named, "-q", "--quiet", "-f", "--force", "-m", "--merge", "--"}
    return _known(named[0]) if named and is_plain else None


def _known(name: str) -> str | None:
    return None if not name or set(name) & set("$`@") else name
