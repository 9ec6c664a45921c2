"""`ways route`. A scripted program stands in for `claude`."""

import json
import os

import pytest

from tests.support import resources
from tests.support.home import write_way
from tests.support.plugins import read_table, write_matrix, write_plugin, write_skill
from waysd.hosts.claude.reply import Reply
from waysd.testing.live import request
from waysd.testing.live.outcome import RowOutcome, RowRun
from waysd.testing.live.plugin import Plugin
from waysd.testing.live.results import LastResults
from waysd.testing.live.subject import Delivery
from waysd.testing.live.ways import Ways
from waysd.testing.matrix import MatrixRow, read_matrices

SHIP, BUCKET = ("P1", "deploy", "ship it"), ("P2", "s3", "-a bucket")
QUIET = ("N1", "NONE", "hello")
RIGHT = {"when": "ship it", "skills": ["kit:deploy"]}, {"when": "bucket", "skills": ["kit:s3"]}


@pytest.fixture
def matrix(plugin):
    return write_matrix(plugin / "test/prompts.tsv", SHIP, BUCKET, QUIET)


def test_the_answer_is_the_first_call_of_one_of_the_plugins_skills(ways, claude, matrix, out):
    claude.script(
        {"when": "ship it", "skills": ["other:s3", "kit:deploy", "kit:s3"]},
        {"when": "hello", "skills": ["other:deploy"], "text": "kit:deploy"},
        *RIGHT,
    )
    done = ways("route", MAX_BUDGET="0.2", PLUGIN_NAME="kit")
    assert read_table(out / "results.tsv") == [
        ("N1", "NONE", "NONE", "PASS"),
        ("P1", "deploy", "deploy", "PASS"),
        ("P2", "s3", "s3", "PASS"),
    ]
    assert "3 of 3 passed" in done.out
    assert "up to $0.60 in all" in done.err
    assert "kit:s3" in (out / "P2.jsonl").read_text()
    assert not matrix.with_name("flake-log.md").exists()
    assert {call["prompt"] for call in claude.calls} == {"ship it", "-a bucket", "hello"}
    [shared] = {tuple(call["arguments"][:-1]) for call in claude.calls}
    assert "--dangerously-skip-permissions" not in shared
    assert claude.calls[0]["options"]["--tools"] == "Skill"


@pytest.mark.parametrize(
    ("offered", "names"),
    [(("kit:s3",), ("s3",)), (("kit:s3", "s3"), ()), (("kit:s3", "aws:s3"), ()), (None, ())],
)
def test_a_bare_name_counts_if_it_can_only_mean_the_plugins_skill(plugin, offered, names):
    answer = Plugin(plugin).answer(Reply(skills=("s3",), offered_skills=offered))
    assert (answer.names, answer.error) == (names, "")


def test_the_output_folder_is_private(ways, out, monkeypatch):
    ways("route", "--row", *QUIET)
    assert {path.stat().st_mode & 0o077 for path in (out, *out.iterdir())} == {0}
    out.chmod(0o777)
    monkeypatch.setattr(request, "DEFAULT_OUT_DIR", out)
    request.prepare_out_dir(out)
    assert out.stat().st_mode & 0o077 == 0


def test_a_folder_that_another_user_made_in_a_shared_place_is_refused(ways, out, monkeypatch):
    out.mkdir()
    out.parent.chmod(0o1777)
    if os.getuid() == 0:
        os.chown(out, 1, 1)
    else:
        monkeypatch.setattr(os, "getuid", lambda: 0)
    assert "another user" in ways("route", "--row", *QUIET, expect=2, OUT_DIR=out / "run").err


def test_each_failure_is_retried_once_and_logged(ways, claude, matrix, out):
    log = matrix.with_name("flake-log.md")
    log.write_text("| 2026-01-02 | P1 | declined-to-invoke | retry-passed | reworded |")
    claude.script(
        {"when": "ship it", "times": 1, "text": "| Prompt | Skill |\n| ship | deploy |"},
        {"when": "bucket", "skills": ["kit:deploy"]},
        *RIGHT,
    )
    report = json.loads(ways("route", matrix, "--json", expect=1).out)
    assert [call["prompt"] for call in claude.calls[3:]] == ["ship it", "-a bucket"]
    assert read_table(out / "results.tsv")[1:] == [
        ("P1", "deploy", "deploy", "PASS"),
        ("P2", "s3", "deploy", "FAIL"),
    ]
    assert (report["flakes"], report["repeated_flakes"], report["cost_usd"]) == (1, ["P1"], 0.05)
    earlier, *added = log.read_text().splitlines()
    assert earlier.endswith("reworded |")
    assert [line.split(" | ")[1:] for line in added] == [
        ["P1", "meta-routing-table", "retry-passed"],
        ["P2", "different-skill", "retry-failed"],
    ]
    assert "| Skill |" in (out / "first-attempts/P1.jsonl").read_text()


