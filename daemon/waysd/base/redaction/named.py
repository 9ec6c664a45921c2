"""Values that follow a name such as `DB_PASS` or `apiKey`, in code, settings and sentences."""

import re
import string
from collections import deque
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from waysd.base.redaction.values import (
    QUOTED,
    VALUE,
    Span,
    is_code,
    is_description,
    is_unwordly,
    spans,
)


class _Sign(IntEnum):
    NONE = 0
    HINT = 1  # the value must look like a secret too
    SURE = 2


_CUE = re.compile(
    r"pass|assword|密码|パスワード|пароль|pw|psw|secre|token|key|cred|auth|psk|pin|otp|salt|pepper"
    r"|sig|sess|sid|jwt|bearer|pat|cookie|licen|login"
    r"|code|seed|mnemonic|community|contrase|senha|kennwort|hash|hmac|sas|appid"
)
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-ñ"
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-zñ]+")
_SURE = re.compile(
    r".*(?:passw(?:or[dt]|d)s?|passphrase|passcode|secret|token|psk|kennwort|contrase[nñ]a)"
    r"|.*(?:api|access|private|secret|auth|master|licen[sc]e|shared)key"
    r"|(?:db|ssh|store|key|user|admin|root|smtp|require|bind|new)?(?:pass|pwd?)|pswd?|passe|senha"
    r"|credentials?|creds|masterauth|pepper|mnemonic"
)
_HINT = re.compile(
    r".*(?:keys?|auth|sess(?:ion)?(?:id)?|sid|salt|secrets)|tokens|sig|signature|jwt|bearer|pat"
    r"|cookie|licen[sc]e|login|seed|community|hmac|sas|t?otp|pin|authorization|authentication|appid"
)
# `ENCRYPTION_KEY` holds a secret, and `SORT_KEY` does not.
_SECRET_KEYS = re.compile(
    r"api|access|private|priv|secret|auth|master|licen[sc]e|shared|account|app|encryption|enc"
    r"|signing|client|consumer|admin|service|subscription|deploy|hmac|jwt|aes|session|ssh|wallet"
)
_OPEN_KEYS = re.compile(
    r"public|pub|primary|foreign|sort|partition|cache|query|storage|idempotency|translation|hot"
)
_SECRET_CODES = re.compile(r"access|auth|recovery|backup|security|verification|mfa|fa|unlock")
# After these, the name is of something about a secret.
_ABOUT = re.compile(
    r"(?:file|path|dir|ur[il]|endpoint|name|type|kind|field|header|length|len|size|count|limit"
    r"|budget|usage|ttl|timeout|expir\w+|lifetime|policy|reset|page|form|input|label|error|mode"
    r"|method|provider|enabled|required|rate|ref|arn|stdin|env|prompt|version|domain|host|user"
    r"|username|id|position|service|store|manager|regex|pattern|format|md|py|[jt]sx?|json|txt)s?"
)

_DIRECTIVES = ("requirepass", "masterauth", "rootpw", "bindpw", "auth_pass")
# Commands that take a name and then its value.
_SETTER = re.compile(
    r"\b(?:ENV|setx|setenv|set -[gUxl]{1,3}|(?:config|configure|user-secrets) set|git config)"
    r"(?: --\w++)? \S*+\Z"
)

