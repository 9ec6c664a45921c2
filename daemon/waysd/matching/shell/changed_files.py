"""The files that a shell call writes, moves or removes. Not those that it only reads."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from waysd.engine.patterns import Pattern
from waysd.matching.shell.disk import Disk
from waysd.matching.shell.embedded import files_changed_by, patched_files
from waysd.matching.shell.expansion import expanded
from waysd.matching.shell.folders import Folder, Located, located, operands, values
from waysd.matching.shell.programs import commands_in, printed
from waysd.matching.shell.syntax import Command
from waysd.matching.shell.wrappers import program, unwrapped

_WRITING_REDIRECT = re.compile(r"[\d&]?>[>|]?")
_SCRATCH = ("/dev/", "/tmp/", "/private/tmp/", "/var/tmp/", "/var/folders/")
_INTERPRETER = re.compile(r"python[\d.]*|node|bun|ruby")
_REMOVING = frozenset({"rm", "git rm", "unlink", "rmdir", "shred", "trash"})
_COPYING = frozenset({"cp", "mv", "git mv", "install", "ln", "rsync"})
_PATCHING = frozenset({"patch", "git apply", "git am", "apply_patch"})
# Programs that change the files they are given if they have such an option, or always.
_EDITING = {
    **dict.fromkeys(("tee", "touch", "sponge", "truncate", "dos2unix", "black", "isort"), ""),
    **dict.fromkeys(("sed", "gsed", "perl", "ruby"), r"-[nprsuaEz0-7l]*i.*|--in-place.*"),
    **dict.fromkeys(("awk", "gawk"), "inplace"),
    **dict.fromkeys(("prettier", "biome", "gofmt", "goimports"), "-w|--write"),
    "yq": "-i|--inplace",
    "clang-format": "-i",
    "eslint": "--fix",
    "ruff": "format|--fix",
}
_TAKING_VALUES = {
    "touch": "|-[rdt]",
    "truncate": "|-[rs]",
    "awk": "|-v",
    "gawk": "|-v",
    "black": "|-[lt]",
}
_SUBCOMMANDS = ("inplace", "format", "check", "eval")
_WITH_A_SCRIPT = frozenset({"sed", "gsed", "perl", "ruby", "awk", "gawk", "yq"})
_ONLY_SHOWS = re.compile(r"--(?:dry-run|check(?:-only)?|diff|(?:num)?stat|summary|help)")
_ONLY_SHOWS_IN = {"rsync": r"-[a-zA-Z]*n[a-zA-Z]*|--list-only", "isort": "-c|-d"}
_REMOTE = frozenset({"ssh", "kubectl", "oc"})
_PASSING_NAMES_ON = frozenset({"sort", "uniq", "head", "tail", "tr", "grep"})
_FILLED_IN = "{}"  # by `find` and `xargs`
_MAX_FILES = 1_000
_MAX_SUBSTITUTIONS = 4
_MAX_FILTERS = 4
_MAX_FILTER_CHARACTERS = 200


def changed_files(commands: Iterable[Command], cwd: str, project: str = "") -> list[str]:
    """Absolute paths. Scratch files are left out, unless the session itself works among them."""
    found = (path for _, paths in changes(located(commands, cwd, project)) for path in paths)
    return [path for path in dict.fromkeys(found) if not is_scratch(path, cwd)]


def is_scratch(path: str, cwd: str) -> bool:
    return any(f"{path}/".startswith(place) and not cwd.startswith(place) for place in _SCRATCH)


def changes(steps: Iterable[Located]) -> Iterator[tuple[Located, list[str]]]:
    """Each command with its files. The disk is read as it is before any of them has run."""
    call, room = _Call(), _MAX_FILES
    remote_depth = None  # of a command whose script runs on another machine
    for step in steps:
        around = step.command.subshells
        if remote_depth is not None and len(around) > remote_depth and around[remote_depth] < 0:
            yield step, []
            continue
        remote_depth = len(around) if step.name in _REMOTE else None
        paths = list(islice(call.changed_by(step), room))
        room -= len(paths)
        yield step, paths


class _Call:
    def __init__(self) -> None:
        self._disk = Disk()
        self._source: Located | None = None  # whose output the current pipeline or `find` hands on
        self._listed: list[str] | None = None
        self._read_names: set[str] = set()  # variables that `read` fills from that output
        self._quoted: set[str] = set()  # the current command's words in which `$` is only text
        self._substitutions_left = _MAX_SUBSTITUTIONS
        self._filters: list[list[str]] = []  # the arguments of each `grep` of that output
        self._filters_left = _MAX_FILTERS

    def changed_by(self, step: Located) -> Iterator[str]:
        command = step.command
        words = (*command.words, *(redirect.target for redirect in command.redirects))
        self._quoted = {word.text for word in words if word.shielded and "$" not in word.shielded}
        if step.name == "read" and command.joiner == "|":
            self._read_names = set(operands(step.arguments))
        elif step.name == "find" or not self._takes_names(step):
            self._source, self._listed, self._filters = step, None, []
        elif step.name == "grep" and command.joiner == "|" and not _by_xargs(command):
            self._filters.append(step.arguments)
        for redirect in command.redirects:
            if _WRITING_REDIRECT.fullmatch(redirect.operator):
                for target in redirect.target.expanded(command.variables):
                    for path in self._paths([target], step.shell_folder):
                        self._disk.written[path] = printed(command)
                        yield path
        yield from self._by_program(step)

    def _takes_names(self, step: Located) -> bool:
        """Whether it goes on with the files of an earlier command."""
        command, source = step.command, self._source
        if source is None:
            return False
        if command.joiner == "|":
            return step.name in (*_PASSING_NAMES_ON, *_PATCHING, "git") or _by_xargs(command)
        return bool(self._read_names) or len(command.subshells) > len(source.command.subshells)

    def _by_program(self, step: Located) -> Iterator[str]:
        name, arguments = step.name, step.arguments
        if name == "git" and arguments:
            name, arguments = f"git {arguments[0]}", arguments[1:]
        if _only_shows(name, arguments):
            return
        if _by_xargs(step.command):
            marks = values([word.text for word in step.command.words], "-I")[:1]
            arguments = [
                a.replace(marks[0], _FILLED_IN) if marks and marks[0] else a for a in arguments
            ]
            arguments += [] if any(_FILLED_IN in each for each in arguments) else [_FILLED_IN]
        if name in _REMOVING:
            is_recursive = any(re.fullmatch(r"-[a-zA-Z]*[rR].*|--recursive", a) for a in arguments)
            for path in self._paths(operands(arguments), step.folder):
                yield from self._disk.within(path) if is_recursive else [path]
        elif name in ("git restore", "git checkout"):
            yield from self._restored(name, arguments, step.folder)
        elif name in _COPYING:
            yield from self._copied(name, arguments, step)
        elif name == "find" and "-delete" in arguments:
            yield from self._disk.listed_by(step)
        elif name in _PATCHING:
            yield from self._patched(name, arguments, step)
        else:
            yield from self._paths(_written(name, arguments, step.command.input), step.folder)

    def _restored(self, name: str, arguments: list[str], folder: Folder) -> Iterator[str]:
        is_marked = "--" in arguments
        others = values(arguments, "-[sbB]|--source|--orphan")
        named = arguments[arguments.index("--") + 1 :] if is_marked else operands(arguments)
        for path in self._paths((each for each in named if each not in others), folder):
            if is_marked or name == "git restore" or os.path.isfile(path):  # or else a branch
                yield path

    def _copied(self, name: str, arguments: list[str], step: Located) -> Iterator[str]:
        into = values(arguments, "-t|--target-directory") if name != "rsync" else []
        settings = values(arguments, "-[mog]" if name == "install" else "--exclude|--include")
        named = [each for each in operands(arguments) if each not in (*into, *settings)] + into
        if len(named) < 2 or (name == "rsync" and ":" in named[-1]):
            return
        sources = list(islice(self._paths(named[:-1], step.folder), _MAX_FILES))
        targets = list(islice(self._paths(named[-1:], step.folder), len(sources)))
        is_paired = len(targets) == len(sources) > 1  # as in a loop
        for number, source in enumerate(sources if targets else ()):
            target = targets[number if is_paired else 0]
            is_folder = into or named[-1].endswith("/") or os.path.isdir(target)
            if is_folder or (len(sources) > 1 and not is_paired):
                is_contents = named[0].endswith("/" if name == "rsync" else "/.")
                target += "" if is_contents else f"/{os.path.basename(source)}"
            files = [source] if name == "ln" else self._disk.within(source)
            yield from (target + file.removeprefix(source) for file in files)
            yield from files if name.endswith("mv") else ()

    def _patched(self, name: str, arguments: list[str], step: Located) -> Iterator[str]:
        command, folder = step.command, step.folder
        settings = values(arguments, "-[pdi]|--directory|--input")
        named = [each for each in operands(arguments) if each not in settings]
        for entered in values(arguments, "-d|--directory"):
            folder = folder.entered(entered)
        if name == "patch" and named:
            yield from self._paths(named[:1], folder)
            return
        files = [*named, *values(arguments, "--input|-i" if name == "patch" else "--input")]
        paths = list(islice(self._paths(files, step.folder), _MAX_FILES))
        paths += (
            step.shell_folder.resolve(r.target.text) for r in command.redirects if r.operator == "<"
        )
        if command.joiner == "|" and self._source and self._source.name == "cat":
            paths += map(self._source.folder.resolve, operands(self._source.arguments))
        strip = re.search(r"(?:^| )(?:-p ?|--strip=)([0-9]{1,2})\b", " ".join(arguments))
        for patch in (command.input, *map(self._disk.text, dict.fromkeys(paths))):
            yield from map(folder.resolve, patched_files(patch, int(strip[1]) if strip else None))

    def _paths(self, words: Iterable[str], folder: Folder) -> Iterator[str]:
        for word in words:
            names = dict.fromkeys(self._read_names, (_FILLED_IN,))
            word = expanded(word, names)[0] if names and word not in self._quoted else word
            if word.startswith(_FILLED_IN):
                yield from (
                    path + word.removeprefix(_FILLED_IN) for path in self._names_handed_on()
                )
            elif word not in self._quoted and (listed := self._substituted(word, folder)):
                yield from listed
            else:
                yield from self._disk.matching(folder.resolve(word))

    def _names_handed_on(self) -> list[str]:
        if self._source is None:
            return []
        if self._listed is None:
            self._listed = self._disk.listed_by(self._source)
            for arguments in self._filters[: self._filters_left]:
                self._filters_left -= 1
                self._listed = _grepped(self._listed, arguments, self._source.folder.path)
        return self._listed

    def _substituted(self, word: str, folder: Folder) -> list[str]:
        """As in `rm $(find src -name '*.bak')`."""
        if not (re.fullmatch(r"\$\(.{1,1000}\)", word) and self._substitutions_left):
            return []
        self._substitutions_left -= 1
        first = next(located(commands_in(word[2:-1]), folder.path, folder.project), None)
        return self._disk.listed_by(first) if first else []


def _by_xargs(command: Command) -> bool:
    return any(program(form) == "xargs" for form in unwrapped(command.words))


def _grepped(paths: list[str], arguments: list[str], folder: str) -> list[str]:
    texts = values(arguments, "-e") or operands(arguments)[:1]
    flags = "".join(each for each in arguments if re.fullmatch("-[a-zA-Z]+", each))
    source = "|".join(map(re.escape, texts) if "F" in flags else texts)
    source = source if "E" in flags else re.sub(r"\\([|()])", r"\1", source)
    with contextlib.suppress(ValueError):
        if source and len(source) <= _MAX_FILTER_CHARACTERS:
            search = Pattern(source).search
            names = {path: os.fsencode(path.removeprefix(f"{folder}/")) for path in paths}
            return [
                path
                for path, name in names.items()
                if bool(search(name) or search(b"./" + name)) != ("v" in flags)
            ]
    return paths


def _only_shows(name: str, arguments: list[str]) -> bool:
    given, own = set(arguments), _ONLY_SHOWS_IN.get(name)
    if any(_ONLY_SHOWS.fullmatch(each) or (own and re.fullmatch(own, each)) for each in given):
        return True
    spares_files = given & {"-n", "--cached", "--staged", "-S"} and not given & {"--worktree", "-W"}
    return name.startswith("git ") and bool(spares_files)


def _written(name: str, arguments: list[str], fed: str) -> Iterator[str]:
    named = operands(arguments)
    option = _EDITING.get(name)
    if option == "" or (option and any(re.fullmatch(option, each) for each in arguments)):
        others = values(arguments, "--config|--reference" + _TAKING_VALUES.get(name, ""))
        named = [each for each in named if each not in (*others, *_SUBCOMMANDS)]
        if name in _WITH_A_SCRIPT:
            scripts = values(arguments, r"-[a-z]*e|-f|--expression") or named[:1]
            named = [each for each in named if each not in scripts]
        yield from named
    elif name == "dd":
        yield from (operand[3:] for operand in named if operand.startswith("of="))
    elif name in ("curl", "wget", "sort"):
        option = r"-[a-z]*O|--output-document" if name == "wget" else r"-[a-zA-Z]*o|--output"
        yield from operands(values(arguments, option))
    elif _INTERPRETER.fullmatch(name):
        inline = values(arguments, r"-[a-zA-Z]*[ce]|--eval")[:1]
        is_fed = not named or "-" in arguments[:3]
        yield from files_changed_by("".join(inline) or (fed if is_fed else ""))
