"""Changing `agent.yaml`, with its comments and other keys left as they are."""

import contextlib
import difflib
import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from waysd.base import files, text
from waysd.base.errors import UserError
from waysd.base.problems import FormatError
from waysd.base.reading import FileWatch, parse_yaml
from waysd.judge.settings import FORMAT_VERSION, settings_file

Changes = Mapping[tuple[str, ...], object]  # by the path of keys
_INDENT = re.compile(r"^(?:gate|profiles):.*\n(?: *(?:#.*)?\n)*( +)\S", re.MULTILINE)


@contextmanager
def naming_the_file() -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise UserError(f"{settings_file()}:{error.line}: {error}") from None


def current_text() -> str:
    path = settings_file()
    return FileWatch().read(path) if os.path.lexists(path) else ""


def edited(written: str, changes: Changes) -> str:
    """Raises FormatError."""
    if not isinstance(parse_yaml(written) or {}, dict):
        raise FormatError(1, "the file must be a map of settings")
    source = re.sub(r"(?m)^\t+", lambda tabs: tabs[0].expandtabs(2), written)  # as it is read
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=len(indented[1]) if (indented := _INDENT.search(source)) else 2)
    try:
        document = yaml.load(source)
    except (YAMLError, ValueError):
        raise FormatError(1, "it cannot be edited safely; change it by hand") from None

    def dumped() -> str:
        yaml.dump(document, output := io.StringIO())
        return output.getvalue()

    ended = written if written.endswith("\n") or not written else written + "\n"
    before = "" if document is None else dumped()
    document = {"version": int(FORMAT_VERSION)} if document is None else document
    for (*sections, key), value in changes.items():
        _section(document, sections)[key] = value
    if not before:  # the library keeps no comment of a file that holds nothing else
        return ended + dumped()
    with contextlib.suppress(KeyError, FormatError):
        patched = _patched(ended, before, dumped())
        if parse_yaml(patched) == parse_yaml(dumped()):
            return patched
    return dumped()


def _patched(written: str, before: str, after: str) -> str:
    """The library lays out every line its own way, so only those that it changed are taken."""
    lines, old, new = (each.split("\n") for each in (written, before, after))
    bare = (["".join(line.split()) for line in each] for each in (old, lines))
    blocks = difflib.SequenceMatcher(None, next(bare), next(bare)).get_matching_blocks()
    place = {at + n: there + n for at, there, count in blocks for n in range(count)}
    for change, start, end, *taken in reversed(
        difflib.SequenceMatcher(None, old, new).get_opcodes()
    ):
        if change != "equal":
            stop = place[end - 1] + 1
            lines[place[start] if end > start else stop : stop] = new[slice(*taken)]
    return "\n".join(lines)


def save(new: str, replacing: str) -> None:
    path = Path(settings_file())
    with files.exclusive_edit():
        if current_text() != replacing:
            raise UserError(f"{path} was changed meanwhile; nothing was written")
        try:
            content = text.edited(path.read_bytes() if path.exists() else b"", new)
        except ValueError as error:
            raise UserError(f"{path} was not changed: {error}") from None
        files.write_atomically(path, content)


def _section(document: Any, keys: list[str]) -> Any:
    for key in keys:
        if document.get(key) is None:
            document[key] = {}
        document = document[key]
        if not isinstance(document, dict):
            raise FormatError(1, f"`{key}` must be a map of settings")
    return document
