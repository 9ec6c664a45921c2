"""Files of labelled prompts."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from waysd.base.errors import UserError
from waysd.base.text import decode
from waysd.engine.way import Example


class Labelled(BaseModel, frozen=True):
    """A prompt or a Bash call, with the ways that it needs and those that would do no harm."""

    prompt: str = ""
    previous: str = ""  # the end of Claude's last reply
    command: str = ""
    description: str = ""
    source: str = ""  # rows of one source are alike, and are held out together
    must: frozenset[str] = frozenset()
    ok: frozenset[str] = frozenset()


class _WrittenExample(BaseModel):
    way: str
    prompt: str
    kind: str = ""


_Row = TypeVar("_Row", bound=BaseModel)


def read_labelled(path: Path) -> list[Labelled]:
    return list(_rows(path, Labelled))


def read_examples(path: Path) -> dict[str, tuple[Example, ...]]:
    """Rows of `way`, `prompt` and `kind`, where the kind `lookalike` is a negative."""
    found = defaultdict(list)
    for row in _rows(path, _WrittenExample):
        found[row.way].append(Example(row.prompt, row.kind != "lookalike"))
    return {way: tuple(examples) for way, examples in found.items()}


def _rows(path: Path, shape: type[_Row]) -> Iterator[_Row]:
    for number, line in enumerate(decode(path.read_bytes()).split("\n"), 1):
        try:
            if line.strip():
                yield shape.model_validate(json.loads(line))
        except ValidationError as error:
            first = error.errors()[0]
            raise UserError(f"{path}:{number}: {first['loc']}: {first['msg']}") from error
        except ValueError as error:
            raise UserError(f"{path}:{number}: not valid JSON: {error}") from error
