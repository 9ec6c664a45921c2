"""The commands that read or write way files, and need no model."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hookclient import paths
from waysd.base.errors import MisuseError
from waysd.base.tables import Column, print_table
from waysd.base.terminal import print_json, say
from waysd.cli.author.options import WaysOption, roots_for
from waysd.cli.options import JsonOption, ProjectOption, project_or_current

if TYPE_CHECKING:
    from waysd.engine.way import Root, Way

app = typer.Typer()

_Tree = Annotated[
    str | None, typer.Argument(help="A folder, or the id of a tree. Default: every way in force.")
]
_Shared = Annotated[bool, typer.Option("--global", help="Among your own ways.")]
_Folder = Annotated[Path | None, typer.Option(file_okay=False, help="In this folder.")]


@app.command()
def suggest(
    file: Annotated[str, typer.Argument(help="A way's file, or its id.")],
    min_freq: Annotated[int, typer.Option(min=1, help="How often a word must occur.")] = 2,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the words of a way's body that its vocabulary lacks. Exits 1 if there are none."""
    from waysd.authoring.suggest import suggest
    from waysd.lint.places import way_at

    found = suggest(way_at(file, roots_for(project, ways)), min_freq)
    if as_json:
        print_json(found)
    else:
        for title, terms in (("GAPS", found.gaps), ("COVERAGE", found.coverage)):
            say((title, "bold"))
            if terms:
                columns = [Column("word"), Column("count", format="d"), Column("stem")]
                print_table(columns, map(asdict, terms))
            say()
        say(("UNUSED", "bold"), f"\n{' '.join(found.unused)}\n")
        say(("VOCABULARY", "bold"), f"\n{found.vocabulary}")
    if not found.gaps:
        raise typer.Exit(1)


@app.command()
def tree(
    path: _Tree = None,
    jaccard: Annotated[
        bool, typer.Option("--jaccard", help="Compare the vocabularies of siblings.")
    ] = False,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the ways and checks of a tree, with their depth, vocabulary and size."""
    from waysd.authoring import tree

    members, top = _members(path, project, ways)
    nodes, overlaps = tree.nodes(members, top), tree.sibling_overlaps(members)
    if as_json:
        print_json({"nodes": nodes} | ({"jaccard": overlaps} if jaccard else {}))
        return
    columns = [Column("id"), Column("depth", format="d"), Column("type")]
    columns += [Column("threshold", format="g"), Column("vocabulary_size", "vocabulary", "d")]
    print_table([*columns, Column("tokens", format="d")], nodes)
    if jaccard:
        say()
        names = [Column("way_a", "way"), Column("way_b", "sibling")]
        print_table(
            [*names, Column("jaccard", format=".2f"), Column("shared", "shared words")],
            [{**pair, "shared": " ".join(pair["shared"])} for pair in overlaps],
        )


@app.command()
def budget(
    path: _Tree = None,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what a tree costs in tokens: each way, each path from top to leaf, and all at once."""
    from waysd.authoring import tree

    members, top = _members(path, project, ways)
    nodes = sorted(tree.nodes(members, top), key=lambda node: -node["tokens"])
    chains, total = tree.chains(members), sum(map(tree.tokens, members))
    if as_json:
        print_json({"ways": nodes, "paths": chains, "worst_case": total})
        return
    tokens = Column("tokens", format=",d")
    print_table([tokens, Column("type"), Column("id")], nodes)
    if long := [chain for chain in chains if chain["ways"][1:] or not chain["fits_one_call"]]:
        say()
        print_table(
            [tokens, Column("ways", "path"), Column("note")],
            [
                {"tokens": chain["tokens"], "ways": " > ".join(chain["ways"])}
                | {"note": "" if chain["fits_one_call"] else "too long for one hook call"}
                for chain in long
            ],
        )
    say()
    dearest = chains[0]["tokens"]
    say(f"The dearest path costs {dearest:,} tokens, and everything at once {total:,}.")


@app.command()
def template(
    way: Annotated[str, typer.Argument(help="Its id, such as shop/billing.")],
    description: Annotated[
        str, typer.Option("--description", "-d", help="The situation, in one line.")
    ] = "",
    vocabulary: Annotated[
        str, typer.Option("--vocabulary", "-V", help="Default: the description's words.")
    ] = "",
    scope: Annotated[str, typer.Option(help="Any of agent, subagent, teammate.")] = "agent",
    shared: _Shared = False,
    ways: _Folder = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a new way, by default in this project. No file is overwritten."""
    from waysd.authoring.template import create

    path = create(
        _destination(project, ways, shared), way.strip("/"), description, vocabulary, scope
    )
    if as_json:
        print_json({"way": way.strip("/"), "file": str(path)})
    else:
        say(f"Wrote {path}.")
        say('Write its body, then try it: ways author match "what a user would type"')


@app.command()
def recipes(
    name: Annotated[str | None, typer.Argument(help="The one to copy. Default: list all.")] = None,
    shared: _Shared = False,
    ways: _Folder = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the ready-made rules, or copy one with its tests, by default into this project."""
    from waysd.authoring import recipes

    if name is None:
        rows = [{"name": w.id, "description": w.description} for w in recipes.recipes().values()]
        if as_json:
            print_json({"recipes": rows})
        else:
            print_table([Column("name"), Column("description")], rows)
        return
    root = _destination(project, ways, shared)
    path = recipes.copy(name, root)
    if as_json:
        print_json({"way": name, "file": str(path)})
        return
    say(f"Wrote {path}.")
    say("Fit its paths and commands to your project, then try it: ways test")
    if root.project:
        say("It can stop a call or continue a turn once the project is trusted: ways trust")


def _destination(project: Path | None, ways: Path | None, shared: bool) -> "Root":
    from waysd.corpus.way_folders import project_root
    from waysd.engine.way import Root

    if ways or shared:
        return Root("extra", os.path.abspath(ways or paths.config_home() + "/agent-ways/ways"))
    return project_root(project_or_current(project))


def _members(
    path: str | None, project: Path | None, ways: list[Path] | None
) -> "tuple[list[Way], str]":
    from waysd.base.rows import located
    from waysd.lint.places import tree_at

    corpus, top = tree_at(path, roots_for(project, ways))
    for problem in (problem for problem in corpus.problems if not problem.is_warning):
        say(("warning: ", "yellow"), located(problem), stderr=True)
    if not (members := [*corpus.ways.values(), *corpus.checks.values()]):
        raise MisuseError(f"there are no ways in {path or 'force here'}")
    return members, top
