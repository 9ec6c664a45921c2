"""Every command that a call runs, with those that it hands to a shell or to `find`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import dropwhile, pairwise, takewhile

from waysd.matching.shell.bounds import MAX_BYTES
from waysd.matching.shell.expansion import Variables, expanded
from waysd.matching.shell.syntax import MAX_COMMANDS, Command, ParsedCall, Word, parse
from waysd.matching.shell.wrappers import MAX_WRAPPERS, innermost, plain_form, program, unwrapped

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash"})
# These may name a shell further on, as in `docker exec -i web sh`.
_ENTERING = frozenset({"docker", "docker-compose", "podman", "kubectl", "oc", "ssh", "chroot"})
_RUNNING_TEXT = frozenset(
    "ssh su runuser eval trap flock script parallel tmux screen fish".split()  # noqa: SIM905
)
FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_ECHO_OPTION = re.compile(r"-[neE]+")
_INPUT = "/dev/stdin"
_ONLY_TELLING = frozenset({"--version", "--help"})
_PRINTING_SUBSTITUTION = re.compile(r"<\(\s*+((?:echo|printf) .{1,2000})\)", re.DOTALL)
_MAX_FORMAT = 200
_MAX_NESTING = 3


def commands_in(line: str) -> list[Command]:
    return read(line).commands


@lru_cache(maxsize=8)  # ways and rules ask about the same call, and must not change the answer
def read(line: str) -> ParsedCall:
    """In the order written. What a command hands on comes right after it, in a subshell."""
    reader = _Reader()
    reader.add_script(line, {}, (), 0)
    return ParsedCall(reader.commands, reader.is_whole)


class _Reader:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.is_whole = True
        self._room = MAX_BYTES  # for the scripts within the call

    def add_script(
        self, script: str, variables: Variables, around: tuple[int, ...], depth: int
    ) -> None:
        if depth > _MAX_NESTING or self._room <= 0:
            self.is_whole = False
            return
        self._room -= len(script) if depth else 0
        parsed = parse(script, variables)
        self.is_whole &= parsed.is_whole
        latest: dict[tuple[int, ...], Command] = {}  # in each subshell
        for command in parsed.commands:
            command.subshells = (*around, *command.subshells)
            if command.joiner == "|" and (feeder := latest.get(command.subshells)):
                command.input = command.input or printed(feeder)
            latest[command.subshells] = command
            self._add(command, depth)

    def _add(self, command: Command, depth: int) -> None:
        if len(self.commands) >= MAX_COMMANDS:
            self.is_whole = False
            return
        self.commands.append(command)
        within = *command.subshells, -len(self.commands)
        words = innermost(command.words)
        if program(words) == "find" and depth < _MAX_NESTING:
            for run in _run_by_find(words):
                self._add(Command(run, [], ";", within, variables=command.variables), depth + 1)
        elif script := _quoted_script(command.words):
            variables = {**command.variables, **_arguments_of(script, command.words)}
            self.add_script(_value_of(script, command.variables), variables, within, depth + 1)
        else:
            self.is_whole &= not _may_run_text(command.words)
            if script := _fed_script(command, words):
                self.add_script(script, command.variables, within, depth + 1)


def printed(command: Command) -> str:
    """What a command writes to its output, if the call spells that out."""
    words = innermost(command.words)
    name, arguments = program(words), [word.text for word in words[1:]]
    if name == "tee" or (name == "cat" and arguments in ([], ["-"])):
        return command.input
    if name not in ("echo", "printf"):
        return ""
    arguments = [_value_of(argument, command.variables) for argument in arguments]
    if name == "echo":
        text = " ".join(dropwhile(_ECHO_OPTION.fullmatch, arguments))
    elif arguments and (gaps := arguments[0].count("%s")) and len(arguments[0]) < _MAX_FORMAT:
        values = iter(arguments[1:])
        text = re.sub(
            "%s", lambda _: next(values, ""), arguments[0] * -(-len(arguments[1:]) // gaps)
        )
    else:
        text = "".join(arguments[:1])
    return text.replace("\\n", "\n")


def _run_by_find(words: list[Word]) -> Iterator[list[Word]]:
    rest = iter(words)
    for word in rest:
        if word.text in FIND_RUNS:
            yield list(takewhile(lambda word: word.text not in (";", "+"), rest))


def _quoted_script(words: list[Word]) -> str:
    inner = innermost(words)
    if program(inner) == "eval":
        return " ".join(word.text for word in inner[1:])
    if program(inner) in ("echo", "printf", "grep", "rg"):
        return ""
    if len(inner) == 1 < len(words) and " " in inner[0].text:  # as in `watch "make test"`
        return inner[0].text
    # The shell may come late, as in `docker exec web sh -c "..."`.
    shell = next((at for at, word in enumerate(words) if program([word]) in _SHELLS), len(words))
    following = pairwise(word for word in words[shell + 1 :] if word.text != "--")
    return next(
        (text.text for flag, text in following if re.fullmatch(r"-[a-z]*c[a-z]*", flag.text)), ""
    )


def _arguments_of(script: str, words: list[Word]) -> Variables:
    """In `sh -c 'rm "$1"' _ a.txt`, those after the script."""
    given = list(dropwhile(script.__ne__, (word.text for word in words)))[1:10]
    return {str(n): (text,) for n, text in enumerate(given)} | {"@": tuple(given[1:])}


def _fed_script(command: Command, words: list[Word]) -> str:
    """What a shell reads from its input or from a `<(echo ...)`, if the call spells that out."""
    file = _script_file(words)
    if file in (_INPUT, "/dev/fd/0"):
        if command.input:
            return command.input
        file = next((each.target.text for each in command.redirects if each.operator == "<"), "")
    found = _PRINTING_SUBSTITUTION.fullmatch(file)
    printing = parse(found[1], command.variables).commands if found else []
    return "" if any(each.joiner == "|" for each in printing) else "\n".join(map(printed, printing))


def _script_file(words: list[Word]) -> str:
    """Where a shell reads its commands from. Empty if it reads none, or is no shell."""
    if program(words) in _ENTERING:
        words = list(dropwhile(lambda word: program([word]) not in _SHELLS, words))
    name, arguments = program(words), [word.text for word in words[1:]]
    if name in ("source", "."):
        return "".join(arguments[:1])
    if name == "sudo":  # with no command
        starts_one = any(re.fullmatch(r"-[EHn]*[is][EHn]*|--shell|--login", a) for a in arguments)
        return _INPUT if starts_one else ""
    if name not in _SHELLS:
        return _INPUT if name == "su" and _ONLY_TELLING.isdisjoint(arguments) else ""
    for before, word in pairwise(word.text for word in words):
        if re.fullmatch(r"-[a-z]*n[a-z]*", word) or word in _ONLY_TELLING:  # -n only checks syntax
            return ""
        if re.fullmatch(r"-[a-z]*s[a-z]*|-", word):
            return _INPUT
        if not (word.startswith(("-", "+")) or re.fullmatch(r"[-+][a-z]*[oO]", before)):
            return word
    return _INPUT


def _value_of(word: str, variables: Variables) -> str:
    """As in `cmd="make test"; eval "$cmd"`."""
    return expanded(word, variables)[0] if re.fullmatch(r"\$\{?\w+\}?", word) else word


def _may_run_text(words: list[Word]) -> bool:
    """As `echo ... | sh` and `ssh host '...'` do, and a wrapper that could not be seen through."""
    forms = list(unwrapped(words))
    name, rest = program(forms[-1]), forms[-1][1:]
    if name in _SHELLS:
        return all(word.text.startswith("-") and word.text not in _ONLY_TELLING for word in rest)
    return name in _RUNNING_TEXT or len(forms) == MAX_WRAPPERS or " " in name


def verbs_of(line: str) -> str:
    """Each program with its subcommands, and none of its paths, options or data."""
    forms = (plain_form(innermost(command.words)) for command in commands_in(line) if command.words)
    return " ".join(word.bare for form in forms for word in form[:3] if word.bare.isalpha())
