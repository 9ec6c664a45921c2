"""The reference matcher, with the real model."""

import math
from dataclasses import replace

import numpy as np
import pytest

from tests.support.home import write_way
from tests.support.workspaces import REFERENCE, fired, row_of
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root
from waysd.matching.reference import calibration, late_interaction, reduction
from waysd.matching.sections import sections

COMMITS, MIGRATIONS = "delivery/commits", "data/migrations"


@pytest.fixture(scope="module")
def ways(bench, sample_ways):
    return bench.load(sample_ways, REFERENCE)


def test_known_vector(embedder):
    """The model card's own example; wrong pooling or tokenizing would move these."""
    vector = embedder.embed(["This is an example sentence"])[0]
    assert vector[:3] == pytest.approx([0.0677, 0.0635, 0.0487], abs=1e-3)


def test_the_peer_commits_way_has_the_best_alias(peer_ways, embedder):
    ways = [w for w in merge([scan_root(Root("x", str(peer_ways)))]).ways.values() if w.alias]
    query = embedder.embed(["write the commit message for this"])[0]
    cosines = embedder.embed([way.alias for way in ways]) @ query
    assert ways[cosines.argmax()].id == "softwaredev/delivery/commits"
    assert cosines.max() == pytest.approx(0.51, abs=0.01)


def test_one_sentence_is_blended_with_the_best_section(bench, ways, sample_ways, embedder):
    prompt = "amend what i staged"
    way = ways.workspace.corpus.ways[COMMITS]
    query, alias, section = embedder.embed([prompt, way.alias, *sections(way.body)])
    alone, total = query @ alias, query @ alias + 0.25 * query @ section
    for body_rank, expected in (("scaled-single", total / 1.25), ("on", total), ("off", alone)):
        loaded = bench.load(sample_ways, f"{REFERENCE}body_rank: {body_rank}\n")
        row = row_of(loaded.prompt(prompt), COMMITS)
        assert row.probability == pytest.approx(1 / (1 + math.exp(4.58 - 14.1 * expected)), 1e-4)
        assert row.trigger == "semantic:embedding:en"


def test_late_interaction_finds_each_request(ways):
    ranking = ways.prompt("Alter the orders table in the database. Then amend the git message.")
    assert {row.way: row.trigger for row in ranking.rows if row.fired} == {
        COMMITS: "semantic:late-interaction:en",
        MIGRATIONS: "semantic:late-interaction:en",
    }
    assert fired(ways.prompt("What a lovely morning it is. Shall we go for a walk?")) == set()


def test_the_steps_of_late_interaction():
    cosines = np.array([[0.6, 0.52, 0.1] + [0.0] * 6, [0.1, 0.1, 0.3] + [0.0] * 6], np.float32)
    support = {0: 0.2, 1: None, 2: 0.36}
    first, second, third, *rest = late_interaction.compete(
        cosines, "share", lambda w, _: support[w]
    )
    assert sum(s["share"] for s in (first, second, third, *rest)) == pytest.approx(1)
    assert list(map(late_interaction.fires, (first, second, third))) == [False, True, True]
    assert second["confirm"] == second["peak"]
    assert all("confirm" not in standing for standing in rest)

    crowd = np.linspace(0.7, 0.6, 9, dtype=np.float32)[None].repeat(2, axis=0)
    capped = late_interaction.compete(crowd, "share", lambda *_: 1.0)
    assert list(map(late_interaction.fires, capped)) == [True] * 6 + [False] * 3
    leaders = late_interaction.compete(crowd - 0.3, "chunk_top", lambda *_: 1.0)
    assert list(map(late_interaction.fires, leaders)) == [True] + [False] * 8


def test_the_keyword_floor_and_masking(bench, ways, tmp_path):
    vetoed = ways.prompt("i can't commit to dinner with my parents on friday")
    assert row_of(vetoed, COMMITS).outcome == "keyword_gated"
    write_way(tmp_path, "loose", pattern="zebra")
    write_way(
        tmp_path, "strict", pattern="zebra", pattern_strict="true", description="a", vocabulary="b"
    )
    loaded = bench.load(tmp_path, REFERENCE)
    assert fired(loaded.prompt("a Zebra")) == {"loose", "strict"}
    assert fired(loaded.prompt("see https://example.com/zebra and ```\nzebra\n```")) == {"strict"}


def test_claudes_reply_feeds_the_embedding_but_cannot_veto_a_keyword(ways):
    assert fired(ways.prompt("yes")) == set()
    assert fired(ways.prompt("yes", "Shall I write the git commit message")) == {COMMITS}
    reply = "The soup needs salt, leeks and cream, and then it simmers for an hour with a bay leaf"
    drowned = ways.prompt("commit", f"{reply}, while the bread warms in the oven for dinner")
    assert row_of(drowned, COMMITS).probability < 0.15
    assert row_of(drowned, COMMITS).trigger == "keyword"


def test_the_bash_lane(ways):
    assert row_of(ways.bash("git commit -m x"), COMMITS).trigger == "bash"
    assert row_of(ways.bash("./run", "Migrate it"), MIGRATIONS).trigger == "bash"
    by_meaning = ways.bash("psql -f up.sql", "Alter the database table and backfill a column")
    assert row_of(by_meaning, MIGRATIONS).trigger == "semantic:bash:en"
    assert fired(ways.bash("ls -la", "List files")) == set()


def test_the_fitted_curve_and_its_gate(bench, sample_ways, embedder):
    fit = bench.load(sample_ways, "matcher: reference\n").workspace.job.index.summary["calibration"]
    assert fit["auc"] > 0.8
    assert 0.2 < -fit["b"] / fit["a"] < 0.4

    probes = calibration.committed_probes()
    texts = list({text for probe in probes for text in (probe.prompt, probe.alias)})
    vectors = dict(zip(texts, embedder.embed(texts), strict=True))
    for relabel in (lambda n, p: not p.relevant, lambda n, p: n % 2 == 0):
        wrong = [replace(probe, relevant=relabel(n, probe)) for n, probe in enumerate(probes)]
        assert calibration.calibrate(wrong, vectors).curve is None


def test_reduction():
    assert reduction.reduce("Short text. Stays whole.", 110) == "Short text. Stays whole."
    filler = [f"Filler{n} alpha{n} beta{n} gamma{n}." for n in range(40)]
    text = " ".join(["The cache is slow.", *filler, "Please warm the cache, the cache!"])
    assert reduction.reduce(text, 13) == "The cache is slow. Please warm the cache, the cache!"
    assert reduction.reduce("the rare cache " + "word cache " * 50, 2) == "cache word"


def test_sections():
    body = "<!-- note -->\n# Title\nOne **two** three.\n```\n# code\n```\n| a | b |\n## Long\n"
    body += "word " * 130 + "\n## See Also\n- other(way) is related\n"
    first, *rest = sections(body)
    assert first == "Title One two three."
    assert [len(section.split()) for section in rest] == [120, 11]
