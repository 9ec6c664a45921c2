"""`ways tune`. Its imports are late, as numpy would slow every report and `ways --help`."""

from pathlib import Path
from typing import Annotated

import typer

from waysd.base.terminal import print_json, say
from waysd.cli import reports
from waysd.cli.author.options import WaysOption, target_for
from waysd.cli.options import JsonOption, ProjectOption, WayFilterOption, project_or_current

app = typer.Typer(help="Improve matching.", no_args_is_help=True)


for report in reports.OF_TUNE:
    app.command(rich_help_panel="Reports")(report)


@app.command()
def locale(
    lang: Annotated[str | None, typer.Option(help="Default: `language` in the settings.")] = None,
    way: WayFilterOption = "",
    fidelity_threshold: Annotated[
        float, typer.Option(help="The lowest cosine with the way's own English alias.")
    ] = 0.60,
    discrimination_threshold: Annotated[
        float, typer.Option(help="The lowest lead of that cosine over any other way's.")
    ] = 0.03,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find translated aliases that stray from their own way, or come too near another."""
    from waysd.authoring import locales
    from waysd.engine.settings import Settings
    from waysd.workspace.ranking.client import Scorer
    from waysd.workspace.settings.layers import read_settings

    settings = Settings(language=lang) if lang else read_settings(project_or_current(project))
    bars, entries = (fidelity_threshold, discrimination_threshold), []
    if language := settings.other_language:
        target = target_for(project, ways, language=language)
        with Scorer() as scorer:
            entries = list(locales.audit(scorer, target, language, way, *bars))
    if as_json:
        named = {"fidelity_threshold": bars[0], "discrimination_threshold": bars[1]}
        print_json(named | {"entries": entries})
    elif language:
        locales.show(entries, *bars)
    else:
        say("The language is English, so there is nothing to audit. --lang names another.")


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
    from waysd.learning.weights import fitting, training_set
    from waysd.matching.embedding import model_files
    from waysd.workspace.settings.layers import read_settings

    pairs = training_set.gather(ways, prompts, examples)
    model, _ = model_files.chosen("en", read_settings())
    fitting.fit(pairs).fitted_with(model).write(out)
    say(f"Wrote {out}, fitted on {len(pairs.weight)} pairs from {len(pairs.sources)} sources.")
