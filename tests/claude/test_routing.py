"""`ways route` and `ways pair`, driving the real Claude Code. The model's answers are scripted."""

import difflib
import json
import os

import pytest

from tests.claude import rig
from tests.support.home import write_file, write_way
from tests.support.plugins import read_table, write_matrix, write_plugin, write_skill
from tests.support.sample_ways import sample_home

ASK = "write the commit message for this"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Our hooks are installed, and would start the user's daemon if they were let."""
    with sample_home(tmp_path_factory.mktemp("home")) as home:
        home.hookclient("install")
        write_file(home.path / ".claude/CLAUDE.md", "USER-GUIDANCE")
        yield home
        assert not {"events.jsonl", "store.sqlite3", "daemon.log"} & set(os.listdir(home.state))


@pytest.fixture
def live(installed, tmp_path):
    """Runs one of our commands. Returns what it printed, and the requests that the API got."""

    def live(*arguments, answer=lambda body: {}, expect=0, **variables):
        with rig.hosted(os.environ["WAYS_TEST_CLAUDE"], installed.path, answer) as api:
            variables = api.env | {"OUT_DIR": str(tmp_path / "out")} | variables
            done = installed.run("ways", *arguments, expect=expect, cwd=tmp_path, **variables)
        return done, api.bodies

    return live


@pytest.fixture
def plugin(tmp_path):
    return write_plugin(tmp_path / "kit", "deploy", "s3")


def text_of(body):
    return json.dumps(body["messages"])


def invoking(skill):
    return {"tools": [{"name": "Skill", "input": {"skill": skill}}]}


def added_lines(bodies):
    """What the longer of two requests has that the shorter lacks. It must lack nothing itself."""

    def lines(body):
        text = json.dumps({key: body[key] for key in body if key != "metadata"}, indent=0)
        return [line.strip('",') for line in text.replace("\\n", "\n").split("\n")]

    difference = list(difflib.ndiff(*sorted(map(lines, bodies), key=len)))
    assert [line for line in difference if line.startswith("- ")] == []
    return [line[2:] for line in difference if line.startswith("+ ") and line[2:]]


def test_a_pass_a_miss_and_a_flake(live, plugin, tmp_path):
    script = {"ASK-1": ["kit:deploy"], "ASK-2": ["kit:deploy"] * 2, "ASK-3": [None, "kit:s3"]}
    rows = ("P1", "deploy", "ASK-1"), ("P2", "s3", "ASK-2"), ("P3", "s3", "ASK-3")
    matrix = write_matrix(plugin / "prompts.tsv", *rows, ("N1", "NONE", f"--{ASK}"))

    def answer(body):
        asked = next((prompt for prompt in script if prompt in text_of(body)), None)
        skill = asked and "tool_result" not in text_of(body) and script[asked].pop(0)
        return invoking(skill) if skill else {}

    done, bodies = live("route", matrix, answer=answer, expect=1, PLUGIN_DIR=str(plugin))
    assert read_table(tmp_path / "out/results.tsv") == [
        ("N1", "NONE", "NONE", "PASS"),
        ("P1", "deploy", "deploy", "PASS"),
        ("P2", "s3", "deploy", "FAIL"),
        ("P3", "s3", "s3", "PASS"),
    ]
    assert not any(script.values())
    assert "flake: declined-to-invoke" in done.stdout
    assert "P3 | declined-to-invoke | retry-passed" in (plugin / "flake-log.md").read_text()
    assert "Spent $0.0244 on 6 calls." in done.stderr
    for body in bodies:
        assert {tool["name"] for tool in body["tools"]} - {"DeferredToolPlaceholder"} == {"Skill"}
        assert "kit:s3: Use when s3 is needed" in text_of(body)
        assert "COMMIT-GUIDANCE" not in text_of(body)


def test_a_projects_skill_that_is_invoked_by_its_bare_name_is_not_none(live, tmp_path):
    write_skill(tmp_path / ".claude", "deploy")

    def answer(body):
        return {} if "tool_result" in text_of(body) else invoking("deploy")

    _, bodies = live("route", "--row", "P1", "deploy", "x", answer=answer, PLUGIN_DIR=".claude")
    assert "BODY OF deploy" in text_of(bodies[-1])