@pytest.mark.parametrize(
    ("expected", "reply", "answer", "shape"),
    [
        ("s3", Reply(text="Use a bucket policy."), Delivery(), "declined-to-invoke"),
        ("s3", Reply(text="I would invoke the s3 skill."), Delivery(), "meta-routing-table"),
        ("s3", Reply(cold_cache=True), Delivery(), "cold-cache"),
        ("s3", Reply(), Delivery(foreign=("aws:s3",)), "different-plugin"),
        ("NONE", Reply(), Delivery(("s3",)), "over-triggered"),
    ],
)
def test_the_shapes_of_a_miss(expected, reply, answer, shape):
    attempt = RowRun(MatrixRow("P1", expected, "x", "", 1), reply, answer)
    assert (attempt.passed, attempt.shape("skill", opens_the_run=True)) == (False, shape)


@pytest.mark.parametrize(
    ("expected", "rule", "shape"),
    [
        ("NONE", {"fail": "empty"}, "empty-stream"),
        ("NONE", {"bare": True}, "empty-stream"),
        ("NONE", {"fail": "error"}, "error"),
        ("NONE", {"cost": 9}, "budget-cap"),
        ("s3", {"cost": 9, "skills": ["kit:s3"]}, "budget-cap"),
        ("ERROR", {"fail": "cut-off"}, "error"),
    ],
)
def test_a_failed_call_never_passes(ways, claude, out, expected, rule, shape):
    claude.script(rule)
    assert shape in ways("route", "--row", "../X", expected, "hello", expect=1).out
    assert read_table(out / "results.tsv") == [("../X", expected, "ERROR", "FAIL")]
    assert (out / "..%2FX.jsonl").exists()


def test_a_capped_run_keeps_what_finished_and_failed_runs_the_rest(ways, claude, matrix, out):
    claude.script(*(rule | {"cost": 0.25} for rule in RIGHT))
    assert "cap of $0.30" in ways("route", "--max-cost", 0.3, expect=1, BATCH=1).err
    assert [row[2] for row in read_table(out / "results.tsv")] == ["NOT-RUN", "deploy", "NOT-RUN"]
    ways("route", "--id", "N1")
    ways("route", "--failed", "--record")
    assert "No row" in ways("route", "--failed").out
    assert [call["prompt"] for call in claude.calls] == ["ship it", "hello", "-a bucket"]
    assert [row[3] for row in read_table(matrix.with_name("results.tsv"))] == ["PASS"] * 3


def test_all_none_suggests_that_the_plugin_did_not_load(ways, matrix):
    assert "probably did not load" in ways("route", "--id", "P1,N1", expect=1).out


def test_a_plugin_that_is_known_not_to_have_loaded_passes_no_negative(ways, claude):
    claude.script({"init": {"plugins": [], "skills": ["debug"]}})
    assert "did not load the plugin" in ways("route", "--row", *QUIET, expect=1).out


def test_misuse_spends_nothing(ways, claude, matrix, tmp_path):
    bad = write_matrix(tmp_path / "bad.tsv", SHIP, ("P2", "no prompt"))
    for name in ("a/notes", "b/notes"):
        write_way(tmp_path / "ways", name, pattern="x")
    for arguments, variables, message in [
        ([tmp_path / "absent.tsv"], {}, "absent.tsv"),
        ([matrix], {"PROMPTS": bad}, "bad.tsv:2"),
        ([], {"PLUGIN_NAME": "other"}, "names the plugin `kit`"),
        ([matrix], {"PLUGIN_NAME": "kit", "PLUGIN_DIR": None}, "PLUGIN_DIR"),
        ([], {"MAX_BUDGET": "nan"}, "above 0"),
        ([], {"OUT_DIR": bad}, "cannot hold the results"),
        (["--id", "P9"], {}, "P9"),
        (["--failed"], {}, "run it whole first"),
        ([matrix, "--ways", tmp_path / "ways"], {}, "prompts.tsv:1: unknown way or skill"),
        (["--row", "P1", "notes", "x", "--ways", tmp_path / "ways"], {}, "a/notes or b/notes"),
    ]:
        assert message in ways("route", *arguments, expect=2, **variables).err
    assert "up to $0.90" in ways("route", "--dry-run").out
    assert claude.calls == []


