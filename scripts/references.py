"""Writes the references in docs/ from the program. With --check, fails if they are out of date."""

import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from waysd.cli.app import app as ways_app
from waysd.cli.client_app import app as hookclient_app
from waysd.engine.settings import USER_ONLY, Settings
from waysd.judge.settings import GateSettings, Profile

DOCS = Path(__file__).resolve().parents[1] / "docs"
PROGRAMS = {"hookclient": hookclient_app, "ways": ways_app}
_GENERATED = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_OF_EVERY_PROGRAM = ("--version", "--install-completion", "--show-completion")


def commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    """Each that can be run, with its full name."""
    below = getattr(command, "commands", None)
    if not below or command.invoke_without_command:
        yield name, command
    for word, each in (below or {}).items():
        if not each.hidden:
            yield from commands(f"{name} {word}", each)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def _command_lines(program: str) -> Iterator[str]:
    for name, command in commands(program, typer.main.get_command(PROGRAMS[program])):
        rows, has_json = [], False
        for parameter in command.params:
            record = parameter.get_help_record(typer.Context(command))
            has_json = has_json or "--json" in parameter.opts
            if record and parameter.opts[0] not in ("--json", *_OF_EVERY_PROGRAM):
                rows.append(f"| `{_cell(record[0])}` | {_cell(record[1])} |")
        yield from (f"### `{name}`", "", _cell(command.help) + " Takes `--json`." * has_json, "")
        yield from ("| Argument | Meaning |", "|---|---|", *rows, "") if rows else ()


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
    lines = {
        "hookclient": lambda: _command_lines("hookclient"),
        "ways": lambda: _command_lines("ways"),
        "settings": lambda: _settings_lines(Settings, USER_ONLY),
        "gate": lambda: _settings_lines(GateSettings),
        "profile": lambda: _settings_lines(Profile),
    }[found[2]]()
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
