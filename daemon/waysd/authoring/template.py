"""A new way, ready to be written."""

import re
from pathlib import Path

from waysd.authoring.suggest import terms
from waysd.base.errors import MisuseError, UserError
from waysd.corpus.roots import merge
from waysd.corpus.way_file import parse_way
from waysd.engine.rendering import PLACEHOLDER
from waysd.engine.way import DEFAULT_REFIRE, Root
from waysd.lint.places import Part
from waysd.matching.text import collapse

_SEGMENT = re.compile(r"\w[\w-]*")
_PLAIN = re.compile(r"(?!null$)\w[^:#]*", re.IGNORECASE)


def create(root: Root, way_id: str, description: str, vocabulary: str, scope: str) -> Path:
    """Words that are not given are taken from the description, and that from the id."""
    if not all(map(_SEGMENT.fullmatch, way_id.split("/"))):
        raise MisuseError(f"`{way_id}` is not an id; give names joined by /, as in shop/billing")
    name = way_id.rpartition("/")[2]
    path = Path(root.path, way_id, f"{name}.md")
    description = collapse(description) or re.sub(r"[-_/]", " ", way_id)
    words = collapse(vocabulary) or " ".join(term.word for term in terms(description)) or name
    text = (
        f"---\ndescription: {_scalar(description)}\nvocabulary: {_scalar(words)}\n"
        f"scope: {collapse(scope)}\nrefire: {DEFAULT_REFIRE}\n---\n"
        f"# {re.sub('[-_]', ' ', name).capitalize()}\n\n{PLACEHOLDER}\n"
    )
    way, problems = parse_way(text, way_id, root, str(path), has_postcheck=False)
    if way is None:
        raise MisuseError(problems[0].message.partition(";")[0])
    scan, _ = Part(root, way_id, path.name).read()
    if other := merge([scan]).ways.get(way_id):  # its file may have any name
        raise UserError(f"{other.path} is there already, and was left as it is")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except FileExistsError:
        raise UserError(f"{path} is there already, and was left as it is") from None
    return path


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else "'" + text.replace("'", "''") + "'"
