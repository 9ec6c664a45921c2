"""`ways tune`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from waysd.base import data
from waysd.base.errors import UserError
from waysd.base.terminal import print_json, say
from waysd.cli import reports
from waysd.cli.author.options import WaysOption, target_for
from waysd.cli.options import JsonOption, ProjectOption, WayFilterOption, project_or_current
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root, Way
from waysd.learning.weights import fitting, training_set
from waysd.learning.weights.labelled import read_examples, read_labelled
from waysd.matching.embedding import model_files
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.vector_cache import VectorCache
from waysd.workspace.settings.layers import read_settings

app = typer.Typer(help="Improve matching.", no_args_is_help=True)


def ways_to_fit_on(folder: Path) -> list[Way]:
    """Those that any prompt could fire by meaning."""
    ways = merge([scan_root(Root("extra", str(folder.absolute())))]).ways.values()
    unconditional = (way for way in ways if not (way.when_project or way.when_file_exists))
    return [way for way in unconditional if way.alias and "agent" in (way.scope or {"agent"})]


def gather(folder: Path, prompts: Path, examples: Path) -> training_set.TrainingSet:
    ways, rows = ways_to_fit_on(folder), read_labelled(prompts)
    if not any(way.id in row.must for way in ways for row in rows):
        raise UserError(f"no `must` label in {prompts} names a way in {folder}")
    if len({row.source for row in rows}) < 2:
        raise UserError(f"{prompts} needs two sources or more, to serve as each other's examples")
    bundled = ways_to_fit_on(data.BUNDLED_WAYS)
    embedder = Embedder(*model_files.chosen("en", read_settings()))
    with closing(VectorCache(embedder.model)) as cache:
        return training_set.build(ways, rows, read_examples(examples), bundled, embedder, cache)


def refit_weights(folder: Path, prompts: Path, examples: Path, out: Path) -> None:
    pairs = gather(folder, prompts, examples)
    model, _ = model_files.chosen("en", read_settings())
    fitting.fit(pairs).fitted_with(model).write(out)
    say(f"Wrote {out}, fitted on {len(pairs.weight)} pairs from {len(pairs.sources)} sources.")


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
    bars = fidelity_threshold, discrimination_threshold
    if language := settings.other_language:
        target = target_for(project, ways, language=language)
        with Scorer() as scorer:
            found = locales.audit(scorer, target, language, way, *bars)
        (print_json if as_json else locales.show)(found)
    elif as_json:
        print_json(locales.Audit(*bars, []))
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

    refit_weights(ways, prompts, examples, out)
