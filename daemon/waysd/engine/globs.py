"""Path globs, as each tool reads them. They become RE2 patterns, as Python's could backtrack."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from waysd.base import limits
from waysd.engine.patterns import Pattern

_CLASS = r"\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]/\[\\])*+\]"
_TOKEN = re.compile(rf"[@?*+!]\(|\*\*+/?|{_CLASS}|\\.|.", re.DOTALL)
_PLAIN_TOKEN = re.compile(rf"\*\*+/?|{_CLASS}|\\.|.", re.DOTALL)
_EXTGLOB = re.compile(r"[@?*+!]\([^()]*\)")
_NEGATED = re.compile(r"!\(((?:[^()]|\([^()]*\))*+)\)")
_BRACES = re.compile(r"(?<!\\)\{([^{}]*)\}")
_GROUP_ENDS = {"{": ")", "@(": ")", "?(": ")?", "*(": ")*", "+(": ")+"}
_ANY_FOLDERS, _AND_BENEATH = "(?:.*/)?", "(?:/.*)?"
# A glob that takes these made-up names takes nearly anything.
_ANY_FILE = ("qz7x.k3wv", "j9/vq/qz7x.k3wv")
_MAX_EXPANSIONS = 1_000  # as in Claude Code
_MAX_NEGATED = 20  # each is compiled and searched by itself
_MAX_FOLDERS = 256  # of one path, that an exclusion is tried on


class Globs:
    """A way's own, matched on paths relative to a project. `!` excludes.

    Raises ValueError if one is malformed.
    """

    _is_extended = True  # with extglobs, lists parted by spaces, and folders without a slash

    def __init__(self, globs: Iterable[str], *, bare_names_anywhere: bool = True) -> None:
        listed = list(globs)
        _check_length(sum(map(len, listed)))
        self._unparted: list[str] = []  # `Node.js notes/*` may be two globs, or one
        if self._is_extended:
            doubtful = (item for item in listed if re.fullmatch(r"[^!*]+ [^!]+", item))
            self._unparted = [item.removeprefix("./").lstrip("/") for item in doubtful]
            listed = [glob for item in listed for glob in _parted_at_spaces(item)]
        # What cannot work as it was meant to, in words. The other globs are not harmed.
        self.faults = [f"`{glob}` {fault}" for glob in listed if (fault := self._fault(glob))]
        rules = list(self._rules(listed, bare_names_anywhere=bare_names_anywhere))
        self._wanted = [glob for glob, is_wanted in rules if is_wanted]
        if rules and not self._wanted:
            self.faults.append("an exclusion alone never matches; put `**` before it")
        self.excludes = len(rules) > len(self._wanted)
        self.source = ",".join(glob if is_wanted else f"!{glob}" for glob, is_wanted in rules)
        self.literals = [glob for glob in self._wanted if not re.search(r"[*?{(]", glob)]
        self.depth = max((64 if "**" in g else g.count("/") + 1 for g in self._wanted), default=0)
        self._compile(rules)

    def specificity(self, path: str) -> int | None:
        """None if the path does not match."""
        encoded = path.encode("utf-8", "surrogateescape")
        found = self._included.specificity(encoded)
        return found if found is None or self._excluded.specificity(encoded) is None else None

    @property
    def takes_everything(self) -> bool:
        return all(self.specificity(name) is not None for name in _ANY_FILE)

    @property
    def fixed_prefixes(self) -> dict[str, str]:
        """For each glob that starts with plain names, the path that must exist for it to match."""
        found = {g: re.sub(r"(?:^|/)[^/*?{(\[\\]*[*?{(\[\\].*", "", g) for g in self._wanted}
        return {glob: prefix for glob, prefix in found.items() if prefix}

    def _rules(self, globs: list[str], *, bare_names_anywhere: bool) -> Iterator[tuple[str, bool]]:
        """Each glob as from the top, and whether it includes."""
        for glob in globs:
            is_wanted = not glob.startswith("!") or (self._is_extended and glob.startswith("!("))
            text = re.sub(r", ++", ",", glob if is_wanted else glob[1:])  # as in `{ts, tsx}`
            if bare_names_anywhere and self._floats(text):
                text = "**/" + text
            text = text.removeprefix("./").lstrip("/")
            yield text + "**" if not text or text.endswith("/") else text, is_wanted

    def _floats(self, glob: str) -> bool:
        return "/" not in glob.rstrip("/") and glob != "**"

    def _fault(self, glob: str) -> str:
        if re.search(r"(?:^!?|/)\.\.(?:/|$)|^!?(?:~|\$\{?\w+\}?|[A-Za-z]:)/", glob):
            return "never matches: a glob starts at the project's top, and stays inside it"
        if "//" in glob or "/./" in glob:
            return "never matches: no path has an empty or `.` folder"
        if re.search(r"^\^|[\w)*]\$$|\.[*+]/\.\w", glob) or "|" in re.sub(r"\(.*\)", "", glob):
            return "never matches: it is read as a glob, not as a regex"
        if re.search(r";\s*+[^\s;*/]*+[*/]", glob):
            return "never matches: globs are parted by commas"
        if not self._is_extended and _EXTGLOB.search(glob):
            return "never matches: this tool has no extglobs; write alternatives as `{a,b}`"
        if not self._is_extended and any("*" in each for each in _parted_at_spaces(glob)[:-1]):
            return "never matches: this tool parts globs by commas, not by spaces"
        return ""

    def _compile(self, rules: list[tuple[str, bool]]) -> None:
        self._included = _AnyOf(self._wanted + self._unparted, extended=self._is_extended)
        excluded = [glob for glob, is_wanted in rules if not is_wanted]
        self._excluded = _AnyOf(excluded, extended=self._is_extended)


class CopilotGlobs(Globs):
    """VS Code looks for each at any depth, unless it starts with a slash."""

    _is_extended = False

    def _floats(self, glob: str) -> bool:
        return not glob.startswith(("/", "./", "**/")) and glob != "**"


class ClaudeGlobs(Globs):
    """Claude Code expands braces, drops a final `/**`, and applies gitignore's rules in any case.

    So a folder that matches takes all beneath it, and else the last glob that matches decides.
    """

    _is_extended = False

    def specificity(self, path: str) -> int | None:
        encoded = path.encode("utf-8", "surrogateescape")
        span = self._any.search(encoded) if self._any else None
        if not span or not self._last:
            return span.specificity if span else None
        folders = (encoded[: at.end()] for at in islice(re.finditer(b"/", encoded), _MAX_FOLDERS))
        verdicts = (self._last.search(each + b"\0!") for each in (*folders, encoded))
        return span.specificity if any(v and v.text[-1] != "!" for v in verdicts) else None

    def _rules(self, globs: list[str], *, bare_names_anywhere: bool) -> Iterator[tuple[str, bool]]:
        for glob in _expanded(globs):
            text = glob.removeprefix("!").removesuffix("/**")
            if text.strip("/") and not _has_open_bracket(text):
                anchored = "**/" + text if self._floats(text) else text.removeprefix("/")
                yield anchored, not glob.startswith("!")

    def _fault(self, glob: str) -> str:
        if glob.removeprefix("!").startswith("./"):
            return "never matches in Claude Code: leave out the `./`"
        if _has_open_bracket(glob):
            return "never matches: it has an unclosed `[`"
        if re.search(r"(?:^|/)\[+(?:\.\.\.)?[A-Za-z_]{2,}\]+(?:/|$)", glob):
            return r"never matches a name in brackets: write them as `\[` and `\]`"
        return super()._fault(glob)

    def _compile(self, rules: list[tuple[str, bool]]) -> None:
        def regex(glob: str, of_folder: str, of_either: str) -> str:
            body = _translate(glob.removesuffix("/"), extended=False, brackets_as_typed=False)
            return body + (of_folder if glob.endswith("/") else of_either)

        self._any = _pattern([regex(glob, "/.*", _AND_BENEATH) for glob in self._wanted], "s")
        self._last = None
        if self.excludes:
            # The first alternative that matches is taken, and an exclusion takes the `!` as well.
            marked = (regex(g, "/", "/?") + r"\x00" + "!" * (not wanted) for g, wanted in rules)
            self._last = Pattern(f"(?s)^(?:{'|'.join(reversed(list(marked)))})")
            self.faults += self._futile([glob for glob, is_wanted in rules if not is_wanted])

    def _futile(self, exclusions: list[str]) -> Iterator[str]:
        """`src/**, !src/gen/**` is often written, and takes all of `src`."""
        names = {glob.removeprefix("**/").rstrip("/") for glob in self._wanted}
        folders = tuple(f"{name}/" for name in names if not re.search(r"[*?{\[]|\w\.", name))
        for glob in exclusions:
            is_for_files = glob.startswith("**/*.") and 0 < len(folders) == len(names)
            if is_for_files or glob.rstrip("/").startswith(folders):
                yield f"`!{glob}` excludes nothing from a folder taken whole; name its files"


class _AnyOf:
    """RE2 cannot negate, so `!(a)` is `*`, less what the same glob takes with `@(a)`."""

    def __init__(self, globs: list[str], *, extended: bool) -> None:
        def compiled(*some: str) -> Pattern | None:
            return _pattern([self._regex(glob, extended=extended) for glob in some], "s-i")

        negated = [glob for glob in globs if extended and "!(" in glob and _NEGATED.search(glob)]
        if len(negated) > _MAX_NEGATED:
            raise ValueError(f"more than {_MAX_NEGATED} of its globs have a `!(`")
        self._parts = [(compiled(*(glob for glob in globs if glob not in negated)), compiled())]
        for glob in negated:
            if glob.count("!(") > 1:
                raise ValueError(f"`{glob}` has more than one `!(`")
            self._parts.append(
                (compiled(_NEGATED.sub("{*}", glob)), compiled(glob.replace("!(", "@(")))
            )

    @staticmethod
    def _regex(glob: str, *, extended: bool) -> str:
        may_be_folder = extended and not re.search(r"[*?]", glob.rpartition("/")[2])
        return _translate(glob, extended=extended) + _AND_BENEATH * may_be_folder

    def specificity(self, path: bytes) -> int | None:
        for wanted, unless in self._parts:
            if wanted and (span := wanted.search(path)) and not (unless and unless.search(path)):
                return span.specificity
        return None


def split_globs(text: str) -> list[str]:
    """A comma string or a list, quoted or not. Commas inside braces do not split."""
    text = re.sub(r"\s#.*", "", text).strip()
    if re.fullmatch(r"\[(?![^\[\],]*\]/).*\]", text, re.DOTALL):  # not `[id]/a, b/[c]`
        text = text[1:-1]
    text = re.sub(r"""(?<=["']) +(?=["'][^\s,])""", ",", text)
    items = re.findall(r"(?:\{(?:[^{}\n]|\{[^{}\n]*\})*+\}|[^,\n])+", text)
    bare = (re.sub(r"^-\s+", "", item.strip()).strip("\"'` ") for item in items)
    # YAML's double quotes double a backslash. One before a name is a Windows separator.
    return [re.sub(r"\\(?=[\w*.])", "/", re.sub(r"\\+", r"\\", glob)) for glob in bare if glob]


def _parted_at_spaces(item: str) -> list[str]:
    """A space may be part of a name, so it parts two globs only where one ends or starts."""
    first, *words = item.split() or [item]
    globs, before = [first], first
    for word in words:
        ends = re.search(r"(?:/|\*\*|\.(?!x$)[a-z]\w*|\.\*|[.*/]@?[{(][^{(]*[})])$", before)
        starts = word.startswith(("!", "**/", "./")) or (word[:2] == "*." and "/" not in before)
        is_open = globs[-1].count("{") > globs[-1].count("}")
        if is_open:
            globs[-1] += word if before.endswith(",") else f" {word}"
        elif ends or starts or (before.endswith("*") and re.search(r"[*/]", word)):
            globs.append(word)
        else:
            globs[-1] += f" {word}"
        before = word
    return globs


def _expanded(globs: list[str]) -> Iterator[str]:
    """Braces that cannot change where a glob is anchored are left, as RE2 takes them whole."""
    pending, room, length = globs[::-1], _MAX_EXPANSIONS, 0
    while pending:
        glob = pending.pop()
        found = re.search(r"\{[^}]*[/*!{ ]|[{,][,}]", glob) and _BRACES.search(glob)
        if not found:
            _check_length(length := length + len(glob))
            yield glob
            continue
        choices = found[1].split(",")
        if (room := room - max(len(choices) - 1, 1)) < 0:
            raise ValueError(f"its braces stand for more than {_MAX_EXPANSIONS:,} globs")
        pending += [glob[: found.start()] + c.strip() + glob[found.end() :] for c in choices[::-1]]


def _check_length(characters: int) -> None:
    if characters > limits.PATTERN_CHARACTERS:
        raise ValueError(f"it is longer than {limits.PATTERN_CHARACTERS:,} characters")


def _has_open_bracket(glob: str) -> bool:
    return "[" in glob and "[" in _PLAIN_TOKEN.findall(glob)


def _pattern(regexes: list[str], flags: str) -> Pattern | None:
    return Pattern(f"(?{flags})^(?:{'|'.join(regexes)})$") if regexes else None


def _translate(glob: str, *, extended: bool, brackets_as_typed: bool = True) -> str:
    parts: list[str] = []
    groups: list[str] = []  # the tokens that opened them
    for found in (_TOKEN if extended else _PLAIN_TOKEN).finditer(glob):
        token, inside = found[0], groups[-1] if groups else ""
        if token.startswith("**"):
            before, after = glob[found.start() - 1 : found.start()], glob[found.end() :][:1]
            is_whole_name = before in "/{," and (token[-1] == "/" or after in "},")
            if token[-1] == "/":
                parts.append(_ANY_FOLDERS if extended or is_whole_name else "[^/]*/")
            else:
                parts.append(".+" if is_whole_name else ".*" if extended else "[^/]*")
        elif token == "*":
            is_alone = glob[found.start() - 1 : found.end() + 1] in ("/*", "/*/")
            parts.append("[^/]+" if is_alone else "[^/]*")
        elif token == "?":
            parts.append("[^/]")
        elif token in _GROUP_ENDS:
            groups.append(token)
            parts.append("(?:")
        elif inside and token == ("}" if inside == "{" else ")"):
            parts.append(_GROUP_ENDS[groups.pop()])
        elif inside and token == ("," if inside == "{" else "|"):
            parts.append("|")
        elif token[0] == "[" and len(token) > 1:
            # Also as typed, since web frameworks name folders `[id]`.
            one = _character_class(token)
            parts.append(f"(?:{one}|{re.escape(token)})" if brackets_as_typed else one)
        else:
            parts.append(re.escape(token.removeprefix("\\") or token))
    if groups:
        raise ValueError(f"`{glob}` has an unclosed {'brace' if groups[-1] == '{' else 'bracket'}")
    return "".join(parts)


def _character_class(token: str) -> str:
    is_negated = token[1] in "!^"
    members = ""
    inner = token[1 + is_negated : -1]
    for named, low, high in re.findall(r"(\[:\w+:\])|\\?(.)(?:-\\?(.))?", inner, re.DOTALL):
        # A range that runs backwards, as in `[user-id]`, is only its first character.
        members += named or re.escape(low) + (f"-{re.escape(high)}" if high > low else "")
    return f"[^/{members}]" if is_negated else f"[{members}]"
