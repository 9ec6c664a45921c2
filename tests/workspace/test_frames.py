"""Every caller's frame is completed by the same rules."""

from dataclasses import fields

import pytest

from waysd.engine.frame import Frame, Lane
from waysd.engine.lanes import BY_KIND
from waysd.workspace.frames import as_if_sent, assemble


def test_only_a_command_has_the_transcript_read_for_it():
    def unread():
        pytest.fail("the transcript was read")

    assert assemble(Frame(Lane.COMMAND), "/p", "reply", lambda: "prose").context == "prose"
    assert assemble(Frame(Lane.PROMPT), "/p", "reply", unread).context == "reply"
    assert assemble(Frame(Lane.FILE), "/p", "reply", unread) == Frame(Lane.FILE, project="/p")


def test_a_made_up_frame_is_placed_and_redacted_as_the_hooks_is():
    assert as_if_sent(Frame(Lane.FILE, path="a/../b.py"), "/p").path == "/p/b.py"
    secret = "PASSWORD=hunter2 make"
    sent = as_if_sent(Frame(Lane.COMMAND, secret, secret, context=secret), "/p")
    assert (sent.cwd, sent.project, sent.typed) == ("/p", "/p", secret)
    assert "PASSWORD" in sent.context
    assert "hunter2" not in sent.text + sent.command + sent.context


@pytest.mark.parametrize("lane", Lane)
def test_each_lane_can_be_read_back_from_the_record(lane):
    assert BY_KIND[lane.kind] is Lane(lane.value) is lane
    assert lane.rules.subject in {"", *(field.name for field in fields(Frame))}