def test_a_session_that_ran_no_hook_is_not_none(ways, sample_ways):
    """The stand-in runs no hooks, like a Claude Code whose policy forbids them."""
    done = ways("route", "--ways", sample_ways, "--row", *QUIET, expect=1)
    assert "did not run the hook" in done.out


def test_the_published_matrix_runs_unchanged(ways, claude, tmp_path):
    published = resources.DATA / "peer-evals/routing/prompts.tsv"
    if not published.exists():
        pytest.skip(resources.NO_DATA)
    matrix = tmp_path / "prompts.tsv"
    matrix.write_bytes(published.read_bytes())
    positives = [row for row in read_matrices([matrix]) if row.expected != "NONE"]
    claude.script(*({"when": row.prompt, "skills": [f"kit:{row.expected}"]} for row in positives))
    assert "40 of 40 passed" in ways("route", matrix).out


def test_failed_never_goes_by_another_plugins_results(ways, claude, matrix, tmp_path):
    other = write_plugin(tmp_path / "other", "deploy")
    write_matrix(other / "prompts.tsv", QUIET)
    claude.script({"when": "hello", "skills": ["kit:s3"]}, *RIGHT)
    ways("route", expect=1)
    claude.script({})
    ways("route", PLUGIN_DIR=other)
    claude.script({"when": "hello", "skills": ["kit:s3"]})
    report = json.loads(ways("route", "--failed", "--record", "--json", expect=1).out)
    assert [row["id"] for row in report["rows"]] == ["N1"]
    assert [row[3] for row in read_table(matrix.with_name("results.tsv"))] == [
        "FAIL",
        "PASS",
        "PASS",
    ]


def test_a_pass_lapses_with_its_prompt_or_a_description(ways, claude, plugin, matrix):
    def due():
        return json.loads(ways("route", "--failed", "--dry-run", "--json").out)["rows"]

    claude.script(*RIGHT)
    ways("route", "--record")
    write_skill(plugin, "s3", body="Another body.")
    assert due() == []
    write_matrix(matrix, SHIP, BUCKET, ("N1", "NONE", "goodbye"))
    assert due() == ["N1"]
    ways("route", "--failed")
    write_skill(plugin, "s3", "Use for anything")
    assert due() == ["P1", "P2", "N1"]
    ways("route", "--id", "P1", "--record")
    assert [row[2] for row in read_table(matrix.with_name("results.tsv"))] == [
        "NOT-RUN",
        "deploy",
        "NOT-RUN",
    ]


def test_recording_keeps_other_bytes_and_follows_the_umask(ways, claude, matrix):
    claude.script(*RIGHT)
    path = matrix.with_name("results.tsv")
    ways("route", "--id", "N1", "--record")
    assert path.stat().st_mode == matrix.stat().st_mode
    before = "# résultats\r\nP1\tdeploy\tNONE\tFAIL\r\nP2\ts3\ts3\tPASS\r\n"
    path.write_bytes(before.encode("utf-16"))
    ways("route", "--id", "P1", "--record")
    after = before.replace(
        "P1\tdeploy\tNONE\tFAIL", "N1\tNONE\tNONE\tPASS\r\nP1\tdeploy\tdeploy\tPASS"
    )
    assert path.read_bytes() == after.encode("utf-16")


def test_a_pass_lapses_with_the_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    project = tmp_path / "shop"
    write_way(project / ".claude/ways", "deploy", pattern="ship")
    (row,) = read_matrices([write_matrix(project / "prompts.tsv", SHIP)])

    def history(settings):
        (project / ".claude/ways.yaml").write_text(f"bundled: false\n{settings}\n")
        return LastResults(tmp_path, Ways(str(project)), None)

    history("disabled_domains: [a, b]").add([RowOutcome(RowRun(row, Reply(), Delivery()))])
    assert not history("disabled_domains: [b, a]").is_outdated(row)
    assert history("disabled_domains: [deploy]").is_outdated(row)


def test_results_without_a_history_keep_their_lines_but_prove_nothing(ways, claude, matrix, out):
    out.mkdir()
    (out / "results.tsv").write_text(
        "N1\tNONE\tNONE\tPASS\nP1\tdeploy\tNONE\tFAIL\nP2\ts3\ts3\tPASS\n"
    )
    claude.script(*RIGHT)
    for _ in range(2):
        ways("route", "--id", "P1", "--record")
        assert [row[3] for row in read_table(out / "results.tsv")] == ["PASS"] * 3
    assert [row[0] for row in read_table(matrix.with_name("results.tsv"))] == ["P1"]
    assert json.loads(ways("route", "--failed", "--dry-run", "--json").out)["rows"] == ["P2", "N1"]
