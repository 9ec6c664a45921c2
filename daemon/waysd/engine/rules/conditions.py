"""Whether one step of an act is what a rule is about. What cannot be told never counts."""

import re
from collections.abc import Iterator, Sequence

from waysd.base.redaction import clean
from waysd.base.wording import one_line
from waysd.engine.globs import Globs
from waysd.engine.patterns import Pattern
from waysd.engine.rules import texts
from waysd.engine.rules.branches import branch_at
from waysd.engine.rules.field_tests import on_the_fields
from waysd.engine.rules.values import Act, Change, Occasion, Rule, Run, World
from waysd.engine.way import Way

_NO_CONDITIONS = Rule()
_QUOTED_CHARACTERS = 160
_ABOUT_THE_LINE = re.compile(r"\\\||\[\|\]|[;&]")
_SHOWING_FILES = re.compile(
    r"(?:z?cat|bat|[ez]?grep|rg|ag|head|tail|sed|awk|less|jq|diff|curl)\b"
    r"|git (?:log|show|diff|grep|blame)\b(?!.* --(?:stat|name-only|name-status|quiet)\b)"
    r"|gh |\w+ logs\b"
)


def on_the_act(way: Way, act: Act, world: World) -> Occasion | None:
    """For a rule that is no obligation: its first breach, or else how near the act came to one."""
    rule = way.rule or _NO_CONDITIONS
    if rule.tests:
        return on_the_fields(way, act)
    if bool(rule.output) != bool(act.result) or (act.result and not act.result.has_run):
        return None
    nearest = None
    for found in _findings(way, rule, act, world):
        if found.fault:
            return found
        nearest = found if nearest is None or (nearest.unmet and not found.unmet) else nearest
    return nearest


def file_name(way: Way, path: str, world: World) -> str:
    """A file's name in the project if `paths`, `files` and `except` let it count, or else empty."""
    name = _name_matching(way, path, world)
    return "" if name and _is_excepted(way, path, world) else name


def change_counts(way: Way, change: Change, world: World) -> bool:
    """Whether a change creates an obligation."""
    rule = way.rule or _NO_CONDITIONS
    if change.restores or not file_name(way, change.path, world):
        return False
    if rule.existing is not None and world.predates_session(change.path) is not rule.existing:
        return False
    return not rule.adds or bool(texts.added(rule.adds, rule.unless, [change], world))


def is_ours(way: Way, run: Run, world: World) -> bool:
    """Whether a command is known to run in the rule's project."""
    return bool(run.folder and world.names(f"{run.folder}/_", way.root.project))


def excuse(way: Way, act: Act, at: int, world: World) -> Occasion | None:
    """Why the command at this step does not count: `unless`, its folder or the branch."""
    rule, run = way.rule or _NO_CONDITIONS, act.steps[at]
    if not isinstance(run, Run):
        return None
    if rule.unless and not rule.adds and _is_spared(run, rule.unless):
        return Occasion(way, unmet="unless")
    key = "inside" if rule.inside else "outside" if rule.outside else ""
    # A project's conventions end at its edge. The user's own go wherever the user does.
    is_bound = rule.is_obligation or rule.branch or (way.root.project and (key or rule.lacks))
    if (is_bound or key) and not run.folder:
        return Occasion(
            way, note="its folder cannot be told", unmet=key or "commands", unknown=True
        )
    if is_bound and not is_ours(way, run, world):
        return Occasion(way, note="it runs outside the project", unmet=key or "commands")
    names = world.names(f"{run.folder}/_", way.root.project) if key else ()
    if rule.inside and not _holds_folder(rule.inside, names):
        return Occasion(way, unmet="inside")
    if rule.outside and _holds_folder(rule.outside, names):
        return Occasion(way, unmet="outside")
    return _on_another_branch(way, act, at, run.folder, world)


def quoted(text: str) -> str:
    """Redacted before it is cut, or the cut could part a secret from what gives it away."""
    return f"`{one_line(clean(text), _QUOTED_CHARACTERS)}`"