_CLOSE = r"""(?:\\?["'`]|\*\*)?[\])]?"""
_TYPE = r"(?:\??:[ \t]*+[\w&'.<>\[\]| ]{1,40}?|[ \t]++(?i:string|text)|\[\d*\])"
_ASSIGNED = re.compile(
    rf"{_CLOSE}(?:{_TYPE}[ \t]*+=(?![=>])|[ \t]{{0,40}}+(?P<op>[:?+|]{{1,2}}=|=>|<-|->|[=:\uff1a]))"
    rf"(?![=:])(?:\*\*)?(?P<gap>[ \t]{{0,40}}+)"
    rf"(?:(?:[\w.]{{0,30}}(?:Secret|Str|[Ff]rom|encode|[Bb]ytes)\w{{0,12}})\((?=b?[\"'])|\[(?=[\"']))?"
    rf"(?:(?i:bearer|basic|token|bot)[ \t]++)?{VALUE}"
)
_PASSED = re.compile(rf"[ \t]++(?:\\\n\s*+)?(?![-<>|&]){VALUE}")
_OTHERWISE_GIVEN = tuple(
    map(
        re.compile,
        (
            # set("password", "x"), password == "x", env.PASSWORD || "x", setPassword("x")
            rf"{_CLOSE}[ \t]*+(?:(?<=[\"']),|[=!]==?|\|\||\?\?|(?<=\w)\(|\bor\b)"
            rf"\s{{0,40}}+{QUOTED}",
            r":-(?P<w>[^}\s]{1,256})\}",
            # <password>x</password>, and a plist's <key>Password</key><string>x</string>
            r"""(?:["']?(?: [^<>\n]{0,200})?>|</key>\s{0,40}<string>)\s{0,40}+(?:<!\[CDATA\[)?"""
            r"(?P<w>[^<\s][^<\n]{0,4096}?)(?:\]\]>)?\s{0,40}</",
            # name: DB_PASSWORD, then value: x
            rf"""{_CLOSE}[\s,;]{{1,60}}+"""
            rf"""(?:\{{\s*+|(?:type|description|sensitive)\b.{{0,80}}\s++){{0,4}}"""
            rf"""(?:\\?["'])?(?i:(?:parameter)?value|default|content)"""
            rf"""{_CLOSE}[ \t]*+[:=][ \t]*+{VALUE}""",
            # a YAML block
            r":[ \t]*+[|>][+-]?[ \t]*+\n[ \t]++(?P<w>\S[^\n]{0,4096}(?:\n[ \t]++[\w+/=]++$)*+)",
        ),
    )
)
_CELL = re.compile(rf"{_CLOSE}(?::?[ \t]*+\n\s*+(?:- )?|[ \t]*+[|,\t][ \t]*+){VALUE}")
_SENTENCE = re.compile(r"(?![/=@])(?:[^\n.?!]|[.?!](?=\S)){0,80}+(?:(?<=:)\s++\S)?")
_ROWS = re.compile(r"""(?=[,\t]\w|(?<=[,\t]password)\n|,"| *\||:"\n)(?:.{0,200}+\n){1,8}.{0,200}""")
_SAID = re.compile(
    rf"(?: (?:for|of|on|to) (?:[\w@.-]++ ){{0,3}}[\w@.-]++)?"
    rf"(?: (?:is|was|es|ist|est|to(?= (?:['\"`]|\S{{1,64}}\s{{0,4}}(?:,|$))))|, it's)"
    rf"(?: now| just)?:? {VALUE}"
)
_REST_OF_LINE = re.compile(r"[^\n#]{0,200}")
_PHRASE = re.compile(r"[^\n]{0,30}?[:=\s][\"']?(?P<w>(?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b")
_SPOKEN_OF = re.compile(
    r"pass|pw|secret|token|key|cred|login|psk|contrase|senha|kennwort|bearer|seed"
)
_PASSWORD = re.compile(r"pass(?:word|wd|code|phrase)s?|pw|assword|密码|パスワード|пароль")
_ANY_WORD = re.compile(r"""(?:(?!["'`(),|\\])[!-~])+""")

# So many names with nothing between them are no language, and each is slow to weigh.
_LONGEST_RUN, _RUN_GAP = 100, 4


def find(text: str) -> Iterator[Span]:
    end = run = run_start = run_end = 0
    unweighed: deque[tuple[int, int, _Sign]] = deque(maxlen=_LONGEST_RUN)

    def end_of_run() -> Iterator[Span]:
        """The rest of a long run is hidden whole. Its last names may give away what follows."""
        if unweighed:
            yield run_start, run_end
        while unweighed:
            yield from _values(text, *unweighed.pop())

    # One character for one, so that positions hold: `İ` lowers to two.
    for cue in _CUE.finditer(text.replace("\u0130", "I").lower()):
        if cue.start() < end:
            continue
        before, after = (
            text[max(cue.start() - 64, end) : cue.start()],
            text[cue.start() : cue.start() + 64],
        )
        start = cue.start() - len(before) + len(before.rstrip(_NAME_CHARACTERS))
        end = cue.start() + len(after.removesuffix(after.lstrip(_NAME_CHARACTERS)).rstrip("."))
        if not cue[0].isascii():
            start, end = cue.span()
        if not (sign := _sign(text[start:end])):
            continue
        if start - run_end > _RUN_GAP:
            yield from end_of_run()
            run = 0
        run, run_end = run + 1, end
        if run > _LONGEST_RUN:
            run_start = run_start if unweighed else start
            unweighed.append((start, end, sign))
            continue
        for span in list(_values(text, start, end, sign)):
            yield span
            if span[0] - end <= 4:  # a name inside this value needs no second look
                end = max(end, span[1])
    yield from end_of_run()


@lru_cache(maxsize=1024)
def _sign(name: str) -> _Sign:
    if _PASSWORD.fullmatch(name):
        return _Sign.SURE
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or name in ("PWD", "OLDPWD") or words[-2:-1] in (["max"], ["num"]):
        return _Sign.NONE
    *earlier, last = words
    previous = earlier[-1] if earlier else ""
    if last == "key" and previous:
        if _OPEN_KEYS.fullmatch(previous):
            return _Sign.NONE
        return _Sign.SURE if _SECRET_KEYS.fullmatch(previous) or name.isupper() else _Sign.HINT
    if _SURE.fullmatch(last) or (last == "code" and _SECRET_CODES.fullmatch(previous)):
        return _Sign.SURE
    if _ABOUT.fullmatch(last) and (previous, last) not in (("session", "id"), ("secret", "id")):
        return _Sign.NONE
    if any(len(word) > 5 and _SURE.fullmatch(word) for word in earlier) and name.isupper():
        return _Sign.SURE
    return _Sign(any(_SURE.fullmatch(word) or _HINT.fullmatch(word) for word in words))


