"""What is read from the transcripts of Codex, Gemini CLI and Copilot CLI."""

import json
import os

import pytest

from tests.support.host_transcripts import WRITERS, Codex, Copilot
from waysd.base.errors import UserError
from waysd.engine.rendering import CONTINUING_NOTE
from waysd.hosts.archives import ARCHIVES, read_history
from waysd.hosts.tail import Tail

each_host = pytest.mark.parametrize("writer", WRITERS)


def tail_of(writer):
    return Tail(ARCHIVES[writer.host].reader, lambda called, cwd: (called.arguments, cwd))


def results(history):
    calls = (call for past in history.calls for call in past.event.calls if call.result)
    return [(it.command, it.result.succeeded, it.result.has_run, it.result.output) for it in calls]


@each_host
def test_a_session_becomes_the_hook_calls_that_it_would_have_made(writer, tmp_path):
    made = writer(tmp_path).prompt("fix it", added="advice").edit("a.py").reply("Is it done?")
    made.continued(f'Rule "x", from here\n\n{CONTINUING_NOTE}').bash("make").reply("Yes.")
    made.compact().prompt("thanks").denied("deploy", "no")
    history = read_history(made.save(tmp_path).rename(tmp_path / "copy.jsonl"))
    assert (history.host, history.session, history.project) == (made.host, made.id, str(tmp_path))

    def told(past):
        frame = past.event.frame
        said = frame.command or frame.path or frame.text or past.event.source or past.event.reply
        return said, past.usage and not past.usage.is_estimate and past.usage.tokens

    assert [told(past) for past in history.calls if "Post" not in past.event.name] == [
        ("startup", None),
        ("fix it", None),
        (f"{tmp_path}/a.py", 11_000),
        ("make", 13_000),
        ("Yes.", 14_000),
        *[("compact", False)] * (writer is Codex),
        ("thanks", False),
        ("deploy", 3_000),
    ]
    unannounced = [told(past)[0] for past in history.calls if past.has_compacted]
    assert unannounced == ([] if writer is Codex else ["thanks"])


@each_host
def test_results_are_the_commands_own(writer, tmp_path):
    made = writer(tmp_path).prompt().bash("a", "fine", added="FAILED is advice").bash("b", "bad", 3)
    made.bash("c", "Exit code: 1\nExit Code: 1\nexited with code 1\nsaid a log").denied("d", "no")
    assert results(read_history(made.save(tmp_path))) == [
        ("a", True, True, "fine"),
        ("b", False, True, "bad"),
        ("c", True, True, "Exit code: 1\nExit Code: 1\nexited with code 1\nsaid a log"),
        ("d", False, False, ""),
    ]


@each_host
def test_calls_with_one_id_keep_their_own_results(writer, tmp_path):
    made = writer(tmp_path).prompt().bash("make", code=1)
    made.calls = 0
    history = read_history(made.bash("make").save(tmp_path))
    ends = {call.id: call.result for past in history.calls for call in past.event.calls}
    assert [result.succeeded for result in ends.values()] == [False, True]


def test_a_command_of_codex_that_outlasts_its_call_gets_its_result_later(tmp_path):
    running = "Wall time: 10 seconds\nProcess running with session ID 5\nOutput:\n.."
    made = Codex(tmp_path).prompt().shell(running, cmd="make", workdir="api")
    assert results(read_history(made.save(tmp_path))) == [("make", None, True, "..")]
    item = {"type": "CommandExecution", "id": "call_1", "exit_code": 2, "aggregated_output": "..F"}
    history = read_history(made.event("item_completed", item=item).save(tmp_path))
    assert results(history) == [("make", False, True, "..F")]
    assert history.calls[-1].event.cwd == f"{tmp_path}/api"


def test_a_stop_hook_of_anyones_is_no_prompt_of_copilots(tmp_path):
    made = Copilot(tmp_path).prompt("go").reply().continued("run the linter").reply()
    names = [past.event.name for past in read_history(made.save(tmp_path)).calls]
    assert names == ["SessionStart", "UserPromptSubmit", "Stop"]


