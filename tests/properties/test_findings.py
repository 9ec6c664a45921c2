"""Inputs that once broke a parser."""

import json

import orjson

from tests.support.home import write_file
from waysd.hosts.claude import subagents
from waysd.hosts.claude.history import read_history
from waysd.workspace.settings.layers import combine
from waysd.workspace.settings.reading import read_layer


def layer_of(tmp_path, text):
    return read_layer(str(write_file(tmp_path / "config.yaml", text)), trusted=True)


def test_a_list_item_among_toggles_costs_only_its_line(tmp_path):
    layer = layer_of(tmp_path, "ways:\n  a: false\n  - b: false\n  c: false\n")
    assert combine(layer).ways == {"a": False, "c": False}
    assert [problem.line for problem in layer.problems] == [3]


def test_a_log_size_that_no_integer_holds(tmp_path):
    assert combine(layer_of(tmp_path, "event_log_max_mb: 1e308\n")).event_log_max_bytes > 2**40


def test_a_subagents_file_that_is_nested_too_deeply(tmp_path):
    write_file(tmp_path / "agent-a.meta.json", "[" * 100_000)
    assert subagents.dispatching_call(f"{tmp_path}/agent-a.jsonl") is None


def test_half_a_surrogate_pair_in_the_name_of_a_model(tmp_path):
    rows = [
        {"type": "assistant", "message": {"model": "m\ud83d", "usage": {"input_tokens": 5}}},
        {"type": "user", "message": {"content": "hello"}},
    ]
    history = read_history(write_file(tmp_path / "s.jsonl", "\n".join(map(json.dumps, rows))))
    assert orjson.loads(orjson.dumps(history.calls[-1].usage)) == {
        "tokens": 5,
        "model": "m?",
        "is_estimate": False,
        "window": None,
    }
