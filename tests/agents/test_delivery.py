"""What the mock API received from the real agents. The model's steps are scripted."""

from tests.agents import shop
from tests.agents.clients import CODEX, COPILOT
from tests.agents.rig import START, SUMMARY


def test_a_way_each_for_a_prompt_a_command_and_a_written_file_arrives_once(played):
    assert played.brought(START) == ["prompt", "welcome"]
    assert played.brought("command") == ["command"]
    assert played.brought("write") == ["written"]
    assert played.brought("command again", "write again") == []
    conversation = played.after["before compaction"].whole
    for way in ("welcome", "prompt", "command", "written"):
        assert conversation.count(shop.mark(way)) == 1


def test_a_way_arrives_for_an_edit_and_for_a_read(played):
    assert played.steps_with("edited") == ["edit"]
    assert played.steps_with("read") == ["read"]


def test_a_change_of_several_files_brings_the_ways_of_each(played):
    steps = ["patch"] if played.client is CODEX else ["first file", "second file"]
    assert played.brought(*steps) == ["markup", "styles"]


def test_a_tool_that_errs_loses_no_way(played):
    assert not (played.project / "missing.ini").exists()
    assert played.brought("edit that errs", "edit that works") == ["erring"]


def test_an_interrupt_stops_a_call_and_its_retry_passes(played):
    assert played.steps_with("careful") == ["interrupted"]
    assert "may repeat the call" in played.after["interrupted"].added
    assert (played.project / "runs.log").read_text() == "once\n"


def test_an_edit_is_stopped_for_the_text_that_it_adds(played):
    assert played.steps_with("no-print") == ["forbidden edit"]
    assert (played.project / "cart.py").read_text() == "log(total)\n"


def test_a_command_waits_until_its_check_has_passed(played):
    assert played.steps_with("check-first") == ["early shipment"]
    assert (played.project / "shipped.log").read_text() == "ship checked\n"


def test_a_rule_reads_the_output_of_a_command_that_failed(played):
    assert played.steps_with("racy") == ["telling output"]


def test_an_obligation_continues_the_turn_once(played):
    assert played.steps_with("lint-last") == ["early end"]


def test_what_ways_said_is_not_taken_for_a_prompt(played):
    assert shop.ECHO in played.after["early end"].added
    assert played.steps_with("echoed") == []


def test_a_way_returns_after_its_cooldown_in_tokens(played):
    assert played.steps_with("returning") == ["first time", "past the cooldown"]


def test_a_way_returns_after_a_compaction(played):
    assert SUMMARY not in played.after["before compaction"].whole
    assert SUMMARY in played.after["compacted"].whole
    assert played.steps_with("command") == ["command", "after compaction"]
    assert played.after["after compaction"].whole.count(shop.mark("command")) == 1
    assert played.brought("overflow", "compacting", "compacted", "after compaction") == [
        "command",
        "welcome",
    ]


def test_an_instruction_file_is_there_once_whoever_brings_it(played):
    for file, (section, _) in shop.SECTIONS.items():
        at_the_start = played.after[START].whole.count(shop.mark(section))
        assert at_the_start == (file in played.client.loads), file
        assert played.after[f"work of {file}"].whole.count(shop.mark(section)) == 1, file


def test_a_claude_rule_arrives_unless_the_agent_has_its_own_use_for_it(played):
    """Copilot lists the rule's file and glob, and tells the model to read it."""
    is_listed = ".claude/rules/queries.md" in played.after[START].whole
    assert is_listed == (played.client is COPILOT)
    assert played.steps_with(shop.RULE) == ([] if is_listed else ["work of the rule"])


def test_every_logged_fire_arrived_and_all_that_arrived_is_logged(played):
    assert played.logged_fires() == played.arrivals()


def test_every_event_names_the_host(played):
    assert {event.get("host") for event in played.events()} == {played.client.name}
