"""Counting and clearing cooldowns, which live in the store and in a running daemon's memory."""

from contextlib import closing
from pathlib import Path

from hookclient import paths
from waysd.base import daemon_client
from waysd.record import stored


def by_session(session: str | None) -> dict[str, int]:
    """None is every session."""
    rows = stored.query(
        "SELECT session, count(*) FROM agents, json_each(state, '$.marks')"
        " WHERE session = coalesce(?, session) GROUP BY session",
        session,
    )
    return dict(rows)


def clear(session: str | None) -> None:
    if daemon_client.reset_in_daemon(session) or not Path(paths.store()).exists():
        return
    from waysd.record.store import Store
    from waysd.session.sessions import Sessions

    with closing(Store(Path(paths.store()))) as store:
        Sessions(store).reset(session)
