"""A way as Claude reads it, and the room there is for it."""

from waysd.corpus.way import Way

# Past this many UTF-16 units, Claude Code gives the model a preview and a path instead.
BUDGET = 10_000
SEPARATOR = "\n\n"
# An excerpt leaves room for a short way beside it.
_EXCERPT_UNITS = 8_000
_SOURCES = {
    "project": "this project's ways",
    "user": "the user's own ways",
    "shipped": "the ways in the user's Claude folder",
    "bundled": "the bundled ways",
}


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def render(way: Way) -> str:
    """Never longer than the budget."""
    source = _SOURCES.get(way.root.name) or f"the ways in {_printable(way.root.path)}"
    text = f'Guidance "{way.id}", from {source}:\n{way.body}'
    if units(text) <= BUDGET:
        return text
    note = f"\n\n[Excerpt: this way is too long to show whole. Read {_printable(way.path)}]"
    room = _EXCERPT_UNITS - units(note)
    excerpt = text.encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")
    line_end = excerpt.rfind("\n")
    return (excerpt[:line_end] if line_end > len(excerpt) // 2 else excerpt) + note


def _printable(path: str) -> str:
    return path.encode("utf-8", "replace").decode()
