"""One command tree under three names."""

import json
import re

import pytest
from typer.testing import CliRunner

from tests.support.commands import ways_in
from waysd.base.errors import MisuseError
from waysd.cli.app import app

LOADED = """
import sys
from waysd.cli.app import app
app({arguments}, standalone_mode=False)
print(*sys.modules)
"""


def test_help_opens_with_six_commands_and_leaves_out_those_of_agent_ways():
    printed = CliRunner().invoke(app, ["--help"]).stdout
    first, *others = (re.findall(r"^│ ([a-z-]+) ", p, re.M) for p in printed.split("╭")[2:])
    assert first == ["install", "doctor", "audit", "replay", "why", "mute"]
    listed = {name for panel in others for name in panel}
    assert {"status", "author", "test"} <= listed
    assert listed.isdisjoint({"agent", "corpus", "events-log-path"})


@pytest.mark.parametrize("program", ["ways", "waysd", "hookclient"])
def test_each_program_has_the_whole_tree(home, program):
    assert home.run(program, "events-log-path").stdout.endswith("events.jsonl\n")
    assert home.run(program, "stop").stdout == "No daemon is running.\n"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numpy", "fastapi", "httpx"}), (["stop"], {"waysd.cli.replay", "httpx"})],
)
def test_a_command_imports_only_what_it_needs(home, arguments, unwanted):
    loaded = home.run("python", "-c", LOADED.format(arguments=arguments)).stdout.split()
    assert "waysd.cli.daemon" in loaded
    assert unwanted.isdisjoint(loaded)


@pytest.mark.parametrize("line", ["replay --json", "session dump", "session ways --json"])
def test_a_program_that_asks_for_json_gets_its_error_so_too(home, line):
    assert "no session" in json.loads(ways_in(home, *line.split(), expect=1).stdout)["error"]


def test_the_errors_of_the_authoring_commands_stay_out_of_their_json(home):
    with pytest.raises(MisuseError):
        ways_in(home, "author", "tree", "no/such/way", "--json")


def test_status_is_shown_although_the_switches_cannot_be_read(home):
    ways_in(home, "pause")
    (switches,) = home.path.rglob("switches.json")
    switches.unlink()
    switches.mkdir()
    assert "The daemon is stopped" in ways_in(home, "status", expect=1).stdout