def spoilt(value):
    """Copies, each with one part of the wrong type."""
    parts = enumerate(value) if isinstance(value, list) else ()
    for key, part in value.items() if isinstance(value, dict) else parts:
        for wrong in (None, 7, "\ud800", [[]], {}, *spoilt(part)):
            copy = value.copy()
            copy[key] = wrong
            yield copy


@each_host
def test_a_damaged_file_gives_what_it_has(writer, tmp_path):
    made = writer(tmp_path).prompt(added="x").bash("ls").edit("a.py").reply().compact()
    path = made.save(tmp_path)
    whole = results(read_history(path))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b'{"type": "re')
    history = read_history(path)
    assert (results(history), history.skipped.torn_lines) == (whole, 1)

    made.rows += [copy for row in made.rows for copy in spoilt(row)]
    assert results(read_history(made.save(tmp_path)))[:2] == whole
    assert len(list(tail_of(writer).logged_since(str(path), {}))) >= 4

    with pytest.raises(UserError, match="has no prompt or tool call"):
        read_history(writer(tmp_path).save(tmp_path))


@each_host
def test_the_end_of_a_transcript(writer, tmp_path):
    tail, made = tail_of(writer), writer(tmp_path)
    assert tail.position(str(tmp_path / "none")) is None
    made.prompt("one").reply("Shall I?").prompt("yes")
    path = str(made.save(tmp_path))
    assert tail.last_reply(path, "yes", "") == "Shall I?"
    assert tail.last_reply(path, "and another", "") == ""

    made.reply("First this.").bash("ls").reply("Then that.").save(tmp_path)
    assert tail.recent_prose(path) == "First this. Then that."
    assert (tail.first_position(path), tail.position(path).tokens) == (11_000, 14_000)
    assert tail.position(path).window == (1_048_576 if writer.host == "gemini" else 64_000)
    assert not tail.has_compacted(path, 12_000)

    made.compact().save(tmp_path)
    assert tail.position(path).is_estimate
    made.bash("ls").bash("ls").save(tmp_path)
    assert (tail.first_position(path), tail.position(path).tokens) == (3_000, 4_000)
    assert (tail.has_compacted(path, 14_000), tail.has_compacted(path, 3_000)) == (True, False)


def test_codex_tells_a_retry_from_a_parallel_call_and_gives_each_result_once(tmp_path):
    tail, made, offsets = tail_of(Codex), Codex(tmp_path).prompt(), {}
    for call_id in "ab":
        made.item("function_call", name="exec_command", arguments='{"cmd": "x"}', call_id=call_id)
    path = str(made.save(tmp_path))
    assert [it.call for it in tail.logged_since(path, offsets)] == [
        ({"command": "x"}, str(tmp_path))
    ] * 2
    assert tail.follows_result(path, "call_1", "a") is None
    made.item("function_call_output", call_id="a", output="").bash("x", code=1).save(tmp_path)
    assert tail.follows_result(path, "b", "a") is False
    assert tail.follows_result(path, "call_1", "a") is True
    ended = [it for it in tail.logged_since(path, offsets) if it.result]
    assert [(it.call_id, it.result.succeeded) for it in ended] == [("a", None), ("call_1", False)]
    assert not list(tail.logged_since(path, offsets))


@each_host
def test_a_hook_reads_no_more_of_a_huge_transcript(writer, tmp_path, monkeypatch):
    made = writer(tmp_path).prompt()
    for _ in range(100):
        made.bash("ls", "x" * 400)
    path = made.compact().prompt().bash("ls").bash("ls").reply().save(tmp_path)
    tail, pread, read = tail_of(writer), os.pread, []
    monkeypatch.setattr(os, "pread", lambda *where: read.append(where[1]) or pread(*where))

    def cost():
        read.clear()
        name = str(path)
        found = tail.position(name), tail.first_position(name), tail.recent_prose(name)
        return found, tail.has_compacted(name, 4_000), tail.last_reply(name, "", ""), sum(read)

    small, text = cost(), path.read_text()
    path.write_text((json.dumps(made.rows[-2]) + "\n") * 20_000 + text)
    assert cost() == small
    assert small[-1] == 5 * 32 * 1024
