"""The options of every command that starts `claude`."""

import math
from typing import Annotated

import typer


def above_zero(value: float | None) -> float | None:
    if value is not None and not 1e-6 <= value < math.inf:
        raise typer.BadParameter("it must be a number above 0")
    return value


ClaudeOption = Annotated[
    str | None,
    typer.Option(
        "--claude", envvar="WAYS_CLAUDE", metavar="PATH", help="Default: `claude` on PATH."
    ),
]
BudgetOption = Annotated[
    float,
    typer.Option(
        "--max-budget", envvar="MAX_BUDGET", callback=above_zero, help="USD for each call."
    ),
]
CapOption = Annotated[
    float | None,
    typer.Option(
        "--max-cost", envvar="WAYS_MAX_COST", callback=above_zero, help="USD for the whole run."
    ),
]
