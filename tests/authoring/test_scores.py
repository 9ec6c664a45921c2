"""The commands that score, on the sample ways."""

import csv
import json
import math

import pytest

from tests.support.commands import ways_in
from tests.support.home import Home, write_file, write_way
from tests.support.sample_ways import write_sample_ways
from waysd.base.errors import MisuseError
from waysd.base.rows import SuiteError

COMMITS, MIGRATIONS = "delivery/commits", "data/migrations"
COMMIT, COLUMN = "write the commit message for this", "add a column to the table and backfill it"
PERU = "what is the capital of Peru?"
REFERENCE = ("--matcher", "reference")
LIGHT = f"""
import sys
from waysd.cli.app import app
app(["author", "match", {COMMIT!r}], standalone_mode=False)
print([m for m in ("numpy", "onnxruntime", "fastapi", "httpx") if m in sys.modules])
"""


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    root = tmp_path_factory.mktemp("crowded")
    write_sample_ways(root)
    twin = {"description": "writing atomic git commits", "vocabulary": "commit message git"}
    write_way(root, "delivery/messages", **twin)
    write_way(root, "helpers", description="knitting", vocabulary="yarn wool", scope="subagent")
    write_way(root, "keyword", pattern="abracadabra")
    write_way(root, "standing", trigger="session-start")
    return root


def test_match_agrees_with_the_route_and_its_parts_make_the_probability(report, api):
    found = report("match", COMMIT)
    served = api.post("/v1/match", json={"prompt": COMMIT}).json()["ranking"]
    first, second = found["rows"]
    assert [first["probability"], second["probability"]] == [r["probability"] for r in served[:2]]
    assert first["probability"] == pytest.approx(1 / (1 + math.exp(-sum(first["parts"].values()))))
    assert (found["fired"], found["leader"], found["runner_up"]) == ([COMMITS], COMMITS, MIGRATIONS)
    assert found["gap"] == first["probability"] - second["probability"]


def test_match_with_a_warm_daemon_imports_nothing_heavy(warm):
    printed = warm.run("python", "-c", LIGHT).stdout
    assert f"Fires: {COMMITS}" in printed
    assert printed.endswith("[]\n")


def test_match_needs_no_daemon_and_starts_none(tmp_path, sample_ways):
    home = Home(tmp_path)
    assert (
        f"Fires: {MIGRATIONS}"
        in ways_in(home, "author", "match", COLUMN, "--ways", sample_ways).stdout
    )
    assert not home.state.exists()


def test_match_with_the_reference_matcher(report, author):
    request = "make this database migration reversible."
    prompt = f"{request} Then tell me a joke about penguins."
    found = report("match", prompt, *REFERENCE)
    won, lost = found["rows"]
    assert (found["reduced"], found["admission"]) == (prompt.lower(), "share")
    assert (won["id"], won["won_chunk"], won["fired"]) == (MIGRATIONS, request, True)
    assert (won["admitted"], won["capped"], won["confirm"] >= 0.35) == (True, False, True)
    assert won["share"] + lost["share"] == pytest.approx(1)
    assert "< confirm" in author("match", prompt, *REFERENCE)

    single = report("match", COLUMN, *REFERENCE)
    assert (single["reduced"], single["rows"], single["measure"]) == (None, [], "cosine")
    assert f"{single['ranking'][0]['cosine']:.4f}" in author("match", COLUMN, *REFERENCE)


def test_match_on_other_lanes_and_out_of_scope(report, crowded):
    assert report("match", "--as", "bash", "cd x && git commit")["fired"] == [COMMITS]
    assert report("match", "--as", "file", "src/a.py")["fired"] == ["python"]
    knit = ("match", "knitting with wool yarn", "--ways", crowded)
    assert (report(*knit)["fired"], report(*knit, "--all")["fired"]) == ([], ["helpers"])


def test_a_broken_way_is_named_beside_the_scores(warm, session):
    path = write_way(session.ways, "broken", scope="nobody")
    done = ways_in(warm, "author", "match", COMMIT, "--project", session.project)
    assert f"{path}:2: unknown scope" in done.stderr


def test_siblings(report, author, crowded):
    [pair] = report("siblings", "commits", "--ways", crowded, "--threshold", 0.5)["pairs"]
    assert (pair["way_b"], pair["overlap"], pair["jaccard"]) == ("delivery/messages", True, 3 / 7)
    every = report("siblings", "all", "--ways", crowded, "--threshold", -1)["pairs"]
    assert (len(every), every[0]) == (6, pair)
    for wrong in ("nothing", "python"):
        with pytest.raises(MisuseError, match=wrong):
            author("siblings", wrong)


def test_crowding(report, author, crowded):
    asked = ("crowding", "amend the git commit message", "--ways", crowded, "--within", 0.15)
    nearest = report(*asked)["groups"][0]
    assert {member["way"] for member in nearest["ways"]} == {COMMITS, "delivery/messages"}
    assert "commit git message" in author(*asked)
    assert not report("crowding", COLUMN, "--ways", crowded)["crowded"]


