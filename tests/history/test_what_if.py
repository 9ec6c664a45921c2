"""Deciding a recorded session, or a transcript, again."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.support.direct import DirectSession, hookclient
from tests.support.home import write_file, write_way
from tests.support.long_session import write_transcript
from waysd.base import daemon_client
from waysd.base.errors import UserError
from waysd.cli import silence as silencing
from waysd.history.replay import difference
from waysd.history.replay.story import tell
from waysd.history.whatif.rerun import rerun
from waysd.history.why.inquiry import inquire
from waysd.record.texts import set_apart

PROMPTS = [
    "write the commit message",
    "alter the orders table and backfill the new column, PASSWORD=hunter2",
    "i can't commit to dinner on friday",
    "audit the big one",
    "<task-notification>commit</task-notification>",
    "ok",
]
COMMANDS = ["git commit -m x", "cp a.py out", "rm -rf build", "ls", "cat > migrations/1.sql"]
AGENTS = st.sampled_from([{}, {"agent_id": "one"}])
ACTIONS = st.one_of(
    st.tuples(st.just("prompt"), st.sampled_from(PROMPTS), st.booleans()),
    st.tuples(st.just("bash"), st.sampled_from(COMMANDS), AGENTS),
    st.tuples(st.just("edit"), st.sampled_from(["a.py", "a.txt", "a.big"]), st.booleans(), AGENTS),
    st.tuples(st.just("reach"), st.integers(20, 190_000)),
    st.tuples(st.just("begin"), st.sampled_from(["compact", "resume", "clear"]), AGENTS),
    st.tuples(st.just("toggle"), st.sampled_from(["flag", "out"])),
    st.tuples(st.sampled_from(["after", "dispatch", "parallel", "stop", "reset"])),
    st.tuples(st.just("silence"), st.sampled_from(["mute", "unmute", "pause", "resume"])),
)


@pytest.fixture(scope="module")
def project(warm):
    """Has a way for each outside input."""
    session = warm.session()
    ways = session.ways
    write_way(ways, "conditional", files="txt", when="{file_exists: flag}", refire=0)
    write_way(ways, "awaiting", trigger="file-exists", path="flag", refire=0.01)
    write_way(ways, "full", trigger="context-threshold", threshold=60)
    write_way(ways, "opening", trigger="session-start")
    write_way(ways, "copied", files="out/a.py", refire=0)
    write_way(ways, "danger", commands="rm -rf", interrupt="true")
    write_way(ways, "briefed", pattern="audit", files="txt", scope="agent, subagent")
    write_way(ways, "delegated", pattern="audit", scope="subagent")
    write_way(ways, "large", "word " * 1000, files="big", pattern="big", refire=0)
    write_way(ways, "varying", files="big", macro="append", refire=0)
    write_file(ways / "varying/macro.sh", "echo ran >> ran; [ -e flag ] && seq 1500; echo é🚀")
    write_way(ways, "checked", refire=0)
    write_file(ways / "checked/postcheck.sh", "#!/bin/sh\n[ -e flag ]\n", executable=True)
    write_file(ways / "danger/danger.check.md", "---\ncommands: rm\n---\n## check\nSure?\n")
    session.trust()
    return session.project


def silence(verb, project):
    getattr(silencing, verb)(*["python"] * ("mute" in verb), project)


def act(session, name, *arguments):
    match name, *arguments:
        case "prompt", text, late:
            session.prompt(text, late=late)
        case "bash", command, agent:
            session.bash(command, **agent)
        case "edit", path, late, agent:
            session.edit(path, late=late, **agent)
        case "reach", tokens:
            session.reach(tokens)
        case "begin", source, agent:
            session.begin(source, **agent)
        case "toggle", entry:
            path = session.project / entry
            path.rmdir() if path.exists() else path.mkdir()
        case ("after",):
            session.call("Bash", {"command": "ls"}, "PostToolUse")
        case ("dispatch",):
            session.call("Agent", {"prompt": "audit it"}, tool_use_id="call-1")
            meta = session.transcript.with_suffix("") / "subagents/agent-one.meta.json"
            write_file(meta, '{"toolUseId": "call-1"}')
        case ("parallel",):
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(session.edit, ["a.big", "b.py", "c.py"]))
        case "silence", verb:
            silence(verb, session.project)
        case ("reset",):
            daemon_client.reset_in_daemon(session.stored().id)
        case ("stop",):
            session.send("Stop", last_assistant_message="Shall I commit?", model="opus")


BRIEFED = ("edit", "a.txt", False, {"agent_id": "one"})
HIDDEN = ("bash", "sh -c 'PASSWORD=\"a\"'; echo '-----BEGIN PRIVATE KEY-----'; rm -rf a", {})
EACH_INPUT = [
    *(HIDDEN, ("bash", "rm -rf b", {}), HIDDEN),
    *(("dispatch",), BRIEFED, ("reset",), BRIEFED),
    *(("silence", "mute"), ("edit", "a.py", False, {}), ("silence", "unmute")),
    *(("silence", "pause"), ("begin", "compact", {}), ("silence", "resume")),
    *(("edit", "a.py", True, {}), ("edit", "a.py", False, {})),
    *(("toggle", "flag"), ("edit", "a.txt", False, {}), ("edit", "a.big", False, {}), ("after",)),
]


@example(actions=EACH_INPUT)
@settings(max_examples=20, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(actions=st.lists(ACTIONS, min_size=12, max_size=30))
def test_with_nothing_edited_every_decision_is_reproduced(
    warm, api, in_warm, library, project, actions
):
    session = DirectSession(warm, api)
    session.project = project
    session.begin()
    for action in actions:
        act(session, *action)
    session.stored()
    silence("unmute", project)
    silence("resume", project)
    act(session, "toggle", "flag")
    act(session, "toggle", "out")
    macro_runs = (project / "ran").read_text() if (project / "ran").exists() else ""

    before, after = rerun(library, session.id, None, project / ".claude/ways", None)

    def decided(turns):
        return {turn.frame: set_apart(turn.detail)[0].get("decisions", []) for turn in turns}

    def logged(events):
        scripts = ("macro_", "postcheck_")
        plain = (e for e in events if not e["event"].startswith(scripts))
        return sorted(
            (e["frame"], e["event"], e.get("way", ""), e.get("reason", "")) for e in plain
        )

    assert decided(after.turns) == decided(before.turns)
    assert logged(after.events) == logged(before.events)
    assert difference.compare(before, after).changes == []
    assert macro_runs == ((project / "ran").read_text() if (project / "ran").exists() else "")


@pytest.fixture
def played(direct):
    write_way(direct.ways, "notes", files="txt")
    write_way(direct.ways, "docs", files="md")
    write_way(direct.ways, "kept", files="yaml")
    direct.indexed().reach(1_000)
    direct.edit("a.txt")
    direct.reach(9_000)
    direct.edit("b.txt")
    direct.edit("a.md")
    direct.prompt("write the commit message")
    return direct.stored()


def changes(library, session, against, transcript=None):
    compared = difference.compare(*rerun(library, session.id, transcript, against, None))
    return [(change.turn, change.way, change.change) for change in compared.changes]


def test_edited_ways_and_settings(played, library, tmp_path):
    write_way(tmp_path / "edits", "notes", files="txt", refire=0)
    assert changes(library, played, tmp_path / "edits") == [
        (1, "notes", "changed"),
        (2, "notes", "gained"),
    ]

    shutil.copytree(played.ways / "notes", tmp_path / "same/notes")
    assert changes(library, played, tmp_path / "same") == []

    copy = shutil.copytree(played.ways, tmp_path / "copy")
    shutil.rmtree(copy / "docs")
    assert changes(library, played, copy) == [(3, "docs", "lost")]

    for number, name in enumerate(["config.yaml", "config.yml", ".claude/Ways.yaml.txt"]):
        write_file(
            (folder := tmp_path / f"settings{number}") / name, "disabled_domains: [delivery]"
        )
        assert changes(library, played, folder) == [(4, "delivery/commits", "lost")]


def test_the_command_shows_the_difference_and_changes_nothing(played, tmp_path):
    write_way(tmp_path, "notes", files="txt", refire=0)
    write_way(tmp_path, "broken", files="(")
    logged = played.events()
    printed = hookclient("replay", "--session", played.id, "--against", tmp_path)
    assert "+ notes  cooling down → refreshed (file, " in printed
    assert "1 gained, 0 lost, 1 changed. Fires: 3 → 4." in printed
    assert "broken.md:2" in printed
    assert played.events() == logged
    assert played.edit("c.txt") == ""


def test_roots_that_only_the_daemon_knows_of(home, library, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(home.path))
    write_way(roots := tmp_path / "roots", "notes", files="txt")
    home.start(WAYS_ROOTS=str(roots))
    with home.client() as api:
        session = DirectSession(home, api)
        assert session.edit("a.txt")
        session.project = tmp_path / "resumed-elsewhere"
        write_way(session.project / ".claude/ways", "local", files="md")
        assert session.edit("a.md")
        session.stored()
    assert changes(library, session, roots) == []
    assert inquire(library, "notes", 1, session.id, None, "")["file"].startswith(str(roots))
    home.hookclient("purge", "--yes")
    assert home.status()["corpus"]["ids"] == ["notes"]


def row(kind, content, **fields):
    message = {"content": content, "model": "m", "usage": {"input_tokens": fields.pop("used", 0)}}
    return json.dumps({"type": kind, "message": message, "sessionId": "past", **fields}) + "\n"


def use(name, call_id, **arguments):
    return [{"type": "tool_use", "name": name, "id": call_id, "input": arguments}]


def test_an_old_transcript(direct, library, tmp_path):
    write_way(direct.ways, "audits", pattern="audit", files="txt", scope="agent, subagent")
    side = {"isSidechain": True}
    lines = [
        '{"type": "summary", "summary": "commit"}\n',
        row("user", "Caveat: commit", isMeta=True, cwd=str(direct.project)),
        row("user", "<command-name>/model</command-name>"),
        row("user", [{"type": "text", "text": "write the commit message"}], uuid="a"),
        row("user", "write the commit message", uuid="a"),
        row("assistant", use("Bash", "1", command="git commit"), used=5_000),
        '{"torn\n',
        row("assistant", use("Read", "r", file_path="a.py"), used=5_500),
        row("assistant", use("Task", "2", prompt="audit it"), used=6_000),
        row("user", "audit it", uuid="s", **side),
        row("assistant", use("Edit", "3", file_path="a.txt"), parentUuid="s", used=900, **side),
        row("user", "It was all committed.", isCompactSummary=True),
        row("assistant", use("Bash", "4", command="git commit"), used=2_000),
    ]
    path = write_file(tmp_path / "old.jsonl", "".join(lines))
    _, session = rerun(library, None, path, None, None)
    assert [(t.label, t.position, [(x.verb, x.way) for x in t.lines]) for t in tell(session)] == [
        ("session", 0, []),
        ("prompt", 0, [("fired", "delivery/commits")]),
        ("bash", 5_000, [("held", "delivery/commits")]),
        ("brief", 0, [("fired", "audits")]),
        ("edit", 900, [("held", "audits")]),
        ("session", 0, []),
        ("bash", 2_000, [("fired", "delivery/commits")]),
    ]
    assert (session.id, str(session.skipped)) == ("past", "1 torn line")
    assert direct.home.events(session="past") == []


@pytest.mark.parametrize("content", [b"", b'{"role": "user"}\n[1]\n', b"\xff\xfe\x00"])
def test_a_foreign_transcript_is_named(in_warm, library, tmp_path, content):
    (path := tmp_path / "other.jsonl").write_bytes(content)
    with pytest.raises(UserError, match=r"other\.jsonl has no prompt or tool call"):
        rerun(library, None, path, None, None)


def test_without_stored_text_the_transcript_is_needed(home, library, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(home.path))
    home.configure("bundled: false\nstore_text: false\n")
    home.start()
    with home.client() as api:
        session = DirectSession(home, api)
        assert session.prompt("write the commit message for zebra")
        session.send("Stop", last_assistant_message="zebra is done")
        assert session.bash("cat > zebra.py", "about zebra", tool_use_id="1")
        assert session.edit("migrations/zebra.sql", tool_use_id="2")
        session.stored()
    written = b"".join(p.read_bytes() for p in home.state.rglob("*") if p.is_file())
    assert b"zebra" not in written
    assert hookclient("replay").count("(its text was not stored)") == 3
    with pytest.raises(UserError, match="give --transcript"):
        changes(library, session, home.ways)

    lines = [
        row("user", "write the commit message for zebra", cwd=str(session.project)),
        row("assistant", use("Bash", "1", command="cat > zebra.py")),
        row("assistant", use("Edit", "2", file_path="migrations/zebra.sql")),
    ]
    transcript = write_file(tmp_path / "t.jsonl", "".join(lines))
    assert changes(library, session, home.ways, transcript) == []
    write_way(tmp_path / "new", "animals", files="zebra.sql")
    assert changes(library, session, tmp_path / "new", transcript) == [(3, "animals", "gained")]


def test_a_decided_transcript_never_passes_for_the_record(direct, tmp_path):
    past, calls = tmp_path / "past.jsonl", [("Bash", {"command": "ls"})]
    write_transcript(past, direct.project, ["go on"], calls, hours=1, turns=3)
    assert hookclient("replay", "--transcript", past).startswith("What if: ")
    assert json.loads(hookclient("replay", "--transcript", past, "--json"))["simulated"]
