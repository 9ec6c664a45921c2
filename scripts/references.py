"""Writes the references in docs/ from the program. With --check, fails if they are out of date."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from waysd.cli.app import PANELS, app
from waysd.engine.settings import USER_ONLY, Settings
from waysd.judge.settings import GateSettings, Profile

DOCS = Path(__file__).resolve().parents[1] / "docs"
_GENERATED = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_TYPE = re.compile(r" <[^|%>]*>")  # a list of choices or of formats says more, and stays
_RANGE = re.compile(r"; [\d.<=>]*x[\d.<=>]*(?=])| \[[\d.<=>]*x[\d.<=>]*]")
_MARKS = ("", *"²³⁴⁵⁶⁷⁸⁹")  # for a shared option's further meanings
_SHORT_WORDS = 3  # quicker to read twice than to look up


def commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    """Each that can be run, with its full name."""
    below = getattr(command, "commands", None)
    if not below or command.invoke_without_command:
        yield name, command
    for word, each in (below or {}).items():
        yield from commands(f"{name} {word}", each)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def _arguments(command: Any) -> list[tuple[str, str]]:
    """How each is written, and what it means."""
    records = filter(None, (p.get_help_record(typer.Context(command)) for p in command.params))
    return [
        (_TYPE.sub("", written), _RANGE.sub("", " ".join(text.split())).replace("env var: ", "$"))
        for written, text in records
    ]


def _command_lines() -> Iterator[str]:
    tree = typer.main.get_group(app).commands
    panels = {
        panel: [found for name in names for found in commands(f"ways {name}", tree[name])]
        for panel, names in PANELS.items()
    }
    first: dict[str, tuple[str, Any]] = {}  # by its help, for one that has two names
    for name, command in chain(*panels.values()):
        first.setdefault(command.help, (name, command))
    uses = Counter(argument for _, command in first.values() for argument in _arguments(command))
    meanings: dict[str, list[str]] = {}  # the commonest first
    for (written, meaning), count in uses.most_common():
        if count > 2 or (count == 2 and len(meaning.split()) > _SHORT_WORDS):
            meanings.setdefault(written, []).append(meaning)
    shared = {
        (written, meaning): _MARKS[at]
        for written in sorted(meanings)
        for at, meaning in enumerate(meanings[written])
    }

    yield from ("## Shared options and arguments", "")
    yield from (f"- `{written}{mark}` {meaning}" for (written, meaning), mark in shared.items())
    for panel, listed in panels.items():
        yield from ("", f"## {panel}")
        for name, command in listed:
            yield from ("", f"### `{name}`", "")
            if (original := first[command.help][0]) != name:
                yield f"The same as `{original}`."
            else:
                yield from _description(command, shared)


def _description(command: Any, shared: dict[tuple[str, str], str]) -> Iterator[str]:
    arguments = _arguments(command)
    names = [_name(it[0]) + shared[it] for it in arguments if it in shared]
    flags = " ".join(name for name in names if name.startswith("-"))
    usage = " ".join([*(name for name in names if name[0] != "-"), flags and f"[{flags}]"]).strip()
    yield " ".join(command.help.split()) + (f" `{usage}`" if usage else "")
    yield from (f"- `{it[0]}` {it[1]}".rstrip() for it in arguments if it not in shared)


def _name(written: str) -> str:
    return next((word for word in written.split() if word.startswith("--")), written).rstrip(",")


def _settings_lines(model: type[BaseModel], marked: Collection[str] = ()) -> Iterator[str]:
    yield from ("| Key | Default | Meaning |", "|---|---|---|")
    for key, field in model.model_fields.items():
        if not field.description:
            sys.exit(f"{model.__name__}.{key} has no description")
        default = "" if field.is_required() else _as_yaml(field.default)
        yield f"| `{key}`{' †' * (key in marked)} | {default} | {_cell(field.description)} |"


def _as_yaml(value: object) -> str:
    if isinstance(value, dict):
        value = ", ".join(f"{key}: {item}" for key, item in value.items())
    elif isinstance(value, frozenset):
        value = ", ".join(sorted(value))
    elif isinstance(value, bool):
        value = str(value).lower()
    return "" if value in (None, "") else f"`{value}`"


def _section(found: re.Match[str]) -> str:
    sections: dict[str, Callable[[], Iterator[str]]] = {
        "commands": _command_lines,
        "settings": lambda: _settings_lines(Settings, USER_ONLY),
        "gate": lambda: _settings_lines(GateSettings),
        "profile": lambda: _settings_lines(Profile),
    }
    lines = sections[found[2]]()
    return "\n".join([found[1], *lines]).rstrip() + "\n\n" + found[3]


def main() -> None:
    for page in (DOCS / "commands.md", DOCS / "settings.md"):
        text = page.read_text("utf-8")
        if (current := _GENERATED.sub(_section, text)) != text:
            if "--check" in sys.argv:
                sys.exit(f"{page} is out of date: run `make docs`")
            page.write_text(current, "utf-8")


if __name__ == "__main__":
    main()
