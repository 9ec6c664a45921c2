"""Sessions that post straight to the shared daemon, and commands run in this process."""

import contextlib
import json
import sqlite3

from typer.testing import CliRunner

from tests.support.home import Session, eventually, guidance, hook_output
from waysd.cli.app import app


class DirectSession(Session):
    """The real daemon, without the cost of a process for each call."""

    def __init__(self, home, api):
        super().__init__(home, home.session().project)
        self._api = api

    def post(self, payload, late=False):
        """`late`: the hook's deadline has passed."""
        sent = {"X-Deadline": "1"} if late else {}
        return self._api.post("/v1/hook", content=json.dumps(payload), headers=sent).text

    def send(self, event, late=False, **fields):
        return guidance(self.post(self.payload(event, **fields), late=late))

    def call(self, tool, arguments, event="PreToolUse", **fields):
        payload = self.payload(event, tool_name=tool, tool_input=arguments, **fields)
        return hook_output(self.post(payload))

    def edit(self, path, late=False, **fields):
        return guidance(self.post(self.edit_payload(path, **fields), late=late))

    def indexed(self):
        self._api.post("/v1/match", json={"prompt": "x", "project": str(self.project)})
        return self

    def stored(self):
        """A frame is stored just after its reply, so wait for one more call's to be."""
        earlier = self.count_frames("news")
        self.send("Stop", stop_hook_active=True)
        eventually(lambda: self.count_frames("news") > earlier)
        return self

    def count_frames(self, kind):
        with contextlib.closing(sqlite3.connect(self.home.state / "store.sqlite3")) as db:
            query = "SELECT count(*) FROM frames WHERE session = ? AND kind = ?"
            return db.execute(query, (self.id, kind)).fetchone()[0]


def hookclient(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout
