"""The reports of `ways tune`, and `ways events-log-path`."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated

import typer

from hookclient import paths
from waysd.base.project import resolve
from waysd.base.tables import Column, Row, print_table, write_csv
from waysd.base.terminal import print_json, say
from waysd.base.wording import one_line, some
from waysd.cli.options import (
    CsvOption,
    JsonOption,
    WayFilterOption,
    current_project,
)
from waysd.history.reports import stats_text
from waysd.history.reports.precision import PrecisionRow, precision_rows
from waysd.history.reports.selection import Selection
from waysd.history.reports.stats import build
from waysd.record.log import Skipped

_Days = Annotated[int | None, typer.Option(min=1, max=100_000, help="Only the last N days.")]
_Project = Annotated[
    Path | None, typer.Option(help="This folder and those beneath it. Default: the current one.")
]
_Global = Annotated[bool, typer.Option("--global", help="Every project.")]
_AtLeast = Annotated[int, typer.Option("--min", min=1, help="Only ways with this many or more.")]
_WAY = Column("way")
_SPAN_WIDTH = 30


@dataclass(frozen=True)
class Output:
    as_json: bool
    as_csv: bool

    def __post_init__(self) -> None:
        if self.as_json and self.as_csv:
            raise typer.BadParameter("give --json or --csv, not both")

    def table(self, columns: Sequence[Column], rows: Sequence[Row], if_empty: str = "") -> None:
        """CSV has every field of the rows; text has `columns`."""
        if self.as_csv:
            keys = [column.key for column in columns] + [key for row in rows for key in row]
            write_csv(list(dict.fromkeys(keys)), rows)
        elif not rows:
            say(if_empty)
        else:
            print_table(columns, rows)


def note_skipped(skipped: Skipped) -> None:
    """On stderr, so that it spoils no JSON or CSV."""
    if words := str(skipped):
        say((f"Skipped in the log: {words}.", "yellow"), stderr=True)


def events_log_path(as_json: JsonOption = False) -> None:
    """Print where the event log is."""
    if as_json:
        print_json({"path": paths.event_log()})
    else:
        typer.echo(os.fsencode(paths.event_log()))


def stats(
    days: _Days = None,
    project: _Project = None,
    everywhere: _Global = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Count fires by way, trigger and model."""
    output, selection = Output(as_json, as_csv), _select(days, project, everywhere)
    found = build(selection)
    if output.as_json:
        print_json(found)
    elif output.as_csv:
        outcomes = found["decisions"]["outcomes"]
        names = sorted({name for counts in outcomes.values() for name in counts})
        rows = ({"way": way} | dict.fromkeys(names, 0) | n for way, n in outcomes.items())
        write_csv(["way", *names], rows)
    else:
        say((str(selection), "bold"))
        if found["total_events"]:
            stats_text.show(found)
        else:
            say(_nothing("Nothing is logged", selection))
    note_skipped(selection.skipped)


