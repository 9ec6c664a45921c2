"""`ways test`: run the suites, change what was asked for, and report."""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hookclient import paths
from waysd.base.terminal import print_json, say, say_lines
from waysd.cli.options import JsonOption, current_project
from waysd.testing.offline import changes, json_report
from waysd.testing.offline.junit import as_junit
from waysd.testing.offline.loading import Sources, load
from waysd.testing.offline.run import Plan, run
from waysd.testing.offline.text_report import as_lines
from waysd.workspace.ranking.client import Scorer


def _panel(title: str) -> Callable[..., Any]:
    return lambda name, text, **more: typer.Option(name, help=text, rich_help_panel=title, **more)


_what, _passing, _improving, _output = map(_panel, ("What runs", "Passing", "Improving", "Output"))


def _limit(name: str, text: str, highest: float = 1, panel: Callable[..., Any] = _passing) -> Any:
    def is_number(value: float | None) -> float | None:
        if value is not None and math.isnan(value):
            raise typer.BadParameter("it must be a number")
        return value

    return panel(name, text, min=0, max=highest, callback=is_number, metavar="N")


def _folder(name: str, text: str) -> Any:
    return _what(name, text, exists=True, file_okay=False, metavar="DIR")


def run_suites(
    places: Annotated[
        list[Path] | None, typer.Argument(exists=True, metavar="SUITE", help="As --suite.")
    ] = None,
    suite: Annotated[
        list[Path] | None,
        _what(
            "--suite", "A file or a folder. Default: the project's.", exists=True, metavar="PATH"
        ),
    ] = None,
    ways: Annotated[list[Path] | None, _folder("--ways", "Use this folder of ways alone.")] = None,
    skills: Annotated[list[Path] | None, _folder("--skills", "A folder of skills.")] = None,
    project: Annotated[Path | None, _folder("--project", "Default: the current one.")] = None,
    golden: Annotated[bool, _what("--golden", "The golden rows of every root.")] = False,
    way: Annotated[
        list[str] | None, _what("--way", "Only this way's cases, and the negatives.", metavar="ID")
    ] = None,
    tags: Annotated[
        list[str] | None, _what("--filter", "Only cases with this tag.", metavar="TAG")
    ] = None,
    threshold: Annotated[
        float | None, _limit("--threshold", "Fire at this probability.", panel=_what)
    ] = None,
    matcher: Annotated[
        Literal["fused", "reference"] | None, _what("--matcher", "Default: as set.")
    ] = None,
    with_labels: Annotated[
        bool, _what("--with-labels", "Apply your private labels and fit, as the hook does.")
    ] = False,
    simulate: Annotated[bool, _what("--simulate", "Offline, as every run is.")] = False,
    min_direct: Annotated[float, _limit("--min-direct", "Floor for direct golden rows.")] = 0.9,
    min_situational: Annotated[
        float, _limit("--min-situational", "Floor for situational golden rows.")
    ] = 0.75,
    min_recall: Annotated[
        float, _limit("--min-recall", "Floor for the positives of a matrix or a benchmark.")
    ] = 0.75,
    target_f1: Annotated[float | None, _limit("--target-f1", "Fail below this F1.")] = None,
    min_accuracy: Annotated[
        float | None, _limit("--min-accuracy", "Percent of cases that must pass.", 100)
    ] = None,
    max_false_positive: Annotated[
        float | None, _limit("--max-false-positive", "Percent of negatives that may fire.", 100)
    ] = None,
    allow_others: Annotated[
        bool, _passing("--allow-others", "Let other ways fire on a way's golden rows.")
    ] = False,
    allow_skipped: Annotated[
        bool, _passing("--allow-skipped", "Pass although golden rows are left out.")
    ] = False,
    strict: Annotated[
        bool, _passing("--strict", "Fail on coverage gaps and on reused examples.")
    ] = False,
    calibrate: Annotated[
        bool, _improving("--calibrate", "Find the threshold with the best F1.")
    ] = False,
    apply: Annotated[bool, _improving("--apply", "Set it for the project.")] = False,
    rollback: Annotated[bool, _improving("--rollback", "Take back the last --apply.")] = False,
    compare: Annotated[
        str | None, _improving("--compare", "Try another version of a way.", metavar="WAY=FILE")
    ] = None,
    promote: Annotated[bool, _improving("--promote", "Put it in place if it wins.")] = False,
    undo: Annotated[bool, _improving("--undo", "Take back the last --promote.")] = False,
    verbose: Annotated[bool, _output("--verbose", "Show every case in full.")] = False,
    export: Annotated[Path | None, _output("--export", "Write JSON here.", dir_okay=False)] = None,
    junit: Annotated[
        Path | None, _output("--junit", "Write JUnit XML here.", dir_okay=False)
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run suites of prompts and of steps through the real engine, offline."""
    if sum([calibrate, compare is not None, rollback, undo]) > 1:
        raise typer.BadParameter("choose one of --calibrate, --compare, --rollback and --undo")
    if (apply and not calibrate) or (promote and not compare):
        raise typer.BadParameter("--apply goes with --calibrate, and --promote with --compare")
    if apply and (matcher or threshold is not None):
        raise typer.BadParameter("--apply needs the matcher and threshold that are in force")
    overrides = {"semantic_fire_probability": threshold, "matcher": matcher}
    sources = Sources(
        project=_absolute([project])[0] if project else _current_project(),
        suites=_absolute([*(places or []), *(suite or [])]),
        ways=_absolute(ways),
        skills=_absolute(skills),
        every_root=golden or bool(way),
        settings=tuple((key, value) for key, value in overrides.items() if value is not None),
        with_labels=with_labels,
    )
    plan = Plan(
        floors={"direct": min_direct, "situational": min_situational, "positive": min_recall},
        target_f1=target_f1,
        min_accuracy=min_accuracy,
        max_false_positive=max_false_positive,
        tags=tags or (),
        ways=way or (),
        golden_only=golden,
        allow_others=allow_others,
        allow_skipped=allow_skipped,
        strict=strict,
        calibrate=calibrate,
        candidate=None if compare is None else _candidate(compare),
    )
    changed: Path | None
    if rollback or undo:
        take_back = changes.roll_back_threshold if rollback else changes.undo_promotion
        changed, note = take_back(sources.project)
        if as_json:
            print_json({"changed_file": str(changed)})
        else:
            say(note)
        return

    with Scorer() as scorer:
        finished = run(scorer, *load(scorer, sources), plan)
    changed, note = None, changes.offer(finished)
    if apply or promote:
        changed, note = changes.adopt(finished, sources.project)
    report = json_report.as_json(finished) | {"changed_file": changed and str(changed)}
    if as_json:
        print_json(report)
    else:
        say_lines(as_lines(finished, verbose=verbose))
        if note:
            say(note)
    if export:
        _write(export, json.dumps(report, indent=2).encode() + b"\n")
    if junit:
        _write(junit, as_junit(finished))
    if finished.failures:
        raise typer.Exit(1)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _absolute(places: list[Path] | None) -> list[Path]:
    return [Path(os.path.abspath(place)) for place in places or []]


def _current_project() -> Path:
    """The nearest folder with suites or ways of its own, else the current one."""
    here = Path.cwd()
    folders = (folder for folder in (here, *here.parents) if folder != Path(paths.home()))
    own = (f for f in folders if (f / ".claude/tests").is_dir() or (f / ".claude/ways").is_dir())
    return next(own, Path(current_project()))


def _candidate(written: str) -> tuple[str, Path]:
    name, _, file = written.partition("=")
    path = Path(os.path.abspath(os.path.expanduser(file)))
    if not (name and file and path.is_file()):
        cause = f"there is no file {file}" if name and file else "write it as WAY=FILE"
        raise typer.BadParameter(cause, param_hint="--compare")
    return name, path
