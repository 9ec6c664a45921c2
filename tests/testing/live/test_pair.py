"""`ways pair`. A scripted program stands in for `claude`, and so for the judge."""

import json

import pytest

from waysd.testing.live.pairing import Item, read_items

GUIDED = {"when": "--plugin-dir", "skills": ["kit:s3"], "text": "Pin **boto3 1.34**. [red]\x1b[2J"}
BASELINE = {"when": "Skill", "text": "Use a client."}
PINNED = [{"criterion": "stack-opinion", "quote": "pin boto3 1.34"}]


def judge(as_first, as_second):
    return (
        {"when": '"A": "Pin', "text": f"```json\n{json.dumps({'A': as_first, 'B': []})}\n```"},
        {"when": '"B": "Pin', "text": json.dumps({"A": [], "B": as_second})},
    )


def test_both_answers_are_saved_and_shown_side_by_side(ways, claude, plugin, out):
    claude.script(GUIDED, BASELINE)
    printed = ways("pair", "make a bucket").out
    assert (out / "with-plugin.md").read_text() == GUIDED["text"] + "\n"
    assert (out / "without-plugin.md").read_text() == "Use a client.\n"
    [line] = [line for line in printed.splitlines() if "Use a client." in line]
    assert "Pin **boto3 1.34**. [red]\ufffd[2J" in line
    plain, guided = sorted((call["arguments"] for call in claude.calls), key=len)
    assert [word for word in guided if word not in ("--plugin-dir", str(plugin))] == plain


@pytest.mark.parametrize(
    ("orders", "usefulness"),
    [((PINNED, PINNED), "useful"), ((PINNED, []), "inconclusive"), (([], []), "framing-only")],
)
def test_the_judge_must_find_the_same_in_both_orders(ways, claude, orders, usefulness):
    claude.script(*judge(*orders), GUIDED, BASELINE)
    report = json.loads(ways("pair", "make a bucket", "--judge", "--json").out)
    assert (report["verdict"]["usefulness"], report["calls"]) == (usefulness, 4)
    for call in claude.calls[2:]:
        assert json.loads(call["options"]["--settings"])["disableAllHooks"]


def test_a_quote_counts_only_if_it_is_in_that_answer_alone():
    quotes = ["only here", "in both", "made up", ""]
    judged = json.dumps({"A": [{"criterion": "outcome", "quote": quote} for quote in quotes]})
    assert read_items(judged, "A", "Only here, in both", "in both") == [
        Item("outcome", "only here")
    ]


@pytest.mark.parametrize("judged", ["yes", "{}", '{"A": {}}', '{"A": [1]}', '{"A": null}'])
def test_a_nonsensical_judge_gives_no_verdict(judged):
    with pytest.raises(ValueError, match="not in the form"):
        read_items(judged, "A", "x", "y")


def test_a_plugin_whose_skills_were_not_seen_to_be_invoked_is_warned_of(ways, claude, out):
    claude.script(GUIDED | {"bare": True}, BASELINE | {"bare": True})
    assert "no skill was seen to be invoked" in ways("pair", "x").err
    assert (out / "without-plugin.md").read_text() == "Use a client.\n"


def test_a_pair_that_shows_nothing_is_an_error(ways, claude, out):
    claude.script(GUIDED, BASELINE)
    assert "`deploy` never reached" in ways("pair", "x", "--skill", "deploy", expect=1).err
    claude.script(GUIDED, {"fail": "empty"})
    assert "the baseline failed" in ways("pair", "x", "--judge", expect=1).err
    assert (len(claude.calls), (out / "without-plugin.md").exists()) == (2, False)
    claude.script(GUIDED, {"init": {"plugins": [{"name": "kit"}]}})
    assert "the baseline has it too" in ways("pair", "x", expect=1).err


def test_a_body_that_was_never_invoked_gets_no_verdict(ways, claude):
    claude.script({"init": {"plugins": [], "skills": ["kit:s3"]}, "text": "Use a client."})
    assert "no body can be judged" in ways("pair", "x", "--judge", expect=1).err
    assert len(claude.calls) == 2
