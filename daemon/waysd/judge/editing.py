"""Changing `agent.yaml`, with its comments and other keys left as they are."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from waysd.base import files
from waysd.base.errors import FormatError, UserError
from waysd.base.reading import FileWatch
from waysd.base.rows import rewrite
from waysd.base.yaml_edit import YamlText
from waysd.judge.settings import FORMAT_VERSION, settings_file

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


def edited(written: str, changes: Changes) -> str:
    """Raises FormatError."""
    document = YamlText(written)
    if not document.values:
        document.put(["version"], int(FORMAT_VERSION))
    for address, value in changes.items():
        document.put(address, value)
    return document.text


def save(new: str, replacing: str) -> None:
    path = Path(settings_file())
    with files.exclusive_edit():
        if current_text() != replacing:
            raise UserError(f"{path} was changed meanwhile; nothing was written")
        rewrite(path, new, private=True)
