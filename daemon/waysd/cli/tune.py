"""`ways tune`."""

from pathlib import Path
from typing import Annotated

import typer

from waysd.cli import reports
from waysd.cli.corpus import locale

app = typer.Typer(help="Improve matching.", no_args_is_help=True)
for report in reports.OF_TUNE:
    app.command(rich_help_panel="Reports")(report)
app.command()(locale)


@app.command()
def weights(
    ways: Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder of ways.")],
    prompts: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="Rows of prompt, source, must, ok.")
    ],
    examples: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="Rows of way, prompt, kind.")
    ],
    out: Annotated[Path, typer.Option(dir_okay=False, help="Such as models/fused.json.")],
) -> None:
    """Refit the fused matcher's weights on labelled prompts. Takes a few minutes."""
    from waysd.cli.fitting import refit_weights

    refit_weights(ways, prompts, examples, out)
