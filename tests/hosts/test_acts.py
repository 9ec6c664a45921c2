"""Acts that reach ways by other tools than Bash and Edit, and messages that are no prompts."""

import re

import pytest

from tests.support.home import write_way
from waysd.hosts.claude.entries import our_hooks
from waysd.hosts.mcp import changed_paths

FILE = "src/api/a.ts"


@pytest.mark.parametrize(
    ("tool", "arguments", "fires"),
    [
        ("mcp__filesystem__write_file", {"path": FILE, "content": "x"}, True),
        ("mcp__serena__replace_symbol_body", {"name_path": "A/b", "relative_path": FILE}, True),
        ("mcp__filesystem__move_file", {"source": "a.ts", "destination": FILE}, True),
        ("mcp__ide__searchAndReplace", {"edits": [{"filePath": FILE}]}, True),
        ("mcp__ide__create_new_file", {"pathInProject": FILE}, True),
        ("mcp__search__create_index", {"path": FILE}, False),
        ("mcp__debugger__remove_breakpoint", {"file": FILE}, False),
        ("mcp__filesystem__read_file", {"path": FILE}, False),
        ("mcp__serena__find_symbol", {"relative_path": FILE}, False),
        ("mcp__filesystem__edit_file", {"path": FILE, "dryRun": True}, False),
        ("mcp__filesystem__copy_file", {"source": FILE, "destination": "a.ts"}, False),
        ("mcp__github__create_or_update_file", {"repo": "r", "path": FILE}, False),
        ("Monitor", {"command": f"tail -f log > {FILE}"}, True),
        ("Monitor", {"ws": {"url": "x"}}, False),
        ("PowerShell", {"command": r"Remove-Item src\api\a.ts"}, True),
    ],
)
def test_a_file_counts_whichever_tool_changes_it(session, tool, arguments, fires):
    write_way(session.ways, "api", paths="src/api/**")
    assert ("BODY OF api" in session.call(tool, arguments).get("additionalContext", "")) is fires


def test_the_hook_runs_for_whole_tool_names_only():
    matcher = our_hooks()["PreToolUse"][0]["matcher"]
    tools = ["Write", "TodoWrite", "TaskList", "PowerShell", "Monitor", "mcp__a__b", "BashOutput"]
    hooked = [tool for tool in tools if re.search(matcher, tool)]
    assert hooked == ["Write", "PowerShell", "Monitor", "mcp__a__b"]


def test_another_agents_message_is_no_prompt(session):
    write_way(session.ways, "zebra", pattern="zebra", pattern_strict=True)
    for message in (
        '<teammate-message teammate_id="a">zebra</teammate-message>',
        "<ci-monitor-event>zebra</ci-monitor-event>",
        "Another session sent a message:\n<agent-message>zebra</agent-message>",
    ):
        assert session.prompt(message) == ""
    assert "BODY OF zebra" in session.prompt("Explain this:\n<agent-message>zebra</agent-message>")


@pytest.mark.parametrize("tool", ["editor_open", "format_check", "open_in_editor"])
def test_an_mcp_tool_that_opens_or_checks_changes_nothing(tool):
    assert changed_paths(f"mcp__ide__{tool}", {"path": "a.py"}) == ()
    assert changed_paths("mcp__ide__text_editor", {"path": "a.py"}) == ("a.py",)
