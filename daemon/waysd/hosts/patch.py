"""The patches of OpenAI's models, which may add, change, move and delete several files at once."""

import re
from collections.abc import Iterator

from waysd.hosts.jsonl import Row

_FILE = re.compile(r"^[ \t]*\*\*\* (Add|Update|Delete) File: (.+)$", re.MULTILINE)
_MOVE = re.compile(r"^\*\*\* Move to: (.+)$", re.MULTILINE)
_HUNK = re.compile(r"^@@.*$", re.MULTILINE)


def as_call(patch: object) -> tuple[str, Row]:
    """The arguments are the first file's, and `files` has those of each."""
    files = list(_files(patch.replace("\r\n", "\n"))) if isinstance(patch, str) else []
    tool = "Write" if files and all("content" in file for file in files) else "Edit"
    return tool, {**files[0], "files": files} if files else {}


def _files(patch: str) -> Iterator[Row]:
    parts = _FILE.split(patch)[1:]
    for verb, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        path, moved = name.strip(), _MOVE.search(body)
        if verb == "Add":
            yield {"file_path": path, "content": "".join(f"{it}\n" for it in _lines(body, "+"))}
        elif verb == "Update":
            edits = [edit for hunk in _HUNK.split(body) if (edit := _edit(hunk.strip("\n")))]
            yield {"file_path": moved[1].strip() if moved else path, "edits": edits}
        if verb == "Delete" or moved:
            yield {"file_path": path, "removes": True}


def _edit(hunk: str) -> Row | None:
    # A blank line of context may have lost its space.
    hunk = re.sub(r"\n(?=\n)", "\n ", hunk)
    old, new = "\n".join(_lines(hunk, " -")), "\n".join(_lines(hunk, " +"))
    return {"old_string": old, "new_string": new if old else f"{new}\n"} if old != new else None


def _lines(text: str, signs: str) -> list[str]:
    return [line[1:] for line in text.split("\n") if line and line[0] in signs]
