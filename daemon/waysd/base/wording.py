"""Figures and names as people read and type them."""

from collections.abc import Collection

from waysd.base.errors import MisuseError


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def tokens(count: float) -> str:
    return f"{count / 1000:.0f}k" if count >= 1000 else f"{count:.0f}"


def one_line(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[:width] + "…"


def full_id(way: str, known: Collection[str]) -> str:
    """The end of an id is enough, if only one ends so."""
    way = way.strip("/")
    endings = sorted(other for other in known if other.endswith("/" + way))
    if way in known or not endings:
        return way
    if len(endings) > 1:
        raise MisuseError(f"{way} could be {' or '.join(endings)}")
    return endings[0]
