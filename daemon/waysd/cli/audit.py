"""`audit`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from waysd.base.errors import UserError
from waysd.base.terminal import Parts, indexing_bar, print_json, say, say_lines
from waysd.base.wording import one_line, some, tokens
from waysd.cli.options import JsonOption, ProjectOption, project_or_current, way_ids
from waysd.record.formats import DEFAULT_HOST

if TYPE_CHECKING:
    from waysd.history.audit.reminders import Reminders
    from waysd.history.audit.report import Report, Tally

_AFTER = {
    "put_right": "put right",
    "repeated": "repeated anyway",
    "ignored": "ignored",
    "unknown": "not known",
}


def audit(
    transcripts: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Files or folders. Default: this project's."),
    ] = None,
    draft: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Only this file, which may lie anywhere."),
    ] = None,
    way: Annotated[
        str | None, typer.Option(help="Only this rule in force.", autocompletion=way_ids)
    ] = None,
    session: Annotated[
        str | None, typer.Option(help="Only this one: the start of its id, or `last`.")
    ] = None,
    examples: Annotated[int, typer.Option(min=0, help="How many for each rule and section.")] = 3,
    latest: Annotated[
        int,
        typer.Option(min=0, help="Try CLAUDE.md on this many of the latest sessions; 0 for none."),
    ] = 20,
    case: Annotated[
        str | None,
        typer.Option(metavar="SESSION:TURN", help="Print that breach as a case for `ways test`."),
    ] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count how often past sessions broke your rules, and what of CLAUDE.md would come back."""
    from waysd.history.audit import cases, reminders, report, sources

    if draft and way:
        raise typer.BadParameter("give --draft or --way, not both")
    here = project_or_current(project)
    rules = sources.draft(here, draft) if draft else sources.in_force(here, way)
    for problem in rules.problems:
        where = f"{problem.file}:{problem.line}"
        say(("warning: ", "yellow"), f"{where}: {problem.message}", stderr=True)
    with_sections = latest and not (draft or way or case) and reminders.has_sections(here)
    if not (rules.ways or with_sections):
        raise UserError("no rule is in force here; `ways author recipes` lists some to start from")
    if case:
        session, _, turn = case.rpartition(":")
        if not (session and turn.isdecimal() and (draft or way)):
            raise typer.BadParameter("--case takes SESSION:TURN, and needs --draft or --way")
        path = sources.transcripts(here, transcripts or [], session)[-1]
        found = [cases.of_breach(rules, path, session, int(turn))]
        return print_json(found) if as_json else print(cases.as_yaml(found), end="")
    files = sources.transcripts(here, transcripts or [], session)
    with indexing_bar("Reading transcripts") as progress:
        counted = report.run(rules, files, examples, progress)
    back = reminders.run(here, files[-latest:], examples) if with_sections else None
    if as_json:
        return print_json(vars(counted) | {"claude_md": back})
    return say_lines([*_lines(counted), *(_of_sections(back, counted.sessions) if back else ())])


def _lines(report: "Report") -> Iterator[Parts]:
    from waysd.hosts.known import title_of

    calls = "command or edit" if report.calls == 1 else "commands and edits"
    hosts = ", ".join(f"{title_of(host)} {count:,}" for host, count in sorted(report.hosts.items()))
    whose = "" if report.hosts.keys() == {DEFAULT_HOST} else f" ({hosts})"
    yield [f"{some(report.sessions, 'session')}{whose}, {report.calls:,} {calls}"]
    met = [tally for tally in report.rules if tally.occasions or tally.after_speaking["spoke"]]
    for tally in sorted(met, key=lambda tally: -tally.breaches):
        yield []
        yield from _of_rule(tally)
    if idle := [tally.way for tally in report.rules if tally not in met]:
        yield [(f"\nNo occasion: {', '.join(idle)}.", "dim")]
    passed = [some(len(report.unread), "file") + " with no session"] if report.unread else []
    if passed := [*passed, *filter(None, [str(report.skipped)])]:
        yield [(f"\nSkipped: {', '.join(passed)}.", "dim")]


def _of_rule(tally: "Tally") -> Iterator[Parts]:
    count = f"broken on {tally.breaches:,} of {some(tally.occasions, 'occasion')}"
    if tally.breaches:
        count += f", in {some(tally.sessions, 'session')}"
    style = "yellow" if tally.breaches else "dim"
    yield [(tally.way, "bold"), "  ", (count, style)]
    if spoke := tally.after_speaking["spoke"]:
        counts = ((tally.after_speaking[key], words) for key, words in _AFTER.items())
        outcomes = ", ".join(f"{count:,} {words}" for count, words in counts if count)
        yield [f"  It spoke {some(spoke, 'time')}: {outcomes}"]
    for example in tally.examples:
        where = f"{example.session}:{example.turn}" + ", a subagent" * example.subagent
        where += f", {_AFTER[example.after]}" if example.after else ""
        yield [f"  {example.time[:10]}  {one_line(example.act, 80)}  ", (where, "dim")]
        yield [f"    {one_line(example.fault, 200)}"]
    for command in tally.examples[0].commands.values() if tally.examples else ():
        yield [(f"  $ {command}", "cyan")]


def _of_sections(back: "Reminders", sessions: int) -> Iterator[Parts]:
    if back.not_run:
        yield [(f"\nCLAUDE.md was not tried, as {back.not_run}", "yellow")]
        return
    returned = [tally for tally in back.sections if tally.times]
    for tally in returned:
        count = f"would have come back {some(tally.times, 'time')}"
        count += f" in {some(tally.sessions, 'session')}, for {some(tally.tokens, 'token')}"
        yield []
        yield [(tally.section, "bold"), "  ", count]
        for it in tally.examples:
            where = f"{it.session}, at {tokens(it.position)} tokens" + ", a subagent" * it.subagent
            yield [f"  {it.time[:10]}  {one_line(it.act, 80)}  ", (where, "dim")]
    tried = "the latest " * (back.sessions < sessions) + some(back.sessions, "session")
    share = f"{len(returned):,} of {some(len(back.sections), 'section')}"
    yield [f"\nIn {tried}, {share} would have come back."]
    if returned:
        each = some(round(back.tokens / back.sessions), "token")
        yield [f"That costs {each} a session; all the sections hold {back.file_tokens:,}."]
    if not back.is_on:
        yield ["`hookclient install --claude-md` switches this on."]
