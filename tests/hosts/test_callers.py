"""Which host is calling, and what each is taken to have loaded, through the shared daemon."""

import json
import uuid

import pytest

from tests.support.home import guidance, write_file
from tests.support.other_hosts import Codex, Copilot, Cursor, Gemini, VSCode

PROMPT = "write the commit message"
SECTION = """# Shop

## Database migrations

Write every migration with `alembic revision`, and give each a downgrade. {}
"""


@pytest.mark.parametrize("host", [Codex, Gemini, Copilot, Cursor, VSCode])
def test_the_hook_tells_the_daemon_enough(host, warm, api, session):
    agent = host(warm, api, session.project).through_the_hook()
    assert "COMMIT-GUIDANCE" in agent.run("git commit")
    assert agent.events(event="way_fired")[0]["host"] == agent.name
    assert api.get("/health").json()["hosts"][agent.name] >= agent.events()[0]["ts"][:16]


def test_variables_that_are_only_inherited_change_nothing(warm, api, session):
    inherited = {"COPILOT_CLI": "1", "GEMINI_SESSION_ID": str(uuid.uuid4())}
    printed = warm.hook(session.payload("UserPromptSubmit", prompt=PROMPT), **inherited)
    assert "COMMIT-GUIDANCE" in guidance(printed)
    assert "host" not in session.events()[0]
    for host in (Codex, Gemini, Copilot, VSCode):
        agent = host(warm, api, session.project)
        agent.variables = inherited | agent.variables
        agent.begin()
        assert agent.events()[0]["host"] == agent.name


def test_claude_codes_short_window_is_not_another_hosts(warm, api, session):
    write_file(session.ways / "a/a.md", "---\ncommands: ^make\nrefire: 0.1\n---\nMAKE-TEXT")
    session.trust()
    agent = Gemini(warm, api, session.project).through_the_hook()
    agent.variables["CLAUDE_CODE_DISABLE_1M_CONTEXT"] = "1"
    for tokens, is_due in ((10_000, True), (60_000, False), (120_000, True)):
        agent.reach(tokens)
        assert ("MAKE-TEXT" in agent.run("make")) == is_due


def test_codex_is_known_in_a_hook_that_was_written_for_claude_code(warm, api, session):
    agent = Codex(warm, api, session.project)
    agent.installed_for = ""
    assert "PYTHON-GUIDANCE" in agent.write("a.py", "x = 1")


@pytest.mark.parametrize("odd", [{"timestamp": "2026-01-01"}, {"hook_event_name": "promptSubmit"}])
def test_an_unknown_caller_gets_silence_and_is_counted(api, direct, odd):
    def counted():
        return sum(api.get("/health").json()["unknown_callers"].values())

    before = counted()
    sent = direct.payload("UserPromptSubmit", prompt=PROMPT, transcript_path="/tmp/chat.json")
    assert direct.post(sent | odd) == ""
    assert (counted(), direct.events()) == (before + 1, [])
    assert "COMMIT-GUIDANCE" in direct.prompt(PROMPT)


def test_two_copies_of_a_hook_stop_a_call_once(warm, api, session):
    agent, replies = Codex(warm, api, session.project), []
    write_file(session.ways / "a/a.md", "---\ncommands: ^rm\ninterrupt: firm\n---\nKeep it.")
    session.trust()
    post = agent.post
    agent.post = lambda sent: replies.extend([post(sent), post(sent)]) or replies[-2]
    assert agent.run("rm a").startswith("STOPPED")
    assert (replies[1], agent.fired()) == ({}, ["a"])


@pytest.mark.parametrize(
    ("files", "loaded_by"),
    [
        ({"CLAUDE.md": SECTION}, {"copilot"}),
        ({"AGENTS.md": SECTION}, {"codex", "copilot"}),
        ({"GEMINI.md": SECTION}, {"gemini", "copilot"}),
        ({"CLAUDE.md": SECTION, "AGENTS.md": SECTION}, {"codex", "copilot"}),
        ({"CLAUDE.md": SECTION, "AGENTS.md": None}, {"codex", "copilot"}),  # a link
        ({"AGENTS.md": SECTION, "GEMINI.md": "@AGENTS.md"}, {"codex", "gemini", "copilot"}),
        ({"db.md": SECTION, "AGENTS.md": "@db.md"}, set()),
    ],
)
def test_a_section_is_held_back_only_from_a_host_that_has_loaded_it(
    warm, api, direct, files, loaded_by
):
    for name, text in files.items():
        path = direct.project / name
        write_file(path, text.format("SECTION-TEXT")) if text else path.symlink_to("CLAUDE.md")
    direct.configure("imports: [claude-md]\n")
    direct.indexed()
    for host in (Codex, Gemini, Copilot):
        agent = host(warm, api, direct.project)
        agent.reach(10_000)
        is_sent = "SECTION-TEXT" in agent.run("alembic revision -m migration")
        assert is_sent == (agent.name not in loaded_by), agent.name
        if not is_sent:
            agent.reach(50_000)
            assert "SECTION-TEXT" in agent.run("alembic revision -m migration")


@pytest.mark.parametrize(
    ("host", "sent"), [(Codex, "RULE NOTE"), (Gemini, "RULE NOTE"), (Copilot, "")]
)
def test_another_tools_file_is_sent_unless_the_host_loads_it(warm, api, session, host, sent):
    top = session.project
    session.configure("imports: [claude-rules, copilot, skills]\n")
    write_file(top / ".claude/rules/go.md", "---\npaths: '**/*.go'\n---\nRULE")
    write_file(top / ".github/instructions/go.instructions.md", "---\napplyTo: '*.go'\n---\nNOTE")
    skill = "---\ndescription: Go\npaths: '*.go'\n---\nSKILL"
    write_file(top / ".claude/skills/go/SKILL.md", skill)
    write_file(top / "a.go", "package a")
    agent = host(warm, api, top)
    said = agent.read("a.go") + agent.write("b.go", "package a")
    assert [word for word in ("RULE", "NOTE", "Skill tool") if word in said] == sent.split()


def test_a_rule_without_paths_opens_a_session_unless_the_host_loads_it(warm, api, direct):
    direct.configure("imports: [claude-rules]\n")
    write_file(direct.project / ".claude/rules/always.md", "ALWAYS-TEXT")
    for host, times in ((Codex, 1), (Gemini, 1), (Copilot, 0)):
        agent = host(warm, api, direct.project)
        said = agent.begin() + agent.prompt(PROMPT) + agent.run("ls")
        assert said.count("ALWAYS-TEXT") == agent.fired().count("claude-rules/always") == times
    said = direct.post(direct.payload("SessionStart", source="startup")) + direct.prompt(PROMPT)
    assert ("COMMIT-GUIDANCE" in said, "ALWAYS-TEXT" in said) == (True, False)


@pytest.mark.parametrize("host", [Codex, Gemini, Copilot, Cursor, VSCode])
def test_no_field_of_the_wrong_type_is_a_fault_of_ours(host, warm, api, session):
    agent, sent = host(warm, api, session.project), []
    agent.post = lambda payload, event="": sent.append((payload, event)) or {}
    agent.run("ls")
    for payload, event in sent:
        headers = {"X-Ways-Host": agent.name, "X-Ways-Event": event}
        for key in payload:
            for wrong in (None, [7], "\ud800\0"):
                body = json.dumps(payload | {key: wrong})
                response = api.post("/v1/hook", content=body, headers=headers)
                assert "internal" not in response.headers.get("x-ways-ignored", ""), (key, wrong)
