"""`ways author lint`."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from waysd.base.errors import MisuseError
from waysd.base.project import like_in, resolve
from waysd.base.tables import Column, print_table
from waysd.base.terminal import print_json, say, say_lines
from waysd.cli.author.options import WaysOption, roots_for
from waysd.cli.options import JsonOption, ProjectOption, project_or_current

if TYPE_CHECKING:
    from waysd.engine.way import Root
    from waysd.lint.places import Part
    from waysd.lint.way_rules import LintMessage

app = typer.Typer()

_STYLES = {"error": "bold red", "warning": "yellow", "note": "dim"}


@app.command()
def lint(
    paths: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders or ids. Default: the project's ways, else the others."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if there is an error.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 for a warning too.")] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="Mend what can be mended. Nothing is deleted.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Let --fix run with no path.")] = False,
    shared: Annotated[
        bool, typer.Option("--global", help="The ways that all projects share.")
    ] = False,
    schema: Annotated[bool, typer.Option("--schema", help="List the frontmatter keys.")] = False,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name what is wrong in ways, their sidecars and the settings, by file and line."""
    from waysd.lint.fix import fix_file
    from waysd.lint.places import Part
    from waysd.lint.run import lint as lint_part
    from waysd.workspace.settings.layers import read_settings

    if schema:
        return _show_schema(as_json)
    if fix and not (paths or ways or everything):
        raise MisuseError("--fix rewrites files: name a path, or add --all")
    roots = roots_for(project, ways)
    presets = read_settings(here := project_or_current(project)).refire_presets
    parts = [part for path in paths or () for part in _named(path, roots)]
    parts = parts or [Part(root) for root in _by_default(roots, here, shared=shared)]
    fixes = []
    # The bundled ways belong to the package, and are changed only when asked for by path.
    for part in (part for part in parts if fix and (paths or ways or not part.is_bundled)):
        watch = part.scan().watch
        for path in lint_part(part, roots, presets).files:
            fixes += [{"file": path, "change": change} for change in fix_file(path, watch)]
    results = [lint_part(part, roots, presets) for part in parts]
    beside = [] if ways else _beside(parts, "" if paths or shared else here, by_default=not paths)
    findings = sorted({*beside, *(finding for result in results for finding in result.findings)})
    files = len({path for result in results for path in result.files})
    levels = Counter(str(finding.level) for finding in findings)
    if as_json:
        counts = {f"{level}s": levels[level] for level in _STYLES}
        print_json({"files": files, **counts, "findings": findings, "fixes": fixes})
    else:
        say_lines([f"{_short(f['file'])}: ", ("fixed", "green"), f": {f['change']}"] for f in fixes)
        say_lines(
            [f"{_short(f.file)}:{f.line}: ", (f.level, _STYLES[f.level]), f": {f.message}"]
            for f in findings
        )
        places = ", ".join(_short(part.path) for part in parts) or "no folder of ways"
        summary = ", ".join(_counted(levels[level], level) for level in _STYLES)
        say(f"{_counted(files, 'file')} in {places}: {summary}.")
    if (levels["error"] and (check or strict)) or (levels["warning"] and strict):
        raise typer.Exit(1)
    return None


def _named(path: str, roots: "list[Root]") -> "list[Part]":
    """A project stands for the folders that its `roots` adds, too."""
    from waysd.lint.places import Part, locate
    from waysd.lint.run import listed_roots

    part = locate(path, roots)
    listed = [Part(root) for root in listed_roots(os.path.abspath(path))]
    return [part, *listed] if part.root.project or not listed else listed


def _by_default(roots: "list[Root]", here: str, *, shared: bool) -> "list[Root]":
    """In a worktree, not the main checkout's files."""
    top = resolve(here).top
    present = [root for root in roots if os.path.isdir(root.path)]
    present = [it for it in present if not it.project or like_in(top, it.project) == it.project]
    own = [root for root in present if root.name == "project"]
    return own if own and not shared else [root for root in present if root not in own]


def _beside(parts: "list[Part]", here: str, *, by_default: bool) -> "Iterator[LintMessage]":
    """Settings, and a project's rules for other tools, go with the whole of its ways."""
    from waysd.lint.run import lint_project, lint_settings

    whole = [part.root for part in parts if not (part.below or part.name)]
    projects = {root.project for root in whole if root.project}
    if any(root.name == "user" for root in whole) or (by_default and not projects):
        yield from lint_settings("")
    for project in projects | ({here} if here else set()):
        yield from lint_project(project)
    for path in {os.path.realpath(part.path) for part in parts if part.name}:
        either = [*lint_settings(""), *lint_settings(os.path.dirname(os.path.dirname(path)))]
        yield from (finding for finding in either if os.path.realpath(finding.file) == path)


def _show_schema(as_json: bool) -> None:
    from waysd.corpus.way_file import KEYS

    rows = [{"key": key, "value": value, "meaning": text} for key, (value, text) in KEYS.items()]
    if as_json:
        print_json({"keys": rows})
    else:
        print_table([Column("key"), Column("value"), Column("meaning")], rows)


def _short(path: str) -> str:
    here = Path.cwd()
    return str(Path(path).relative_to(here)) if Path(path).is_relative_to(here) else path


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