def _findings(way: Way, rule: Rule, act: Act, world: World) -> Iterator[Occasion]:
    is_about_files = bool(way.paths or way.files or not way.commands)
    commanded = _commanded(way.commands, act) if way.commands else []
    if rule.has_no_conditions or not is_about_files:
        for at, run in commanded:
            yield excuse(way, act, at, world) or _of_command(way, rule, act, at, run, world)
    by_file: dict[str, list[Change]] = {}
    first: dict[str, tuple[int, int | None]] = {}  # its step, and that of the command behind it
    maker = None
    for at, step in enumerate(act.steps if is_about_files else ()):
        if isinstance(step, Run):
            maker = at
        elif not step.restores:
            by_file.setdefault(step.path, []).append(step)
            if rule.has_no_conditions or not way.commands or maker in dict(commanded):
                first.setdefault(step.path, (at, maker))
    for path, (at, maker) in first.items():
        if not (name := _name_matching(way, path, world)):
            continue
        if _is_excepted(way, path, world):
            yield Occasion(way, note=quoted(name), unmet="except")
        elif excused := _change_excused(way, act, at, maker, path, world):
            yield excused
        elif rule.output and maker is not None:
            yield _of_output(way, rule.output, act, dict(commanded)[maker])
        else:
            yield _of_file(way, rule, name, by_file[path], world)


def _commanded(commands: Pattern, act: Act) -> list[tuple[int, Run]]:
    runs = [(at, step) for at, step in enumerate(act.steps) if isinstance(step, Run)]
    found = [(at, run) for at, run in runs if run.matches(commands)]
    if found or not _ABOUT_THE_LINE.search(commands.source):
        return found
    # As `curl.*\| sh` is. It is laid at the command in which the match begins.
    spelt = [(run.joiner.encode(), b"".join(run.spellings[:1])) for _, run in runs]
    for n, (_, own) in enumerate(spelt):
        line = b" ".join([own, *(b" ".join(pair) for pair in spelt[n + 1 :])])
        if (span := commands.search(line.replace(b" ; ", b"; "))) and span.start < len(own):
            return [runs[n]]
    return []


def _name_matching(way: Way, path: str, world: World) -> str:
    names = list(world.names(path, way.root.project))
    in_paths = [name for name in names if way.paths and way.paths.specificity(name) is not None]
    in_files = []
    if files := way.files:
        is_whole_match = files.search(path.encode("utf-8", "surrogateescape"))
        in_files = [
            n for n in names if is_whole_match or files.search(n.encode("utf-8", "replace"))
        ]
        if is_whole_match and way.rule and way.rule.has_no_conditions:
            return next(iter(names), path)
    if way.paths and way.files and not (way.rule and way.rule.has_no_conditions):
        return next((name for name in in_paths if name in in_files), "")
    return next(iter(in_paths + in_files if way.paths or way.files else names), "")


def _is_excepted(way: Way, path: str, world: World) -> bool:
    globs = way.rule.excepted if way.rule else None
    names = world.names(path, way.root.project) if globs else ()
    return any(globs and globs.specificity(name) is not None for name in names)


def _is_spared(run: Run, unless: Pattern) -> bool:
    return run.matches(unless) or bool(unless.search(" ".join(run.words).encode()))


def _holds_folder(globs: Globs, names: Sequence[str]) -> bool:
    """The names are those of a file in the folder."""
    for parts in (name.split("/") for name in names):
        above = ("/".join(parts[:end]) for end in range(1, len(parts)))
        if any(globs.specificity(each) is not None for each in (*above, "/".join(parts))):
            return True
    return "_" in names and globs.specificity(".") is not None


def _on_another_branch(way: Way, act: Act, at: int, folder: str, world: World) -> Occasion | None:
    if not (way.rule and way.rule.branch):
        return None
    branch = branch_at(act, at, folder, way.root.project, world)
    if branch is None:
        return Occasion(way, unmet="branch", unknown=True)
    if branch and way.rule.branch.matches_whole(branch.encode()):
        return None
    return Occasion(way, note=f"the branch is {quoted(branch)}" if branch else "", unmet="branch")


def _change_excused(
    way: Way, act: Act, at: int, maker: int | None, path: str, world: World
) -> Occasion | None:
    rule = way.rule or _NO_CONDITIONS
    if maker is not None and way.commands:
        return excuse(way, act, maker, world)
    run = None if maker is None else act.steps[maker]
    if isinstance(run, Run) and rule.unless and not rule.adds and _is_spared(run, rule.unless):
        return Occasion(way, unmet="unless")
    top = path.removesuffix(_name_matching(way, path, world)) if rule.branch else ""
    return _on_another_branch(way, act, at, top.rstrip("/") or path.rpartition("/")[0], world)


