"""Editing a way brings Claude the guidance for authors, and then that file's lint findings."""

import pytest

from tests.support.home import write_file, write_way
from waysd.base import data
from waysd.engine import rendering
from waysd.engine.frame import Frame, Lane
from waysd.workspace.ranking.answers import Answerer
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import Target
from waysd.workspace.variant import Variant

SOUND = {"description": "invoices and refunds", "vocabulary": "invoice refund"}
AUTHORING = "knowledge/authoring"


def after_edit(session, path, event="PostToolUse"):
    return session.send(event, tool_name="Edit", tool_input={"file_path": str(path)})


def test_findings_follow_the_edit_and_are_in_the_replay(warm, session):
    write_way(session.ways, "other", scope="nobody")
    path = write_way(session.ways, "billing", **SOUND, patern="x", commands="(")
    heading, error, warning = after_edit(session, path).splitlines()
    assert heading.startswith("Lint findings")
    assert error.startswith(f"{path}:5: error: `commands` does not compile")
    assert warning == f"{path}:4: warning: unknown key `patern`; did you mean `pattern`?"

    [event] = session.events(event="way_linted")
    assert (event["way"], event["findings"], event["errors"]) == ("billing", "2", "1")
    assert "billing  lint findings shown: 2" in warm.hookclient("replay", "--session", session.id)

    write_way(session.ways, "billing", **SOUND)  # with no `refire`, which is only a note
    assert after_edit(session, path) == ""
    assert len(session.events(event="way_linted")) == 1


def test_a_sidecar_written_through_bash(session):
    path = write_way(session.ways, "billing", **SOUND).with_name("billing.examples.jsonl")
    write_file(path, '{"prompt": "refund it", "relevant": true}\nnot json\n')
    command = "cd .claude/ways/billing && echo not json >> billing.examples.jsonl"
    said = session.send("PostToolUse", tool_name="Bash", tool_input={"command": command})
    assert f"{path}:2: error" in said


def test_other_files_failed_edits_and_a_project_that_is_off_bring_nothing(session):
    broken = "---\nscope: nobody\n---\n"
    path = write_file(session.ways / "billing/billing.md", broken)
    assert after_edit(session, write_file(session.project / "docs/docs.md", broken)) == ""
    assert after_edit(session, write_file(path.with_name("notes.md"), "# Notes\n")) == ""
    assert after_edit(session, path, "PostToolUseFailure") == ""
    session.configure("enabled: false\n")
    assert after_edit(session, path) == ""
    assert session.events() == []


def test_findings_share_the_reply_with_guidance_and_stay_within_its_limit(session):
    write_way(session.ways, "long", "x" * 9_000, tool_name="Edit", tool_event="PostToolUse")
    path = write_way(session.ways, "billing", **SOUND, **{f"key{n}": "x" for n in range(50)})
    said = after_edit(session, path)
    assert "x" * 9_000 in said
    assert "unknown key `key0`" in said
    assert "more, which" in said
    assert rendering.units(said) <= rendering.BUDGET


@pytest.mark.parametrize(
    ("path", "is_about_ways"),
    [
        ("/p/.claude/ways/billing/billing.md", True),
        ("/home/u/.config/agent-ways/ways/a/b/b.check.md", True),
        ("/p/guidance/billing/billing.examples.jsonl", True),
        ("/p/docs/ways/overview.md", False),
        ("/p/.claude/skills/deploy/SKILL.md", False),
    ],
)
def test_the_bundled_guidance_comes_with_a_way_file(bench, path, is_about_ways):
    target = Target(variant=Variant((str(data.BUNDLED_WAYS / "meta"),), alone=True))
    [scored] = Scorer(Answerer(bench.library)).rank(target, [Frame(Lane.FILE, path=path)])
    assert (AUTHORING in scored.fired) == is_about_ways