def _values(text: str, start: int, end: int, sign: _Sign) -> Iterator[Span]:
    name, is_sure = text[start:end].lower(), sign is _Sign.SURE

    def plausible(found: re.Match[str] | None, *, whatever: bool) -> Iterator[Span]:
        for span in spans(found) if found else ():
            value = text[slice(*span)]
            is_pin = value.isdigit() and len(value) > 3 and name.endswith(("pin", "otp"))
            if whatever or is_pin or is_unwordly(value):
                yield span

    if assigned := _ASSIGNED.match(text, end):
        if is_sure and assigned["w"]:
            yield from _bare(text, start, assigned)
        else:
            yield from plausible(assigned, whatever=is_sure)
    elif not name.startswith("-") and _SETTER.search(text, max(start - 80, 0), start):
        is_quoted = text.startswith(('"', "'"), end)
        yield from plausible(_PASSED.match(text, end + is_quoted), whatever=is_sure)
    elif name.startswith(("-", *_DIRECTIVES)) or (text[start:end].isupper() and "_" in name):
        is_option = name.startswith("-") and not name.startswith("--no-")
        is_set = name in _DIRECTIVES
        yield from plausible(_PASSED.match(text, end), whatever=is_sure and (is_option or is_set))
    for form in _OTHERWISE_GIVEN:
        found = form.match(text, end)
        if found and not _sign(found[found.lastgroup or 0][:64]):
            yield from plausible(found, whatever=is_sure and " " not in found[found.lastgroup or 0])
        else:
            yield from plausible(found, whatever=False)
    if is_sure:
        yield from plausible(_CELL.match(text, end), whatever=False)
    if name.endswith(("seed", "mnemonic", "passphrase", "seed_phrase")):
        yield from plausible(_PHRASE.match(text, end), whatever=True)
    if said := _SAID.match(text, end):
        value = said[said.lastgroup or 0].rstrip(".")
        is_password = name in ("password", "pass", "passphrase", "passcode", "pw", "pwd")
        is_told = not said["w"] or re.fullmatch(r"\d{4,}", value) or not is_description(value)
        yield from plausible(said, whatever=is_password and bool(is_told))
    if assigned and not assigned["gap"]:
        return
    following = re.match(r" ([a-z]+)", text[end : end + 20])
    if following and _ABOUT.fullmatch(following[1]):  # "the password field"
        return
    is_spoken_of = _PASSWORD.match(name) or (
        _SPOKEN_OF.search(name) and (is_sure or name.isalpha())
    )
    if is_spoken_of and (sentence := _SENTENCE.match(text, end)):
        yield from _near(text, end - 1, sentence.end(), least=6 if "pass" in name else 10)
    if _PASSWORD.fullmatch(name):
        # The value may come first, or in the next row of a table.
        line = text.rfind("\n", max(start - 60, 0), start)
        yield from _near(text, max(line, start - 60), start, least=8)
        if rows := _ROWS.match(text, end):
            yield from _near(text, end - 1, rows.end(), least=6)


def _bare(text: str, start: int, found: re.Match[str]) -> Iterator[Span]:
    """An unquoted value, which may as well be code, or the next word of a sentence."""
    value, name = found["w"], text[start : found.start()]
    rest = _REST_OF_LINE.match(text, found.end())
    tail = rest[0].rstrip() if rest else ""
    if not found["gap"] and found["op"] == "=":
        is_secret = not is_code(value) and value.lower() != name.lower().lstrip("-")
    elif is_code(value) or (value.isidentifier() and _sign(value[:64]) and not is_unwordly(value)):
        is_secret = False
    else:
        is_secret = is_unwordly(value) or tail[:1] in ("", '"', "'", "}", "\\")
    starts_line = not text[text.rfind("\n", max(start - 80, 0), start) + 1 : start].strip()
    if "phrase" in name.lower() and starts_line and not set(tail) & set("\"'`=;&|"):
        yield from ((begin, end + len(tail)) for begin, end in spans(found))
    elif is_secret:
        yield from spans(found)


def _near(text: str, start: int, end: int, least: int) -> Iterator[Span]:
    """What is no word, in a stretch that speaks of a secret: "use hunter2 as the password"."""
    for word in _ANY_WORD.finditer(text, max(start, 0), end + 300):
        if word.start() >= end:
            return
        core = word[0].lstrip("[{<*").rstrip(".:;?]}>*")
        is_whole = word.start() > start or start <= 0
        is_syntax = core.startswith("$") or "redacted" in core or re.search(r"=(?!=*$)|://", core)
        if is_whole and len(core) >= least and not is_syntax and is_unwordly(core):
            at = word.start() + word[0].index(core)
            yield at, at + len(core)
