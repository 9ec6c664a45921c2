"""The project's own CLAUDE.md, with the real Claude Code."""

import json
import re

import pytest

from tests.claude.turns import call, said
from tests.support.home import write_file

TEXT = "OWN-ADVICE"
ASK = "add a translation for the new label in locales/messages.po"
GUIDANCE = f"""\
# Shop

A web shop.

## Translations

Every label needs a translation in `locales/messages.po`. Run `make translations`. {TEXT}

## Styles

Colours come from `theme/palette.css`.

## Payments

Amounts in `billing/charge.py` are whole cents.
"""


@pytest.fixture(autouse=True)
def _project(tmp_path):
    write_file(tmp_path / ".claude/ways.yaml", "imports: [claude-md]")
    write_file(tmp_path / "CLAUDE.md", GUIDANCE)
    for name in ("locales/messages.po", "theme/palette.css", "billing/charge.py"):
        write_file(tmp_path / name, "x\n")


def test_a_section_comes_back_late_and_not_early(installed, converse):
    script = [said(20_000), said(45_000), said(60_000), said(61_000), said()]
    requests = converse([ASK] * 5, script)
    assert [request.count(TEXT) for request in requests] == [1, 1, 1, 2, 2]
    assert "from this project's own CLAUDE.md, lines 5-" in requests[3]
    replay = installed.hookclient("replay", "--session", converse.session)
    assert replay.count("still fresh") >= 3

    def why(section, *turn):
        asked = section, "--session", converse.session, "--json", *turn
        return [
            each["cause"] for each in json.loads(installed.hookclient("why", *asked))["findings"]
        ]

    prompts = re.findall(r"^ *#?(\d+) .*prompt", replay, re.MULTILINE)
    assert why("translations", "--turn", prompts[1]) == ["still_fresh"]
    assert why("translations", "--turn", prompts[3]) == ["fired", "arrived"]
    assert why("payments") == ["below_threshold"]


def test_a_section_is_fresh_again_after_a_compaction(converse):
    summary = said(text="<summary>We talked.</summary>")
    script = [said(20_000), said(90_000), summary, said(25_000), said(60_000), said()]
    requests = converse(["hello", "thanks", "/compact", ASK, ASK, ASK], script)
    assert [request.count(TEXT) for request in requests[-3:]] == [1, 1, 2]


@pytest.mark.parametrize("kind", ["Explore", "Plan", "general-purpose"])
def test_a_subagent_has_a_section_once_whoever_brings_it(converse, kind):
    brief = {"prompt": f"LANE-sub {ASK}", "subagent_type": kind, "run_in_background": False}
    script = [call("Agent", description="Look", **brief), said(), said() | {"lane": "LANE-sub"}]
    requests = converse(["go on"], script, "--allowedTools", "Agent")
    own = [text for text in requests if "LANE-sub" in json.dumps(json.loads(text)[0])]
    assert [text.count(TEXT) for text in own] == [1]
