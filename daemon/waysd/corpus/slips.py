"""Slips in a test file that would switch a check off unnoticed, and let it pass."""

import difflib
import re
from collections.abc import Collection

from ruamel.yaml.nodes import Node, ScalarNode

_ASSERTING = re.compile(
    r"expect|assert|forbid|absen|exclu|contain|match|regex|rubric|grader|activat|trigger|thresh"
    r"|confidence|score|silen|prohibit|allow|reject|requir|verif|valida|skills|negativ|criteri"
    r"|fire|invok|donot"
    r"|\b(?:must|should|not?\b|dont|never|without|min|max|deny|ban|block|avoid|quiet|check"
    r"|includ|equal|only|want|unwant|ways|pass|fail)"
)
_DESCRIBING = re.compile(
    r"x[-_].*|_.*|(?:note|comment|description|name|title|reason|rationale|why|todo|author|owner"
    r"|reviewer|tag|label|link|ref|reference|source|issue|ticket|category|difficulty|priority"
    r"|version|weight|meta|metadata|(?:created|updated)_?(?:at|by)?)s?",
    re.IGNORECASE,
)
_COMMENT = re.compile(r":?([ \t]+#[^\n\0]*)")


def only_describes(key: str) -> bool:
    return bool(_DESCRIBING.fullmatch(key))


def may_assert(key: str, known: Collection[str], *, holds_several: bool) -> bool:
    """Whether a key that is not read could have been meant as a check. Others do no harm."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", key).lower()
    return not only_describes(key) and bool(
        holds_several or _ASSERTING.search(words) or _nearest(key, known)
    )


def unread(key: str, known: Collection[str]) -> str:
    """Why a key that may assert something is refused."""
    hint = f"did you mean `{near}`?" if (near := _nearest(key, known)) else ""
    remedy = hint or f"the keys here are {', '.join(known)}, and a note's may start with `x-`"
    return f"`{key}` is not read here, so it would check nothing; {remedy}"


def _nearest(key: str, known: Collection[str]) -> str:
    return "".join(difflib.get_close_matches(key, known, n=1, cutoff=0.8))


def comment_after(node: Node, key: Node | None = None) -> str:
    """What YAML dropped from the line of a text without quotes, from the space before its `#`."""
    if not isinstance(node, ScalarNode) or node.style:
        return ""
    end = (node if node.value or key is None else key).end_mark
    found = _COMMENT.match(end.buffer, end.pointer)
    return found[1].rstrip() if found else ""


def is_surely_text(comment: str) -> bool:
    """`#12` and `#fff` are not how a comment starts."""
    return bool(re.match(r"\s+#[^\s#]", comment))


def cut(comment: str) -> str:
    return f"YAML drops `{comment.strip()[:40]}` as a comment; put the text in quotes"