def test_measure(report, author, warm):
    found = report("measure", "migrations", "--intent", COLUMN, "alter the table", "--noise", PERU)
    assert [row["group"] for row in found["prompts"]] == ["intent", "intent", "noise"]
    assert (found["intents_over_tau_s"], found["noise_over_tau_k"]) == (1, 0)
    assert found["overlap"] is False
    assert "groups overlap" in author("measure", "migrations", "--intent", PERU, "--noise", COLUMN)

    stdin = json.dumps({"intent": [COLUMN]})
    done = warm.run("ways", "author", "measure", MIGRATIONS, "--json", *REFERENCE, stdin=stdin)
    found = json.loads(done.stdout)
    assert 0 < found["cosine_at_tau_k"] < found["cosine_at_tau_s"] < found["prompts"][0]["cosine"]


def test_probe_stages_and_rates(report, author, crowded, tmp_path):
    rows = [
        (COLUMN, MIGRATIONS, "direct", "leaf", COMMITS),
        ("commit this migration that alters the sql table", COMMITS, "direct", "leaf", MIGRATIONS),
        (PERU, MIGRATIONS, "situational", "root"),
        (PERU, "keyword", "direct"),
        (PERU, "gone", "direct"),
        (PERU, "helpers", "direct"),
        (PERU, "standing", "direct"),
        (COLUMN, MIGRATIONS, "direct-tool"),
    ]
    lines = ["\ufeffPrompt\tExpected way\tkind\trole\tmust_not", *map("\t".join, rows)]
    asked = ("probe", write_file(tmp_path / "p.tsv", "\r\n".join(lines)), "--ways", crowded)
    found = report(*asked)
    first, outranked, *others = found["rows"]
    assert (first["stage"], first["pass"], first["rank"], first["margin"] > 0) == (
        "fired",
        True,
        1,
        True,
    )
    assert (outranked["pass"], outranked["sibling_over"]) == (False, [MIGRATIONS])
    assert [row["stage"] for row in others] == [
        *("below-threshold", "regex-miss", "not-in-tree"),
        *("masked", "state-trigger", "not-embeddable"),
    ]
    assert (found["overall"]["rows"], found["overall"]["pass_rate"]) == (5, 0.2)
    assert (found["by_role"]["leaf"]["pass_rate"], found["left_out"]) == (0.5, 3)
    assert "20.0%" in author(*asked)
    assert author(*asked, "--tsv").splitlines()[-1].split("\t")[4] == "bash"
    assert "2 of 8 prompts fired something" in author(*asked, "--unrelated")


def test_a_bad_probe_file_is_refused_with_its_line(author, tmp_path):
    path = write_file(tmp_path / "p.tsv", "prompt\texpected_way\nfine\tpython\n\tpython\n")
    with pytest.raises(SuiteError, match=r"p\.tsv:3: the row has no prompt"):
        author("probe", path)


def test_signal(report, author, tmp_path):
    odd = r"=SUM(A1) costs $\frac and $ 税"
    rows = [{"lang": "en", "expected_way": COMMITS, "prompt": COMMIT}]
    rows.append({"expected_way": None, "prompt": odd})
    prompts = write_file(tmp_path / "prompts.jsonl", "\n".join(map(json.dumps, rows)))
    found = report("signal", "--prompts", prompts, "--out", tmp_path / "out")
    with (tmp_path / "out/scores.csv").open(encoding="utf-8") as file:
        header, *scores = csv.reader(file)
    assert header == ["prompt", "lang", "expected_way", "way_id", "model", "score"]
    assert [row[0] for row in scores] == [COMMIT, COMMIT, f"'{odd}", f"'{odd}"]
    gap = float(scores[1][5]) - float(scores[0][5])
    assert found["prompts"][0]["gap"] == pytest.approx(gap, abs=1e-3)
    for name in ("score-distributions.png", "per-prompt-gap.png"):
        assert (tmp_path / "out" / name).read_bytes().startswith(b"\x89PNG")

    write_file(prompts, '{"expected_way": "gone", "prompt": "x"}')
    with pytest.raises(SuiteError, match=r"prompts\.jsonl:1: no way `gone`"):
        author("signal", "--prompts", prompts, "--out", tmp_path / "out")


def test_corpus_takes_in_a_new_way(warm, session):
    write_way(session.ways, "billing", description="invoices", vocabulary="invoice refund")
    found = json.loads(ways_in(warm, "corpus", "--project", session.project, "--json").stdout)
    assert (found["by_root"], found["semantic"]) == ({"project": 1, "user": 3}, 3)
    assert ways_in(warm, "corpus", "--if-stale").output == ""


def test_tune_locale_has_nothing_to_audit_in_english(warm):
    assert "nothing to audit" in ways_in(warm, "tune", "locale").stdout