def _of_command(way: Way, rule: Rule, act: Act, at: int, run: Run, world: World) -> Occasion:
    if rule.output:
        return _of_output(way, rule.output, act, run)
    if rule.lacks:
        return _of_message(way, rule.lacks, act, at, run, world)
    command = quoted(run.text)
    if rule.branch:
        branch = quoted(branch_at(act, at, run.folder, way.root.project, world) or "")
        return Occasion(way, f"{command} is not to be run on {branch}. Change branch first.")
    place = ""
    if folders := rule.inside or rule.outside:
        place = f" {'inside' if rule.inside else 'outside'} {quoted(folders.source)}"
    return Occasion(way, f"{command} is not to be run{place}. Do as follows instead.")


def _of_message(way: Way, lacks: Pattern, act: Act, at: int, run: Run, world: World) -> Occasion:
    message = run.message
    if path := run.message_file:
        earlier = [
            step for step in act.steps[:at] if isinstance(step, Change) and step.path == path
        ]
        message = texts.written(earlier, world) if earlier else world.text(path)
    if not (message := (message or "").strip()):
        return Occasion(way, note="no new message is given", unmet="lacks", unknown=True)
    if lacks.search(message.encode()):
        return Occasion(way)
    subject = quoted(message.partition("\n")[0])
    return Occasion(
        way, f"The commit message {subject} does not match `{lacks.source}`. Reword it."
    )


def _of_output(way: Way, pattern: Pattern, act: Act, run: Run) -> Occasion:
    output = (act.result.output if act.result else "").encode()
    if not (span := pattern.search(output)):
        return Occasion(way)
    if _may_be_anothers(way, pattern, act):
        return Occasion(
            way, note="another command may have printed it", unmet="output", unknown=True
        )
    line = output[output.rfind(b"\n", 0, span.start) + 1 :].partition(b"\n")[0]
    shown = quoted(line.decode("utf-8", "replace"))
    fault = f"The output of {quoted(run.text)} has {shown}. Deal with that first."
    return Occasion(way, fault, since=act.call_id)


def _may_be_anothers(way: Way, pattern: Pattern, act: Act) -> bool:
    """A call has one output. A filter, or a look at a log that the call wrote, adds nothing."""
    logs = {step.path.rpartition("/")[2] for step in act.steps if isinstance(step, Change)}
    for run in (step for step in act.steps if isinstance(step, Run)):
        if run.joiner == "|" or (way.commands and run.matches(way.commands)):
            continue
        line = " ".join(run.words)
        if run.words[0] in ("echo", "printf") and pattern.search(line.encode()):
            return True
        if _SHOWING_FILES.match(line) and logs.isdisjoint(w.rpartition("/")[2] for w in run.words):
            return True
    return False


def _of_file(way: Way, rule: Rule, name: str, changes: list[Change], world: World) -> Occasion:
    path, file = changes[0].path, quoted(name)
    fault = f"{file} is not to be changed. Leave it as it is."
    if rule.branch:
        fault = f"{file} is not to be changed on this branch. Change branch first."
    if rule.existing is not None:
        if (is_older := world.predates_session(path)) is None:
            return Occasion(way, note=file, unmet="existing", unknown=True)
        if is_older is not rule.existing:
            return Occasion(way, note=file)
        if is_older:
            fault = f"{file} is older than this session. Leave it as it is."
        elif changes[-1].removes:
            return Occasion(way, note=file)
        else:
            fault = f"{file} is new in this session. Do without it."
    if rule.lacks:
        is_new = texts.is_new(path, world)
        text = texts.written(changes, world) if is_new else None
        if not text or not text.strip():
            return Occasion(way, note=file, unmet="lacks", unknown=is_new is not False)
        if rule.lacks.search(text.encode()):
            return Occasion(way, note=file)
        if (
            rule.unless
            and not rule.adds
            and any(map(rule.unless.search, text.encode().split(b"\n")))
        ):
            return Occasion(way, note=file, unmet="unless")
        fault = f"The new file {file} has nothing that matches `{rule.lacks.source}`. Add that."
    if rule.adds:
        if not (found := texts.added(rule.adds, rule.unless, changes, world)):
            is_unknown = found is None
            return Occasion(way, note=file, unmet="adds" * is_unknown, unknown=is_unknown)
        place = quoted(f"{name}:{found[0].number}") if found[0].number else file
        others = len({match.line for match in found}) - 1
        more = f", and {others} more like it" if others else ""
        gain = f"{place} gains {quoted(found[0].line)}{more}."
        fault = f"{gain} {fault}" if rule.lacks else f"{gain} Make the change without that."
    return Occasion(way, fault)