def test_a_refused_key_is_named_long_before_the_timeout(live, plugin):
    arguments = "route", "--row", "N1", "NONE", "hello", "--plugin-dir", plugin
    done, bodies = live(*arguments, answer=lambda body: {"status": 401}, expect=1)
    assert "is not signed in" in done.stderr
    assert len(bodies) < 8


def test_ways_are_routed_once_each_by_a_daemon_of_the_runs_own(live, tmp_path):
    write_way(tmp_path / ".claude/ways", "welcome", trigger="session-start")
    write_way(tmp_path / ".claude/ways", "otters", pattern="otter")
    write_matrix(
        tmp_path / ".claude/ways/prompts.tsv",
        ("P1", "commits", ASK),
        ("P2", "data/migrations", "add a column to the table and backfill it"),
        ("P3", "commits", "count the otters"),
        ("N1", "NONE", "what is the capital of Peru?"),
    )
    done, bodies = live("route", "--json", expect=1)
    assert [(row["got"], row["shape"]) for row in json.loads(done.stdout)["rows"]] == [
        ("NONE", None),
        ("delivery/commits", None),
        ("data/migrations", None),
        ("otters", "different-way"),
    ]
    sent = "".join(map(text_of, bodies))
    assert [sent.count(text) for text in ("COMMIT-GUIDANCE", "BODY OF otters")] == [1, 2]


@pytest.mark.parametrize(("prompt", "options"), [(ASK, []), ("hello", ["--way", "commits"])])
def test_a_pair_of_requests_differs_only_by_the_way(live, tmp_path, prompt, options):
    def answer(body):
        return {"text": "guided" if "COMMIT-GUIDANCE" in text_of(body) else "plain"}

    _, bodies = live("pair", prompt, *options, answer=answer)
    label, body = added_lines(bodies)
    assert label.endswith('Guidance \\"delivery/commits\\", from the user\'s own ways:')
    assert body.startswith("COMMIT-GUIDANCE")
    saved = [(tmp_path / f"out/{side}-plugin.md").read_text() for side in ("with", "without")]
    assert saved == ["guided\n", "plain\n"]


def test_a_pair_differs_only_by_the_skills_and_its_judge_sees_only_the_answers(
    live, plugin, tmp_path
):
    note = write_file(tmp_path / "note.txt", "PRIVATE-NOTE")
    found = [{"criterion": "anti-pattern", "quote": "Never list a bucket"}]

    def answer(body):
        text = text_of(body)
        if not body["tools"]:
            return {"text": json.dumps({"A": found, "B": found})}
        if "BODY OF s3" in text:
            return {"text": f"Never list a bucket. See @{note} too."}
        return invoking("kit:s3") if "kit:s3" in text else {"text": "plain"}

    done, bodies = live("pair", ASK, "--judge", "--plugin-dir", plugin, answer=answer)
    assert "Useful." in done.stdout
    opening = [body for body in bodies if body["tools"] and "tool_result" not in text_of(body)]
    assert sorted(added_lines(opening)) == [
        "- kit:deploy: Use when deploy is needed",
        "- kit:s3: Use when s3 is needed",
    ]
    judged = [text_of(body) for body in bodies if not body["tools"]]
    assert sorted(text.index("Never list") < text.index("plain") for text in judged) == [
        False,
        True,
    ]
    assert all("USER-GUIDANCE" in text_of(body) for body in opening)
    assert not any("GUIDANCE" in text or "PRIVATE-NOTE" in text for text in judged)


@pytest.mark.parametrize(
    ("variables", "message", "requests"),
    [
        ({"ANTHROPIC_API_KEY": ""}, "is not signed in", 0),
        ({"MAX_BUDGET": "0.0001"}, "budget-cap", 2),
    ],
)
def test_signed_out_and_a_budget_stop_are_errors_and_not_none(
    live, plugin, tmp_path, variables, message, requests
):
    arguments = "route", "--row", "N1", "NONE", "hello", "--plugin-dir", plugin
    done, bodies = live(*arguments, expect=1, **variables)
    assert (message in done.stdout, len(bodies)) == (True, requests)
    assert read_table(tmp_path / "out/results.tsv") == [("N1", "NONE", "ERROR", "FAIL")]
