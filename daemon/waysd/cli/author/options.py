"""Which ways a command is about."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waysd.base.terminal import say
from waysd.cli.options import project_or_current
from waysd.workspace.ranking.values import Catalog, Target
from waysd.workspace.variant import Variant

if TYPE_CHECKING:
    from waysd.engine.way import Root
    from waysd.workspace.ranking.client import Scorer

WaysOption = Annotated[
    list[Path] | None,
    typer.Option(
        exists=True, file_okay=False, help="Only this folder of ways, with the default settings."
    ),
]
MatcherOption = Annotated[
    Literal["fused", "reference"] | None, typer.Option(help="Default: as the settings say.")
]


def target_for(
    project: Path | None, ways: list[Path] | None, *, everyone: bool = False, **settings: str | None
) -> Target:
    given = tuple((key, value) for key, value in settings.items() if value)
    variant = Variant(tuple(map(os.path.abspath, ways or ())), alone=bool(ways), settings=given)
    return Target(project_or_current(project), variant, unconditional=everyone)


def roots_for(project: Path | None, ways: list[Path] | None = None) -> "list[Root]":
    """Highest first, for the commands that need no model."""
    from waysd.engine.way import Root
    from waysd.workspace.settings.layers import installed_roots

    if ways:
        return [Root("extra", os.path.abspath(folder)) for folder in ways]
    return installed_roots(project_or_current(project))


@contextmanager
def scoring(target: Target) -> "Iterator[tuple[Scorer, Catalog]]":
    from waysd.workspace.ranking.client import Scorer

    with Scorer() as scorer:
        warn_of_problems(catalog := scorer.catalog(target))
        yield scorer, catalog


def warn_of_problems(catalog: Catalog) -> None:
    """A way that is broken is missing from the scores, and its author must know why."""
    for problem in catalog.problems:
        say(("warning: ", "yellow"), problem, stderr=True)
