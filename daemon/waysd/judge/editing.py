"""Changing `agent.yaml`, with its comments and other keys left as they are."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from hookclient import files
from hookclient.errors import UserError
from waysd.corpus.reading import FileWatch, parse_yaml
from waysd.judge.settings import FORMAT_VERSION, settings_file
from waysd.problems import FormatError

Changes = Mapping[tuple[str, ...], object]  # by the path of keys


@contextmanager
def naming_the_file() -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise UserError(f"{settings_file()}:{error.line}: {error}") from None


def current_text() -> str:
    path = settings_file()
    return FileWatch().read(path) if os.path.lexists(path) else ""


def edited(text: str, changes: Changes) -> str:
    """Raises FormatError."""
    if not isinstance(parse_yaml(text) or {}, dict):
        raise FormatError(1, "the file must be a map of settings")
    text = re.sub(r"(?m)^\t+", lambda tabs: tabs[0].expandtabs(2), text)  # as it is read
    yaml, output = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    try:
        document = yaml.load(text)
        yaml.indent(mapping=load_yaml_guess_indent(text)[1] or 2)
    except (YAMLError, ValueError):
        raise FormatError(1, "it cannot be edited safely; change it by hand") from None
    if document is None:  # the library keeps no comment of a file that holds nothing else
        output.write(text if text.endswith("\n") or not text else text + "\n")
        document = {"version": int(FORMAT_VERSION)}
    for (*sections, key), value in changes.items():
        _section(document, sections)[key] = value
    yaml.dump(document, output)
    return output.getvalue()


def save(text: str, replacing: str) -> None:
    path = Path(settings_file())
    with files.exclusive_edit():
        if current_text() != replacing:
            raise UserError(f"{path} was changed meanwhile; nothing was written")
        uses_crlf = path.exists() and b"\r" in path.read_bytes()
        files.write_atomically(path, (text.replace("\n", "\r\n") if uses_crlf else text).encode())


def _section(document: Any, keys: list[str]) -> Any:
    for key in keys:
        if document.get(key) is None:
            document[key] = {}
        document = document[key]
        if not isinstance(document, dict):
            raise FormatError(1, f"`{key}` must be a map of settings")
    return document
