"""`ways corpus` and `ways tune locale`."""

from collections import Counter
from typing import Annotated

import typer

from waysd.base.terminal import print_json, say
from waysd.cli.author.options import WaysOption, target_for, warn_of_problems
from waysd.cli.options import (
    JsonOption,
    ProjectOption,
    WayFilterOption,
    project_or_current,
)


def corpus(
    quiet: Annotated[
        bool, typer.Option("--quiet", "--if-stale", help="Print only what is wrong.")
    ] = False,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring the index and its calibration up to date. Only text that has changed is embedded."""
    from waysd.workspace.ranking.client import Scorer

    with Scorer() as scorer:
        catalog = scorer.catalog(target_for(project, ways))
    found = catalog.ways.values()
    by_root = Counter(way.root for way in found)
    semantic, examples = sum(bool(w.alias) for w in found), sum(len(w.examples) for w in found)
    matcher = catalog.settings["matcher"]
    if as_json:
        counts = {
            "ways": len(found),
            "by_root": by_root,
            "semantic": semantic,
            "examples": examples,
        }
        index = {"matcher": matcher, "models": catalog.models, "daemon": scorer.uses_daemon}
        print_json({**counts, **index, "problems": catalog.problems})
        return
    warn_of_problems(catalog)
    if quiet:
        return
    say(f"Ways: {len(found)}", "".join(f", {root} {count}" for root, count in by_root.items()), ".")
    say(f"Indexed for the {matcher} matcher: {semantic}, with {examples} examples.")
    for model in catalog.models.values():
        figures = model.get("calibration", {}).items()
        fitted = ", ".join(f"{name} {value:.3g}" for name, value in figures if value is not None)
        say(f"Model: {model['name']}", f" (calibration: {fitted})." if fitted else ".")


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
