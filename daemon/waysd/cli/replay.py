"""`replay`."""

import json
import os
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from waysd.base import files
from waysd.base.terminal import print_json, say, say_lines
from waysd.cli.options import (
    AnywhereOption,
    JsonOption,
    SessionOption,
    SessionProjectOption,
    WayFilterOption,
)
from waysd.history.replay import difference, page, sessions, story, timeline, upstream_json
from waysd.history.replay import follow as following
from waysd.history.replay.session import Session


def replay(
    session: SessionOption = None,
    project: SessionProjectOption = None,
    anywhere: AnywhereOption = False,
    as_list: Annotated[bool, typer.Option("--list", help="List the sessions instead.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="With --list: how many; 0 is all.")] = 50,
    way: WayFilterOption = "",
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep showing turns.")] = False,
    matched: Annotated[
        bool,
        typer.Option("--matched", help="Every call with its best scores; in JSON, blocked ways."),
    ] = False,
    against: Annotated[
        Path | None,
        typer.Option(exists=True, help="Decide it again with this folder's ways and settings."),
    ] = None,
    transcript: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Decide an agent's transcript instead."),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write a page to this file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show a session turn by turn: what fired, and what was held back."""
    folder = os.path.abspath(project) if project else None
    if as_list + follow + bool(against or transcript or html) > 1:
        raise typer.BadParameter(
            "--list and --follow go with neither each other, --html nor what-if"
        )
    if as_list:
        listed = sessions.list_sessions(folder, limit or None)
        return print_json({"sessions": listed}) if as_json else timeline.show_list(listed)
    if follow:
        news = following.news(session, folder, anywhere=anywhere)
        return _follow(news, way, matched=matched, as_json=as_json)
    if against or transcript:
        is_recorded = session or not transcript
        chosen = sessions.choose(session, folder, anywhere=anywhere) if is_recorded else None
        before, found = _decide_again(chosen, transcript, against, folder)
    else:
        before, found = None, sessions.find(session, folder, anywhere=anywhere)
    told = story.about_way(story.tell(found), way)
    compared = difference.compare(before, found, way) if before else None
    simulation = _simulation(against, transcript)
    if html:
        files.write_atomically(html, page.render(found, way, simulation, compared))
        if not as_json:
            say(f"Wrote {html}.")
    if compared:
        print_json(compared.as_json()) if as_json else say_lines([*difference.lines(compared)])
    elif as_json:
        ours: dict[str, object] = {"turns": told, "skipped": found.skipped, "notes": found.notes}
        ours |= {"simulated": bool(simulation), "host": found.host}
        print_json(upstream_json.build(found, matched=matched, way=way) | ours)
    elif not html:
        for remark in filter(None, (simulation, story.filter_remark(way))):
            say(remark)
        turns = timeline.turns(told, everything=matched)
        say_lines([*timeline.title(found, told), *turns, *timeline.remarks(found)])
    return None


def _simulation(against: Path | None, transcript: Path | None) -> str:
    """What tells it from the record. Empty for the record itself."""
    if not (against or transcript):
        return ""
    what = f"the transcript {transcript.name}" if transcript else "the session"
    ways = f"the ways of {against}" if against else "today's ways"
    return f"What if: {what}, decided again with {ways}. The agent was given none of this."


def _decide_again(
    session: str | None, transcript: Path | None, against: Path | None, project: str | None
) -> tuple[Session | None, Session]:
    from waysd.history.whatif.rerun import rerun
    from waysd.workspace.library import Library

    transcript, against = (path and Path(os.path.abspath(path)) for path in (transcript, against))
    with closing(Library()) as library:
        return rerun(library, session, transcript, against, project)


def _follow(news: following.News, way: str, *, matched: bool, as_json: bool) -> None:
    current = None
    with suppress(KeyboardInterrupt):
        for session, every in news:
            told = story.about_way(every, way)
            if as_json:
                for turn in told:
                    print(json.dumps({"session": session.id, **asdict(turn)}), flush=True)
                continue
            title = timeline.title(session, told) if session.id != current else ()
            say_lines([*title, *timeline.turns(told, everything=matched)])
            current = session.id
