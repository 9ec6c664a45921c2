"""Rules in replay, `why` and what-if."""

import json
import time

import pytest

from tests.support.home import eventually, write_file, write_way
from waysd.history.replay import difference, sessions
from waysd.history.replay.story import tell
from waysd.history.whatif.rerun import rerun
from waysd.history.why.inquiry import inquire
from waysd.record.formats import timestamp

NO_PRINT = {"paths": "app/**", "except": "test_*", "adds": "print", "interrupt": "true"}
LINT = {"paths": "app/**", "run": "^make lint", "before": "stop"}


class Agent:
    """Writes a transcript as it works, and calls the hook if it is `hooked`."""

    def __init__(self, session, library):
        self.session, self.library, self.calls, self.hooked = session, library, 0, True

    def row(self, kind, *content):
        row = {"type": kind, "sessionId": self.session.id, "cwd": str(self.session.project)}
        row |= {"timestamp": timestamp(time.time()), "message": {"content": content}}
        with self.session.transcript.open("a") as file:
            print(json.dumps(row), file=file)

    def use(self, tool, **arguments):
        self.calls += 1
        call = f"call-{self.calls}"
        self.row("assistant", {"type": "tool_use", "id": call, "name": tool, "input": arguments})
        said = self.hooked and self.session.call(tool, arguments, tool_use_id=call)
        is_denied = bool(said) and said.get("permissionDecision") == "deny"
        self.row("user", {"type": "tool_result", "tool_use_id": call, "is_error": is_denied})
        if self.hooked and not is_denied:
            result = {"stdout": "", "stderr": ""}
            self.session.call(
                tool, arguments, "PostToolUse", tool_use_id=call, tool_response=result
            )

    def edit(self, name, new):
        path = write_file(self.session.project / name, "old\n")
        self.use("Edit", file_path=str(path), old_string="old", new_string=new)

    def stop(self):
        self.row("assistant", {"type": "text", "text": "Done."})
        if self.hooked:
            count = lambda: sum(map(self.session.count_frames, ("news", "stop")))  # noqa: E731
            earlier = count()
            self.session.post(self.session.payload("Stop", last_assistant_message="Done."))
            eventually(lambda: count() > earlier)

    def why(self, way, turn, session=None):
        found = inquire(self.library, way, turn, session or self.session.id, None, "")
        return found["cause"], " ".join(finding.explanation for finding in found["findings"])

    def changes(self, against):
        before, after = rerun(self.library, self.session.id, None, against, None)
        found = difference.compare(before, after).changes
        return [(c.change, c.way, c.label) for c in found], after.notes


@pytest.fixture
def agent(direct, library):
    direct.configure("bundled: false")
    return Agent(direct, library)


def test_a_stopped_call_and_the_silences_around_it(agent):
    write_way(agent.session.ways, "quiet", **NO_PRINT)
    agent.session.trust()
    agent.edit("app/a.txt", "print(1)")
    agent.edit("app/test_a.txt", "print(1)")
    agent.edit("app/a.txt", "log(1)")
    agent.use("Bash", command="ls")
    agent.stop()
    [line] = tell(sessions.load(agent.session.id))[0].lines
    assert (line.verb, "app/a.txt" in line.why, line.cooldown) == ("stopped", True, None)
    causes = [agent.why("quiet", turn)[0] for turn in (1, 2, 3, 4)]
    assert causes == ["stopped", "rule_unmet", "rule_kept", "no_match"]
    assert "`except`" in agent.why("quiet", 2)[1]
    assert agent.changes(agent.session.ways) == ([], [])


def test_a_continued_turn_and_what_met_the_obligation(agent):
    write_way(agent.session.ways, "linted", **LINT)
    agent.session.trust()
    agent.edit("app/a.txt", "new")
    agent.stop()
    agent.edit("app/b.txt", "new")
    agent.use("Bash", command="make lint")
    agent.stop()
    told = tell(sessions.load(agent.session.id))
    assert [(t.label, line.verb) for t in told for line in t.lines] == [("stop", "continued")]
    assert agent.why("linted", 2)[0] == "continued"
    cause, words = agent.why("linted", 4)
    assert (cause, "make lint" in words) == ("rule_kept", True)
    assert agent.changes(agent.session.ways) == ([], [])


def test_a_new_rule_is_decided_by_the_transcript_or_not_at_all(agent, tmp_path):
    agent.row("user", {"type": "text", "text": "go on"})
    agent.edit("app/a.txt", "print(1)")
    agent.stop()
    write_way(tmp_path, "quiet", **NO_PRINT)
    write_way(tmp_path, "linted", **LINT)
    changes, _ = agent.changes(tmp_path)
    assert sorted(changes) == [("gained", "linted", "stop"), ("gained", "quiet", "edit")]
    agent.session.transcript.unlink()
    changes, notes = agent.changes(tmp_path)
    assert (changes, "cannot be decided" in notes[-1]) == ([], True)


def test_why_on_a_transcript_that_no_hook_saw(agent, tmp_path):
    write_way(agent.session.ways, "quiet", **NO_PRINT)
    agent.hooked = False
    agent.row("user", {"type": "text", "text": "go on"})
    agent.edit("app/a.txt", "log(1)")
    agent.edit("app/a.txt", "print(1)")
    agent.stop()
    causes = [agent.why("quiet", turn, str(agent.session.transcript))[0] for turn in (2, 3)]
    assert causes == ["rule_kept", "rule_broken"]
    write_way(tmp_path / ".claude/ways", "ours", **NO_PRINT)
    found = inquire(agent.library, "ours", 3, str(agent.session.transcript), None, str(tmp_path))
    assert found["cause"] == "rule_broken"


def test_a_read_is_a_turn_only_if_it_brought_a_way(agent):
    write_way(agent.session.ways, "notes", paths="notes/**")
    for name in ("other.txt", "notes/a.txt"):
        agent.use("Read", file_path=str(agent.session.project / name))
    agent.stop()
    [turn] = tell(sessions.load(agent.session.id))
    assert (turn.label, turn.text, turn.lines[0].verb) == ("read", "notes/a.txt", "fired")
    assert agent.why("notes", 1)[0] == "fired"
    assert agent.changes(agent.session.ways) == ([], [])
