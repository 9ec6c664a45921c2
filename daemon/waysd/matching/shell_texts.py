"""The text that a command writes to a file or gives a commit, where the call spells it out."""

import re
from collections.abc import Iterator, Mapping

from waysd.engine.rules.values import Edit
from waysd.matching.shell.folders import Located, operands, values
from waysd.matching.shell.heredocs import Heredoc
from waysd.matching.shell.programs import printed

# They add no words of their own.
_FORMATTERS = frozenset(
    "touch gofmt goimports prettier black isort ruff biome clang-format dos2unix".split()  # noqa: SIM905
)
_TO_A_FILE = re.compile(r"[1&]?>[>|]?")
_FILLED_IN_LINE = re.compile(r"^\W{0,8}\$(?:\w+|\{\w+\}|\(.*\))\W{0,8}$", re.MULTILINE)
_FILLED_IN = re.compile(r"\$[\w{(]|^`")
_FROM_A_HEREDOC = re.compile(r"\$\(\s*+cat\s*+<(/dev/heredoc/\d+)\s*+\)")
_ADDRESS = r"(?:[\d$,]++|/(?:[^/\\]|\\.)*+/)"
_SUBSTITUTION = re.compile(
    rf"{_ADDRESS}?\s*+s([/|#@,:])((?:(?!\1)[^\\]|\\.)++)\1((?:(?!\1)[^\\]|\\.)*+)\1[gI\d]*+", re.S
)
_INSERTION = re.compile(rf"{_ADDRESS}\s*+[ai](?:\\\n?|\s)?(.+)", re.DOTALL)
_LONG_WITH_A_VALUE = re.compile(
    r"--(?:message|file|trailer|author|date|template|cleanup|pathspec-from-file)"
)
_WITHOUT_A_NEW_MESSAGE = ("--fixup", "--squash", "--dry-run", "--help", "-e", "--edit")


def edits_by(step: Located, paths: list[str]) -> Iterator[tuple[str, tuple[Edit, ...]]]:
    """Each of the command's files with its edits. One comes again with none if more is unknown."""
    command = step.command
    known: dict[str, tuple[Edit, ...]] = {}
    text = printed(command) if paths else ""
    text += "\n" if text and step.name != "printf" else ""
    if text:
        for redirect in command.redirects:
            if _TO_A_FILE.fullmatch(redirect.operator):
                target = step.shell_folder.resolve(redirect.target.expanded(command.variables)[0])
                known[target] = (Edit("" if redirect.operator.endswith(">>") else None, text),)
        if step.name == "tee":
            edit = Edit("" if {"-a", "--append"} & set(step.arguments) else None, text)
            known |= dict.fromkeys(map(step.folder.resolve, operands(step.arguments)), (edit,))
    elif paths and not any(
        _TO_A_FILE.fullmatch(r.operator) and r.target.text != "/dev/null" for r in command.redirects
    ):
        if step.name in _FORMATTERS:
            known = dict.fromkeys(paths, (Edit("", ""),))
        elif step.name in ("sed", "gsed"):
            known = dict.fromkeys(paths, tuple(_sed_edits(step.arguments)))
    is_partial = step.name in ("sed", "gsed") or _FILLED_IN_LINE.search(text)
    for path in paths:
        yield path, known.get(path, ())
        if is_partial and known.get(path):
            yield path, ()


def _sed_edits(arguments: list[str]) -> Iterator[Edit]:
    def plain(text: str) -> str:
        return re.sub(r"\\(.)", r"\1", text.replace("\\n", "\n").replace("\\t", "\t"))

    for script in values(arguments, "-e|--expression") or operands(arguments)[:1]:
        if found := _SUBSTITUTION.fullmatch(script):
            old = plain(found[2].removeprefix("^").removesuffix("$"))
            new = plain(re.sub(r"(?<!\\)&", lambda _: old, found[3]))  # noqa: B023
            # What a regex stands for may be the very text that is put back.
            if old and not re.search(r"(?<!\\)(?:\[|\.[*+]|\\[wsdS])", found[2]):
                yield Edit(old, new)
        elif found := _INSERTION.fullmatch(script):
            yield Edit("", f"\n{plain(found[1])}\n")


def commit_message(step: Located, heredocs: Mapping[str, Heredoc]) -> tuple[str | None, str]:
    """A `git commit`'s new message, or else the file that holds it."""
    options = list(_options(step.arguments[1:]))
    if any(option in _WITHOUT_A_NEW_MESSAGE for option, _ in options):
        return None, ""
    trailers = [value.replace("=", ": ", 1) for option, value in options if option == "--trailer"]
    trailers += [
        "Signed-off-by: A <a@b.c>" for option, _ in options if option in ("-s", "--signoff")
    ]
    as_typed = {w.text for w in step.command.words if w.shielded and "$" not in w.shielded}
    parts = []
    for option, value in options:
        if option in ("-F", "--file") and value not in ("-", "/dev/stdin"):
            return None, "" if trailers else step.folder.resolve(value)
        if option in ("-F", "--file"):
            parts.append(step.command.input)
        elif option in ("-m", "--message"):
            if (fed := _FROM_A_HEREDOC.fullmatch(value.strip())) and fed[1] in heredocs:
                value = heredocs[fed[1]].text
            elif _FILLED_IN.search(value) and not any(each.endswith(value) for each in as_typed):
                return None, ""
            parts.append(value)
    if not any(parts) or any(map(_FILLED_IN_LINE.search, parts)):
        return None, ""
    return "\n\n".join([*parts, *trailers]), ""


def _options(arguments: list[str]) -> Iterator[tuple[str, str]]:
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            return
        if word.startswith("--"):
            option, equals, value = word.partition("=")
            yield (
                option,
                next(rest, "") if not equals and _LONG_WITH_A_VALUE.fullmatch(word) else value,
            )
        elif word.startswith("-"):
            for at, letter in enumerate(word[1:], 2):
                if letter in "mFCct":
                    yield f"-{letter}", word[at:] or next(rest, "")
                if letter in "mFCctSu":  # the rest of the word is its value
                    break
                yield f"-{letter}", ""
