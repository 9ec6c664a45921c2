"""Authors' regexes. RE2 runs them in linear time, so a cloned repository cannot hang a hook."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice

import re2

from waysd.base import limits

_SIEVE_BYTES = 64 * 1024 * 1024
_TOKEN = re.compile(
    r"""\\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\u[0-9a-fA-F]{4} | \\.
      | \[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*+\]?
      | \(\?(?:P?<\w+>|[-a-zA-Z]*[:)]|[=!]) | \{\d+(?:,\d*)?\} | .""",
    re.VERBOSE | re.DOTALL,
)
# RE2's shorthands are ASCII-only, and ways written for agent-ways expect Unicode.
_WORD = r"\pL\pM\pN_"
_UNICODE = {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]", r"\s": r"[\s\pZ]", r"\S": r"[^\s\pZ]"}
_MAX_LOOK_AHEAD = 100  # tokens
_MOST_INSTRUCTIONS = limits.PATTERN_BYTES // 16  # about where RE2 gives up
_costs: ContextVar[list[int]] = ContextVar("costs")


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    start: int
    specificity: int  # the longest stretch of `text` that the pattern spells out


class Pattern:
    """A case-insensitive, unanchored regex. Raises ValueError if it does not compile."""

    def __init__(self, source: str, *, by_line: bool = False) -> None:
        """With `by_line`, `^` and `$` match at the ends of each line."""
        if len(source) > limits.PATTERN_CHARACTERS:
            raise ValueError(f"it is longer than {limits.PATTERN_CHARACTERS:,} characters")
        self.source = source
        tokens = _TOKEN.findall(source)
        if _added_by_repeats(tokens) > limits.PATTERN_REPEATS:
            limit = f"{limits.PATTERN_REPEATS:,} characters"
            raise ValueError(f"its `{{n}}` repeats add more than {limit}; use `*` or `+`")
        self.for_re2 = "(?m)" * by_line + "".join(_for_unicode(_without_look_ahead(tokens)))
        try:
            self._regex = re2.compile(self.for_re2, _options())
        except re2.error as error:
            cause = error.args[0].decode("utf-8", "replace")
            if "perl operator" in cause or re.search(r"escape sequence: \\\d", cause):
                cause += (
                    " (back-references are not supported, and the only look-around is a final"
                    " `(?=regex)` or `(?!plain text)`)"
                )
            elif "too large" in cause:
                _charge(_MOST_INSTRUCTIONS)
                cause = f"it compiles to more than {limits.PATTERN_BYTES >> 20} MiB"
            raise ValueError(cause) from error
        _charge(self._regex.programsize)
        self._literals = sorted(set(_literal_runs(tokens)), key=len, reverse=True)

    def search(self, text: bytes) -> Span | None:
        """Takes UTF-8, so that a text is encoded once and not once for every way."""
        found = self._regex.search(text)
        if not found:
            return None
        matched = found.group().decode("utf-8", "replace")
        lowered = matched.lower()
        specificity = next((len(run) for run in self._literals if run in lowered), 0)
        return Span(matched, found.start(), specificity)

    def spans(self, text: bytes, most: int) -> list[tuple[int, int]]:
        return [found.span() for found in islice(self._regex.finditer(text), most)]

    def matches_whole(self, text: bytes) -> bool:
        return bool(self._regex.fullmatch(text))


@contextmanager
def metered() -> Iterator[list[int]]:
    """The cost of each pattern that is compiled meanwhile, whether or not that succeeds."""
    token = _costs.set([])
    try:
        yield _costs.get()
    finally:
        _costs.reset(token)


def _charge(instructions: int) -> None:
    _costs.get([]).append(instructions * (5 if instructions > limits.LARGE_PATTERN_COST else 1))


class Sieve:
    """Tells in one pass which of many patterns are worth searching a text for."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        options = _options()
        options.max_mem = _SIEVE_BYTES
        self._count, self._set = len(patterns), re2.Set.SearchSet(options)
        try:
            # The last matches any text, so that a set that has run out of memory can be told.
            for source in (*(pattern.for_re2 for pattern in patterns), ""):
                self._set.Add(source)
            self._set.Compile()
        except re2.error:
            self._set = None

    def worth_searching(self, text: bytes) -> set[int]:
        found = self._set and self._set.Match(text)
        return set(found) - {self._count} if found else set(range(self._count))


def _options() -> re2.Options:
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    options.never_capture = True
    options.max_mem = limits.PATTERN_BYTES
    return options


