"""What is owed outlasts the daemon and the context."""

import sqlite3
from contextlib import closing

import pytest

from tests.session.test_obligations import EDIT, RULE, is_stopped
from tests.support.direct import DirectSession, hookclient
from tests.support.home import write_way


@pytest.mark.parametrize("store_text", [True, False])
def test_a_debt_survives_a_restart_unless_no_text_is_stored(home, monkeypatch, store_text):
    monkeypatch.setenv("HOME", str(home.path))
    home.start()
    with home.client() as api:
        session = DirectSession(home, api)
        write_way(session.ways, "tested", interrupt="firm", **RULE)
        session.configure(f"store_text: {str(store_text).lower()}\n")
        session.trust()
        for event in ("PreToolUse", "PostToolUse"):
            session.call(*EDIT[:2], event, tool_use_id="edit")
        session.send("SessionStart", source="compact")
        assert is_stopped(session, "first")
        session.stored()
    hookclient("stop")
    with closing(sqlite3.connect(home.state / "store.sqlite3")) as db:
        assert ("a.py" in str(db.execute("SELECT * FROM ledger").fetchall())) is store_text
    home.start()
    with home.client() as session._api:
        assert is_stopped(session) is store_text
