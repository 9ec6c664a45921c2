"""`ways author`. Each command imports what it needs when it runs: `match` must be quick."""

import typer

from waysd.cli.author import files, lint, probes, scores

app = typer.Typer(
    help="Write a way, and see whether it fires when it should.", no_args_is_help=True
)
for part in (scores, lint, files, probes):
    app.add_typer(part.app)
