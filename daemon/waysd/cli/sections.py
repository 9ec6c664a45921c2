"""`sections`."""

import os
import shlex
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from waysd.base.terminal import Parts, print_json, say, say_lines
from waysd.base.wording import one_line, some
from waysd.cli.options import JsonOption, ProjectOption, project_or_current, way_ids

if TYPE_CHECKING:
    from waysd.authoring.sections import Listed, Survey

_LISTED_CHARACTERS = 80


class Made(StrEnum):
    WAY = "way"
    RULE = "rule"


def sections(
    section: Annotated[
        str | None,
        typer.Argument(help="Only this one: its id, or the end of that.", autocompletion=way_ids),
    ] = None,
    make: Annotated[
        Made | None,
        typer.Option(help="Copy it into a way, or the draft of a rule, which replaces it."),
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the sections of CLAUDE.md, what brings each back, and what is out of date in it."""
    from waysd.authoring import sections

    if make and not section:
        raise typer.BadParameter("--make needs a section; `ways sections` lists them")
    found = sections.survey(project_or_current(project), section)
    for problem in found.problems:
        say(("warning: ", "yellow"), problem, stderr=True)
    if not make:
        return print_json(found) if as_json else say_lines(_lines(found, in_full=bool(section)))
    (chosen,) = found.sections
    write = sections.write_way if make is Made.WAY else sections.write_draft
    path = write(found.project, chosen)
    if as_json:
        return print_json({"way": path.stem, "file": str(path), "replaces": chosen.id})
    return _say_what_is_next(make, path, chosen, found.project)


def _say_what_is_next(made: Made, path: Path, section: "Listed", top: str) -> None:
    file, folder, ways = (
        shlex.quote(os.path.relpath(at)) for at in (path, path.parent, top + "/.claude/ways")
    )
    if made is Made.WAY:
        say(f"Wrote {file}, which replaces {section.id}. {section.file} is unchanged.")
        say('Check its triggers, then try it: ways author match "what a user would type"')
        return
    say(f"Wrote {file}. Its conditions are a guess, so it is not in force.")
    say(f"Edit it, and try it on past sessions: ways audit --draft {file}")
    say(f"Then have it replace {section.id}: mkdir -p {ways} && mv {folder} {ways}/")


def _lines(found: "Survey", *, in_full: bool) -> Iterator[Parts]:
    def listed(names: list[str]) -> str:
        return ", ".join(names) if in_full else one_line(", ".join(names), _LISTED_CHARACTERS)

    for it in found.sections:
        about = f"{it.file}:{it.first_line}-{it.last_line}, {some(it.tokens, 'token')}"
        about += ", an overview: never repeated" * it.is_overview
        yield [(it.id, "bold"), "  ", (about, "dim")]
        for kind, names in it.triggers.items():
            if names:
                yield [f"  {kind}: {listed(names)}"]
        if gone := [name for names in it.missing.values() for name in names]:
            yield [(f"  not in the repository: {', '.join(gone)}", "yellow")]
    if not in_full:
        size = sum(it.tokens for it in found.sections)
        yield [f"\n{some(len(found.sections), 'section')}, {some(size, 'token')}."]
    if not found.is_on:
        yield ["None comes back until you run `hookclient install --claude-md`."]
