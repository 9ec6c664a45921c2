"""`ways corpus`."""

from collections import Counter
from typing import Annotated

import typer

from waysd.base.terminal import print_json, say
from waysd.cli.author.options import WaysOption, target_for, warn_of_problems
from waysd.cli.options import JsonOption, ProjectOption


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
