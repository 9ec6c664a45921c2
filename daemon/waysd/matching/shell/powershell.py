"""A PowerShell command line, respelt so that a POSIX shell would run the same programs."""

import re
import shlex

from waysd.matching.shell.bounds import MAX_BYTES

_TOKEN = re.compile(
    r"""(?P<skipped>[ \t]++|`\r?\n|<\#.*?(?:\#>|\Z)|\#[^\n]*+)
    |(?P<redirect>[\d*]?>>?(?:&\d)?)|(?P<operator>&&|\|\||\||[$@]?[({]|[;&)}\r\n])
    |(?P<word>@'\r?\n.*?(?:\n'@|\Z)|@"\r?\n.*?(?:\n"@|\Z)
        |(?:'[^']*+'?|"(?:`.|[^"`])*+"?|`[^\r\n]|[^\s'"`;&|(){}>])++)""",
    re.DOTALL | re.VERBOSE,
)
# Each cmdlet and alias with the program that changes the same files.
_PROGRAMS = {
    name: program
    for program, names in {
        "cd": "set-location sl chdir",
        "pushd": "push-location",
        "popd": "pop-location",
        "rm": "remove-item ri del erase rd rm",
        "mv": "move-item mi move mv",
        "cp": "copy-item cpi copy cp",
        "touch": "set-content add-content clear-content out-file new-item ni tee-object",
        "eval": "invoke-expression iex",
    }.items()
    for name in names.split()
}
_PATH_OPTIONS = ("-path", "-literalpath", "-filepath")
_SWITCHES = ("-recurse", "-r", "-force", "-append", "-nonewline", "-passthru", "-verbose")


def as_posix(line: str) -> str:
    """A cmdlet that changes files or the folder is followed by its POSIX twin."""
    spelt: list[str] = []
    words: list[str] = []
    redirects: list[str] = []
    for token in _TOKEN.finditer(line[:MAX_BYTES] + "\n"):
        if token["redirect"]:
            redirects.append(token[0].replace("*", "&"))
        elif token["word"] and redirects and redirects[-1].endswith(">"):
            redirects.append("/dev/null" if token[0] == "$null" else _word(token[0]))
        elif token["word"]:
            words.append(_word(token[0]))
        elif token["operator"] and (words or redirects):
            joiner = token[0] if token[0] in ("&&", "||", "|") else "\n"
            spelt += [*_command(words, redirects), joiner]
            words, redirects = [], []
    return " ".join(spelt)


def _word(token: str) -> str:
    if token.startswith(("@'", '@"')):
        return shlex.quote(token[2:-2])
    if "'" in token or '"' in token or "`" in token or "<" in token:
        return "'" + re.sub(r"""['"`]""", "", token).replace("\\", "/") + "'"
    return token.replace("\\", "/")


def _command(words: list[str], redirects: list[str]) -> list[str]:
    if words[1:2] == ["="]:  # of a text, or of what a command prints
        if len(words) == 3 and words[2].startswith("'"):
            return [f"{words[0].lstrip('$')}={words[2]}"]
        words = words[2:]
    if not words or words[0].lower() in ("if", "elseif", "else", "while", "for", "foreach", "do"):
        return [":", *redirects]
    first = re.sub(r"(?i)\.(?:exe|cmd|bat)(?='?$)", "", words[0])
    first = "echo" if first.lower() in ("write-output", "write-host") else first
    twin = _twin(first.lower(), words[1:])
    return [first, *words[1:], *redirects, *([";", *twin] if twin else [])]


def _twin(cmdlet: str, arguments: list[str]) -> list[str]:
    program, lowered = _PROGRAMS.get(cmdlet), [each.lower() for each in arguments]
    if not program or "-whatif" in lowered:
        return []
    paths, targets, unnamed = [], [], []
    for before, argument in zip(["", *lowered], arguments, strict=False):
        if before in _PATH_OPTIONS:
            paths.append(argument)
        elif before == "-destination":
            targets.append(argument)
        elif not argument.startswith("-") and (before in _SWITCHES or not before.startswith("-")):
            unnamed.append(argument)
    named = [*paths, *unnamed, *targets][: 1 if program == "touch" else None]
    split = (part for each in named for part in ([each] if "'" in each else each.split(",")))
    return [program, *(["-r"] if "-recurse" in lowered else []), *split]