def alternatives(source: str) -> list[str]:
    """The parts of a regex between its outermost `|`, less any leading flags."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(source):
        if token.startswith("(?") and token.endswith(")"):
            continue
        depth += token.startswith("(") - (token == ")")
        if token == "|" and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def _added_by_repeats(tokens: list[str]) -> int:
    """How much longer the regex would be with each `{n}` and `{m,n}` written out."""
    groups, last, added = [0], 0, 0  # the length of each open group, and of what came last
    for token in tokens:
        if token.startswith("(") and not token.endswith(")"):
            groups.append(last := 0)
        elif token == ")" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif token.startswith("{") and len(token) > 1:
            times = max(int(count[:9]) for count in re.findall(r"\d+", token))
            more = last * max(times - 1, 0)
            groups[-1], last, added = groups[-1] + more, last + more, added + more
        else:
            groups[-1], last = groups[-1] + 1, 1
    return added


def _without_look_ahead(tokens: list[str]) -> list[str]:
    """RE2 has none, but where nothing follows it, it may as well consume what it looks at."""
    if "(?!" not in tokens and "(?=" not in tokens:
        return tokens
    rewritten: list[str] = []
    # From the right: for each open group, whether its end is the match's, and where it closes.
    groups: list[tuple[bool, int]] = []
    is_last = True
    for token in reversed(tokens):
        if token == ")":
            groups.append((is_last, len(rewritten)))
        elif token == "|":
            is_last = groups[-1][0] if groups else True
        elif token.startswith("(") and not token.endswith(")") and groups:
            (is_final, closing), is_last = groups.pop(), False
            if is_final and token == "(?=":
                token = "(?:"
            elif is_final and token == "(?!" and (texts := _plain_texts(rewritten[:closing:-1])):
                rewritten[closing:] = reversed(_none_of(texts))
                continue
        else:
            is_last = False
        rewritten.append(token)
    return rewritten[::-1]


def _plain_texts(tokens: list[str]) -> list[list[str]]:
    """Each alternative, as what goes inside `[]` for each character. Empty if it is not plain."""
    texts: list[list[str]] = [[]]
    for token in tokens:
        is_escape = len(token) == 2 and token[0] == "\\"
        if token == "|":
            texts.append([])
        elif (is_escape and not token[1].isalnum()) or (len(token) == 1 and token not in ".^$*+?("):
            texts[-1].append(rf"\x{{{ord(token[-1].lower()[0]):x}}}")
        elif "|" not in tokens and (found := re.fullmatch(r"\\[wsdS]|\[([^^].*)\]", token)):
            texts[-1].append(found[1] or token)  # among alternatives, classes could overlap
        else:
            return []
    return texts if all(texts) and len(tokens) <= _MAX_LOOK_AHEAD else []


def _none_of(texts: list[list[str]]) -> list[str]:
    """Tokens for the end of the text, another character, or a start that then goes otherwise."""
    firsts = list(dict.fromkeys(text[0] for text in texts))
    tokens = ["(?:", r"\z", "|", f"[^{''.join(firsts)}]"]
    for first in firsts:
        if all(rests := [text[1:] for text in texts if text[0] == first]):
            tokens += ["|", f"[{first}]", *_none_of(rests)]
    return [*tokens, ")"]


def _for_unicode(tokens: list[str]) -> Iterator[str]:
    has_accents = any(not token.isascii() for token in tokens)
    for at, token in enumerate(tokens):
        if token == r"\b" and has_accents:
            yield _unicode_boundary(tokens, at)
        elif token.startswith(r"\u") and len(token) == 6:
            yield rf"\x{{{token[2:]}}}"
        elif token.startswith("[") and len(token) > 1:
            yield re.sub(r"\\.", lambda m: _WORD if m[0] == r"\w" else m[0], token)
        else:
            yield _UNICODE.get(token, token)


def _unicode_boundary(tokens: list[str], at: int) -> str:
    """RE2 has no look-around, but at an alternative's edge the boundary may consume a character."""
    before = next((t for t in reversed(tokens[:at]) if not t.startswith("(")), "|")
    after = next((t for t in tokens[at + 1 :] if t != ")"), "|")
    if before == "|":
        return f"(?:^|[^{_WORD}])"
    return f"(?:$|[^{_WORD}])" if after == "|" else r"\b"


def _literal_runs(tokens: list[str]) -> Iterator[str]:
    run = ""
    for token in [*tokens, "|"]:
        is_escape = len(token) == 2 and token[0] == "\\" and not token[1].isalnum()
        if is_escape or (len(token) == 1 and token not in ".^$*+?()|"):
            run += token[-1].lower()
            continue
        yield run
        if token in ("?", "*") or token.startswith("{0"):
            yield run[:-1]
        run = ""
