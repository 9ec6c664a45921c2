"""`replay`."""

import json
import os
from dataclasses import asdict
from typing import Annotated

import typer

from hookclient.commands.options import SessionOption, SessionProjectOption
from hookclient.replay import follow as following
from hookclient.replay import sessions, story, timeline, upstream_json
from hookclient.replay.session import Session
from hookclient.terminal import JsonOption, errors_as_json, print_json, say_lines


def replay(
    session: SessionOption = None,
    project: SessionProjectOption = None,
    anywhere: Annotated[bool, typer.Option("--all", help="The latest of any project.")] = False,
    as_list: Annotated[bool, typer.Option("--list", help="List the sessions instead.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="With --list: how many; 0 is all.")] = 50,
    way: Annotated[str | None, typer.Option(help="Only ways with this in their id.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep showing turns.")] = False,
    matched: Annotated[
        bool,
        typer.Option("--matched", help="Every call with its best scores; in JSON, blocked ways."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a session turn by turn: what fired, and what was held back."""
    folder = os.path.abspath(project) if project else None
    with errors_as_json(as_json):
        if as_list:
            _list(folder, limit, as_json=as_json)
        elif follow:
            _follow(session, folder, way, anywhere=anywhere, matched=matched, as_json=as_json)
        else:
            found = sessions.find(session, folder, anywhere=anywhere)
            _show(found, way, matched=matched, as_json=as_json)


def _list(project: str | None, limit: int, *, as_json: bool) -> None:
    found = sessions.list_sessions(project, limit or None)
    if as_json:
        print_json({"sessions": [asdict(row) for row in found]})
    else:
        timeline.show_list(found)


def _show(session: Session, way: str | None, *, matched: bool, as_json: bool) -> None:
    told = story.about_way(story.tell(session), way) if way else story.tell(session)
    if as_json:
        ours = {"turns": told, "skipped": session.skipped, "notes": session.notes}
        print_json(upstream_json.build(session, matched=matched, way=way or "") | ours)
    else:
        timeline.show(session, told, everything=matched)


def _follow(
    prefix: str | None,
    project: str | None,
    way: str | None,
    *,
    anywhere: bool,
    matched: bool,
    as_json: bool,
) -> None:
    current = None
    try:
        for session, told in following.news(prefix, project, anywhere=anywhere):
            told = story.about_way(told, way) if way else told
            if as_json:
                for turn in told:
                    print(json.dumps({"session": session.id, **asdict(turn)}), flush=True)
                continue
            title = timeline.title(session, told) if session.id != current else ()
            say_lines([*title, *timeline.turns(told, everything=matched)])
            current = session.id
    except KeyboardInterrupt:
        return
