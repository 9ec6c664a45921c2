"""Whether one step of an act is what a rule is about."""

from waysd.engine.rules.values import Act, Change, Occasion, Run, World
from waysd.engine.way import Way


def file_name(way: Way, path: str, world: World) -> str:
    """A file's name in the project if `paths`, `files` and `except` let it count, or else empty."""
    names = world.names(path, way.root.project)
    excepted = way.rule and way.rule.excepted
    if excepted and any(excepted.specificity(name) is not None for name in names):
        return ""
    for name in names:
        if way.paths and way.paths.specificity(name) is None:
            continue
        spellings = (each.encode("utf-8", "surrogateescape") for each in (path, name))
        if not way.files or any(map(way.files.search, spellings)):
            return name
    return ""


def change_counts(way: Way, change: Change, world: World) -> bool:
    """Whether a change creates an obligation."""
    return bool(file_name(way, change.path, world))


def is_ours(way: Way, run: Run, world: World) -> bool:
    """Whether a command is known to run in the rule's project."""
    return bool(run.folder and world.names(f"{run.folder}/_", way.root.project))


def excuse(way: Way, act: Act, at: int, world: World) -> Occasion | None:
    """Why the command at this step does not count: its folder, the branch or `unless`."""
    step = act.steps[at]
    return (
        None
        if isinstance(step, Run) and is_ours(way, step, world)
        else Occasion(way, unmet="inside")
    )


def on_the_act(way: Way, act: Act, world: World) -> Occasion | None:
    """For a rule that is no obligation."""
    return None
