"""Remove what looks like a secret. Best effort: a password in a plain sentence can get through.

Every repetition that could be retried is bounded, so the time is linear in the text.
"""

import re

MASK = "[redacted]"

_NAME = r"(?:passw(?:or)?d|passphrase|secret|token|api[_-]?key|(?:access|private)[_-]?key|[_-]pwd?)"
# Quotes are kept, or a command would no longer parse. One that a space follows is a closing one.
_OPENING_QUOTE = r"""(?:\\?["'](?![\s;&|),]))?"""
_VALUE = (
    r"""(?:(?<=")(?:[^"\\\n]|\\[^"\n]){1,4096}|(?<=')[^'\n]{1,4096}"""
    r"""|(?!\$[({])(?:[^\s"'&;|)\\]|\\[^\s"'])+)"""
)
# Each rule is skipped unless one of its cues is in the text. Group `keep` survives.
_RULES = tuple(
    (cues, re.compile(pattern, re.IGNORECASE | re.DOTALL))
    for cues, pattern in (
        (
            ("-----begin",),
            r"(?P<keep>)-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
            r".*?(?:-----END [A-Z ]{1,60}-----|\Z)",
        ),
        (("://",), r"(?P<keep>://)[^\s/@:]{0,256}:[^\s/]{1,256}(?=@)"),
        (
            ("authorization", "cookie"),
            r"(?P<keep>(?:authorization|cookie)[\"']?:[ \t]{0,8}[\"']?)"
            r"(?:(?:bearer|basic|token|digest)[ \t]{1,8}[^\s\"']+|[^\s\"']{16,}(?:; [^\s\"']+)*)",
        ),
        (("bearer",), r"(?P<keep>\bbearer[ \t]{1,8})(?=[a-z]{0,40}[\d._-])[\w.~+/=-]{8,}"),
        (
            ("passw", "passphrase", "secret", "token", "key", "pw"),
            rf"(?P<keep>(?:{_NAME}(?:[_-][\w-]{{1,30}})?\\?[\"']?"
            r"[ \t]{0,8}(?:=(?!=)|:)[ \t]{0,8}"
            rf"|--[\w-]{{0,30}}{_NAME}[ \t]{{1,8}}(?!-)){_OPENING_QUOTE}){_VALUE}",
        ),
        (("password is",), r"(?P<keep>password is )(?=\S{0,40}[\d_!@#$%])\S+"),
        (("curl",), r"(?P<keep>\s(?:-u|--user)[ =]?[\"']?[^\s:\"']{1,256}:)[^\s\"']+"),
        (("mysql",), r"(?P<keep>mysql[^\n|;&]{0,200}?\s(?-i:-p))[^\s]+"),
        (("sshpass",), r"(?P<keep>sshpass\s{1,8}-p\s{0,8})\S+"),
        (
            ("_", "-", "akia", "asia", "aiza", "eyj"),
            r"(?P<keep>)\b(?-i:sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{30,}"
            r"|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}"
            r"|AIza[\w-]{35}|(?:npm|hf)_[A-Za-z0-9]{30,}|eyJ[\w-]{10,}(?:\.[\w-]+){0,2})",
        ),
    )
)


def redact(text: str) -> str:
    lowered = text.lower()
    for cues, rule in _RULES:
        if any(cue in lowered for cue in cues):
            text = rule.sub(rf"\g<keep>{MASK}", text)
    return text
