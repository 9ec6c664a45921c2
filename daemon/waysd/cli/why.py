"""`why`."""

import os
from contextlib import closing
from typing import Annotated, Any

import typer

from waysd.base.terminal import Parts, print_json, say_lines
from waysd.base.wording import one_line
from waysd.cli.options import (
    JsonOption,
    SessionOption,
    SessionProjectOption,
    project_or_current,
    way_ids,
)


def why(
    way: Annotated[
        str, typer.Argument(help="A way's id, the end of one, or its file.", autocompletion=way_ids)
    ],
    turn: Annotated[
        int | None,
        typer.Option(help="As numbered by replay; -1 is the last. Default: since the last prompt."),
    ] = None,
    session: SessionOption = None,
    project: SessionProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say why a way did or did not fire, and what to do about it."""
    from waysd.history.why.inquiry import inquire
    from waysd.workspace.library import Library

    folder = os.path.abspath(project) if project else None
    with closing(Library()) as library:
        found: dict[str, Any] = inquire(
            library, way, turn, session, folder, project_or_current(project)
        )
    if as_json:
        print_json(found)
    else:
        show(found)


def show(found: dict[str, Any]) -> None:
    verdict = ("fired", "bold green") if found["fired"] else ("did not fire", "bold yellow")
    where = f" in session {found['session']}" if found["session"] else ""
    lines: list[Parts] = [[(found["way"], "bold"), " ", verdict, (where, "dim")]]
    lines += [[(found["file"], "dim")]] if found["file"] else []
    turn_shown = -1
    for finding in found["findings"]:
        if finding.turn != turn_shown:
            turn_shown = finding.turn
            heading = f"\nTurn {turn_shown}, {one_line(finding.moment, 100)}" if turn_shown else ""
            lines.append([(heading, "bold")])
        lines.append([f"  {finding.explanation}"])
        lines += [[("  Remedy: ", "cyan"), finding.remedy]] if finding.remedy else []
    say_lines(lines)
