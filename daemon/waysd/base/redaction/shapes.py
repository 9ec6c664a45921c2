"""Secrets that are known by their own form, wherever they stand."""

import re
from collections.abc import Iterator
from itertools import pairwise

from waysd.base.redaction.values import VALUE, Span, spans

_PREFIXES = r"""
    sk- sk_ rk_(?:live|test)_ whsec_ gh[pousr]_ github_pat_ gl(?:pat|rt|dt|ptt|sa|c)[-_]
    xox[a-z][-.] xapp- AIza npm_ hf_ SG\. pypi- ya29\. 1//0 do[opr]_v1_ shp(?:at|ss|ca|pa)_
    GOCSPX- gsk_ AGE-SECRET-KEY- xai- pplx- r8_ lin_api_ ntn_ secret_ dapi dp\.(?:st|pt|sa|ct)\.
    PMAK- NRAK- ATATT ATBB sq0(?:atp|csp)- EAA key- xkeysib- sntry[su]_ sbp_ sb_secret_ tskey- re_
    pscale_(?:pw|tkn)_ rubygems_ nfp_ fo1_ fm[12][ar]?_ pul- figd_ sq[apu]_ ops_ lsv2_ pcsk_ nvapi-
    tvly- pat- sl\. AKCp dckr_pat_ hv[sbr]\.
"""
# Each is tried only if its cue is in the text. The last group is the secret.
_SHAPES = tuple(
    (cue, re.compile(pattern))
    for cue, pattern in (
        (
            "PRIVATE KEY",
            r"(?s)(?P<w>-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
            r"(?:.{0,16384}?-----END [A-Z ]{1,60}-----|[^\"']*))",
        ),
        (
            "://",
            r"://[^\s/@:]{0,256}:(?!\d+/)(?P<w>[^\s\"']{1,128}?)@(?=[\w\[.-]+(?:[\s:/?\"',)]|$))",
        ),
        ("://", r"(?:https?|wss?|nats)://(?P<w>[^\s/@:\"']{10,256})(?::(?:x-oauth-basic)?)?@"),
        ("@tcp(", r"\w:(?P<w>[^\s:\"']{1,128})@tcp\("),
        ("jdbc:", r"jdbc:oracle:\w+:\w+/(?P<w>[^\s@]{1,128})@"),
        ("hooks.slack.com", r"hooks\.slack\.com/\w+/(?P<w>[\w/]+)"),
        ("/webhook", r"(?:discord(?:app)?\.com/api|office\.com)/webhook\w*/(?P<w>[\w/@-]+)"),
        ("hooks.zapier.com", r"hooks\.zapier\.com/hooks/catch/(?P<w>[\w/]+)"),
        ("://", r"://\S{1,200}?(?:reset|invite|verify|confirm|magic)[\w-]*/(?P<w>[\w-]{24,})"),
        ("kind: Secret", r"(?m)(?<=\n)(?:stringD|d)ata:\n +(?P<w>.+(?:\n +.+)*)"),
        (
            "create secret",
            r"""--from-literal[= ](?:(["'])[\w.-]++=(?P<q>[^"'\n]++)|[\w.-]++=""" + VALUE + ")",
        ),
        ("5432:", r"(?<=[\w*]):5432:[\w*-]+:[\w*-]+:(?P<w>\S+)"),
        ("pass:", r"(?<=\s)pass:(?P<w>[^\s\"']+)"),
        ("$", r"(?P<w>\$(?:2[aby]|apr1|[156y]|argon2\w+|pbkdf2[\w-]*)\$[\w./$=,+-]{12,})"),
        (":", r"(?<![\d.:-])(?P<w>\d{8,10}:[\w-]{30,})"),
        ("eyJ", r"\b(?P<w>eyJ[\w-]{10,}(?:\.[\w-]+){0,4})"),
        ("IA", r"\b(?P<w>A[KS]IA[A-Z0-9]{16})"),
        ("-us", r"\b(?P<w>[0-9a-f]{32}-us\d+)"),
        # A word with capitals, a digit and a sign is little else than a password.
        (
            "",
            r"(?<![^\s\"'=])(?=\w{0,40}[!@#%])(?=[\w!@#$%&*-]{0,40}\d)(?=[\w!@#$%&*-]{0,40}[A-Z])"
            r"(?=[\w!@#$%&*-]{0,40}[a-z])(?P<w>[A-Za-z][\w!@#$%&*-]{7,39}+)(?![^\s\"',])",
        ),
        ("SK", r"\b(?P<w>SK[0-9a-fA-Z]{32})\b"),
        (
            "",
            rf"(?<![\w-])(?P<w>(?:{'|'.join(_PREFIXES.split())})"
            r"(?=[\w.-]{0,60}?(?:\d|[A-Z]{3}|[A-Za-z]{20}))(?=[\w.-]{0,60}?[A-Za-z0-9]{10})"
            r"[\w+=-]{16,}+(?:\.[\w-]{8,}+)*)",
        ),
        (
            ":",
            r"(?i)(?:authorization|cookie)\\?[\"']?:[ \t]{0,8}\\?[\"']?"
            r"(?:(?:bearer|basic|token|digest|bot|apikey|splunk|negotiate)[ \t]{1,8}"
            r"(?P<s>[^\s\"'\\]+)"
            r"|(?P<w>(?:[^\s\"'=]+=[^\s\"']+|[^\s\"']{16,})(?:(?<=;) [^\s\"']+)*))",
        ),
        ("", r"\b[Bb]earer[ \t]{1,8}(?=[A-Za-z]{0,40}[\d._-][\w-])(?P<w>[\w.~+/=-]{8,})"),
    )
)
_RUN = re.compile(r"[\w+/-]{24,}+=*", re.ASCII)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


def find(text: str) -> Iterator[Span]:
    for cue, shape in _SHAPES:
        if cue in text:
            for found in shape.finditer(text):
                yield from spans(found)
    for run in _RUN.finditer(text):
        yield from _random_parts(run)


def _random_parts(run: re.Match[str]) -> Iterator[Span]:
    """All of a key in base 64; of a path or an address, only the part that is one."""
    if run[0][0] != "/" and run.string[run.start() - 1 : run.start()] != "." and _is_random(run[0]):
        yield run.span()
        return
    slashes = [run.start() + at for at, letter in enumerate(run[0]) if letter == "/"]
    for before, end in pairwise([run.start() - 1, *slashes, run.end()]):
        if _is_random(run.string[before + 1 : end]):
            yield before + 1, end


def _is_random(word: str) -> bool:
    """Names change case once a word, and keys every other letter. Hashes are in one case."""
    if len(word) < 24 or word.islower() or word.isupper() or not re.search(r"\d", word):
        return False
    pieces = _PIECE.findall(word)
    letters = [piece for piece in pieces if not piece.isdigit()]
    is_mixed = sum(not piece.islower() for piece in letters) >= 4
    return is_mixed and sum(map(len, pieces)) < 2.9 * len(pieces)