def precision(
    min_sessions: Annotated[int, typer.Option(min=0, help="With fewer, a way is `low-n`.")] = 5,
    flag_threshold: Annotated[
        float, typer.Option(min=0, max=1, help="The share of wrong fires that is flagged.")
    ] = 0.5,
    project: Annotated[
        Path | None, typer.Option(help="This folder and those beneath it. Default: every project.")
    ] = None,
    way: WayFilterOption = "",
    days: _Days = None,
    matched: Annotated[
        bool, typer.Option("--matched", help="Also ways that have verdicts but never fired.")
    ] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Find ways that fire in sessions about something else, or that judge or user rejects."""
    output, selection = Output(as_json, as_csv), _select(days, project, everywhere=not project)
    found = precision_rows(selection.events(), min_sessions, flag_threshold)
    every = [row for row in found if way in row.way]
    rows = [row for row in every if row.sessions or matched]
    if output.as_json:
        print_json(rows)
    elif output.as_csv:
        write_csv([field.name for field in fields(PrecisionRow)], map(asdict, rows))
    else:
        flagged = [asdict(row) | {"advice": row.advice} for row in rows if row.advice]
        few = sum(row.flag == "low-n" and not row.verdict for row in rows)
        say((str(selection), "bold"), f": {some(len(rows), 'way')}, {few} with too little data")
        output.table(_precision_columns(flagged), flagged, if_empty="None is flagged.")
        if unfired := len(every) - len(rows):
            say(f"--matched adds {some(unfired, 'way')} with verdicts or feedback but no fire.")
    note_skipped(selection.skipped)


def _precision_columns(rows: Sequence[Row]) -> list[Column]:
    opinions = [
        *_counts("judged"),
        Column("judge_rejected", "rejected", ","),
        *(Column(f"feedback_{word}", word, ",") for word in ("right", "wrong", "missed")),
        Column("verdict"),
    ]
    return [
        _WAY,
        Column("sessions", format=","),
        Column("off_class", "off", ","),
        Column("irrelevance_rate", "off %", ".0%"),
        Column("spread", format=","),
        Column("top_off_trigger", "trigger"),
        Column("flag"),
        *(column for column in opinions if any(row[column.key] for row in rows)),
        Column("advice"),
    ]


def tokens(
    days: _Days = None,
    project: _Project = None,
    everywhere: _Global = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """Show how many tokens of context each way has cost."""
    from waysd.history.reports import per_way

    output, selection = Output(as_json, as_csv), _select(days, project, everywhere)
    corpus, _ = per_way.installed(selection.project or current_project())
    rows = per_way.tokens(selection, corpus)
    columns = [_WAY, *_counts("tokens"), Column("share", format=".0%")]
    columns += _counts("fires", "redisclosures", "checks", "tokens_each")
    advice = f"About {some(sum(row['tokens'] for row in rows), 'token')} in all."
    if unpriced := sum(row["unpriced"] for row in rows):
        advice += f" Logged with no cost, and priced from today's file if any: {unpriced:,}."
    _report(output, selection, columns, rows, _nothing("No way has fired", selection), advice)


def unused(
    days: _Days = None,
    project: _Project = None,
    everywhere: _Global = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List the installed ways that have never fired."""
    from waysd.history.reports import per_way

    output, selection = Output(as_json, as_csv), _select(days, project, everywhere)
    corpus, off = per_way.installed(selection.project or current_project())
    rows = per_way.unused(selection, corpus, off)
    advice = f"{len(rows)} of {some(len(corpus.ways), 'way')}. `hookclient why WAY` says more."
    columns = [_WAY, Column("root"), Column("why")]
    _report(output, selection, columns, rows, "No installed way is unused.", advice)


def near_misses(
    at_least: _AtLeast = 2,
    days: _Days = None,
    project: _Project = None,
    everywhere: _Global = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List the ways that keep falling just under the bar."""
    from waysd.history.reports import per_way

    output, selection = Output(as_json, as_csv), _select(days, project, everywhere)
    rows = per_way.near_misses(selection, at_least)
    margins = [Column(key, format=".3f") for key in ("mean_margin", "least_margin")]
    columns = [_WAY, *_counts("near_misses", "fires"), *margins, Column("closest_prompt")]
    empty = _nothing(f"No way has just missed {some(at_least, 'time')}", selection)
    advice = "If a way should have fired, add the prompt to its examples."
    _report(output, selection, columns, rows, empty, advice)


def vetoed(
    at_least: _AtLeast = 2,
    days: _Days = None,
    project: _Project = None,
    everywhere: _Global = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
) -> None:
    """List the patterns that keep matching prompts about something else."""
    from waysd.history.reports import per_way

    output, selection = Output(as_json, as_csv), _select(days, project, everywhere)
    rows = per_way.vetoed(selection, at_least)
    for row in () if as_json else rows:
        spans = row["spans"].items()
        row["spans"] = ", ".join(f"{one_line(span, _SPAN_WIDTH)} ({n:,})" for span, n in spans)
    columns = [_WAY, *_counts("vetoes", "keyword_fires"), Column("veto_rate", format=".0%")]
    empty = _nothing(f"No pattern was vetoed {some(at_least, 'time')}", selection)
    advice = "Narrow a pattern that is too wide. If its matches are right, set `pattern_strict`."
    _report(output, selection, [*columns, Column("spans", "matched")], rows, empty, advice)


def _select(days: int | None, project: Path | None, everywhere: bool) -> Selection:
    if project and everywhere:
        raise typer.BadParameter("give --project or --global, not both")
    here = os.path.abspath(project) if project else resolve(current_project()).top
    return Selection(None if everywhere else here, days)


def _counts(*keys: str) -> list[Column]:
    return [Column(key, format=",") for key in keys]


def _nothing(what: str, selection: Selection) -> str:
    return f"{what} here. --global covers every project." if selection.project else f"{what}."


def _report(
    output: Output,
    selection: Selection,
    columns: Sequence[Column],
    rows: Sequence[Row],
    if_empty: str,
    advice: str,
) -> None:
    if output.as_json:
        print_json(asdict(selection) | {"ways": rows})
    elif output.as_csv:
        output.table(columns, rows)
    else:
        say((str(selection), "bold"))
        output.table(columns, rows, if_empty)
        if rows:
            say(("\n" + advice, "dim"))
    note_skipped(selection.skipped)


OF_TUNE = (stats, precision, tokens, unused, near_misses, vetoed)
