"""`why`."""

import os
from typing import Annotated

import typer

from waysd.base import delegation
from waysd.base.terminal import JsonOption, Parts, errors_as_json, print_json, say_lines
from waysd.base.wording import one_line
from waysd.cli.options import SessionOption, SessionProjectOption, project_or_current, way_ids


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
    with errors_as_json(as_json):
        found = delegation.ask(
            "waysd.history.why",
            way=way,
            turn=turn,
            session=session,
            project=os.path.abspath(project) if project else None,
            here=project_or_current(project),
        )
    if as_json:
        print_json(found)
        return
    verdict = ("fired", "bold green") if found["fired"] else ("did not fire", "bold yellow")
    where = f" in session {found['session']}" if found["session"] else ""
    lines: list[Parts] = [[(found["way"], "bold"), " ", verdict, (where, "dim")]]
    lines += [[(found["file"], "dim")]] if found["file"] else []
    turn_shown = -1
    for finding in found["findings"]:
        if finding["turn"] != turn_shown:
            turn_shown = finding["turn"]
            heading = (
                f"\nTurn {turn_shown}, {one_line(finding['moment'], 100)}" if turn_shown else ""
            )
            lines.append([(heading, "bold")])
        lines.append([f"  {finding['explanation']}"])
        lines += [[("  Remedy: ", "cyan"), finding["remedy"]]] if finding["remedy"] else []
    say_lines(lines)
