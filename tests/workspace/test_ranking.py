"""The layer through which commands rank frames, with a daemon and without."""

import json
import math

import pytest

from tests.support.home import write_file, write_way
from waysd.base.errors import UserError
from waysd.engine.frame import Frame, Lane
from waysd.workspace.ranking.answers import Answerer
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import Target
from waysd.workspace.variant import Variant

COMMIT = "write the commit message for this"
ASK = f"""
import json, sys
from waysd.engine.frame import Frame, Lane
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import Target
with Scorer() as scorer:
    [scored] = scorer.rank(Target(), [Frame(Lane.PROMPT, {COMMIT!r})], explain=True)
    heavy = [name for name in ("numpy", "onnxruntime", "fastapi") if name in sys.modules]
    print(json.dumps([scorer.uses_daemon, scored.fired, heavy]))
"""


@pytest.fixture
def scorer(bench):
    return Scorer(Answerer(bench.library))


def alone(folder, **settings):
    return Target(variant=Variant((str(folder),), alone=True, settings=tuple(settings.items())))


def test_a_warm_daemon_answers_and_nothing_heavy_is_imported_or_recorded(warm):
    before = warm.events()
    assert json.loads(warm.run("python", "-c", ASK).stdout) == [True, ["delivery/commits"], []]
    assert warm.events() == before


def test_a_daemon_that_reads_other_roots_is_not_believed(warm, tmp_path):
    write_way(tmp_path, "mine", pattern="commit message", pattern_strict="true")
    printed = warm.run("python", "-c", ASK, WAYS_ROOTS=str(tmp_path)).stdout
    assert json.loads(printed)[:2] == [False, ["mine"]]


def test_the_route_refuses_what_is_no_question(api):
    assert api.post("/internal/score", content=b"[1").status_code == 422


def test_each_lane_is_ranked(scorer, sample_ways):
    frames = [
        Frame(Lane.PROMPT, COMMIT),
        Frame(Lane.COMMAND, command="git commit -m x"),
        Frame(Lane.FILE, path="/project/a.py"),
    ]
    fired = [scored.fired for scored in scorer.rank(alone(sample_ways), frames)]
    assert fired == [["delivery/commits"], ["delivery/commits"], ["python"]]


def test_the_parts_add_up_to_the_logit_even_with_a_veto(scorer, tmp_path):
    path = write_way(tmp_path, "commits", description="commit messages", vocabulary="git commit")
    write_file(path.with_suffix(".examples.jsonl"), json.dumps({"prompt": COMMIT, "relevant": 0}))
    frames = [Frame(Lane.PROMPT, text) for text in (COMMIT, "amend my last git commit")]
    vetoed, other = (s.rows[0] for s in scorer.rank(alone(tmp_path), frames, explain=True))
    assert vetoed.parts["veto"] == pytest.approx(-15, abs=0.01)
    logit = math.log(other.probability / (1 - other.probability))
    assert sum(other.parts.values()) == pytest.approx(logit, abs=0.001)


def test_the_reference_matcher_names_the_chunk_that_a_way_won(scorer, sample_ways):
    frame = Frame(Lane.PROMPT, "Add a column to the users table. Then write the commit message.")
    [scored] = scorer.rank(alone(sample_ways, matcher="reference"), [frame], explain=True)
    assert len(scored.chunks) == 2
    assert "commit" in scored.row("delivery/commits").won_chunk
    assert "column" in scored.row("data/migrations").won_chunk


def test_a_sweep_agrees_with_setting_each_threshold(scorer, sample_ways):
    frames, bars = [Frame(Lane.PROMPT, "add a column to the users table")], (0.0, 0.5, 1.0)
    [swept] = scorer.rank(alone(sample_ways), frames, thresholds=bars)
    for bar in bars:
        [direct] = scorer.rank(alone(sample_ways, semantic_fire_probability=bar), frames)
        assert sorted(swept.fired_at[bar]) == sorted(direct.fired)
    assert (len(swept.fired_at[0.0]), swept.fired_at[1.0]) == (2, [])


def test_scope_and_when_can_be_ignored(scorer, tmp_path):
    write_way(tmp_path, "helpers", pattern="commit", scope="subagent", when="{file_exists: x}")
    target, frames = alone(tmp_path), [Frame(Lane.PROMPT, COMMIT)]
    assert not scorer.catalog(target).ways["helpers"].eligible
    assert scorer.rank(target, frames)[0].rows == []
    assert scorer.rank(Target("", target.variant, unconditional=True), frames)[0].fired


def test_cosines(scorer, sample_ways):
    [with_prompt] = scorer.alias_cosines(alone(sample_ways), [COMMIT])
    assert with_prompt["delivery/commits"] > with_prompt["data/migrations"] + 0.2
    siblings = scorer.sibling_cosines(alone(sample_ways))
    assert siblings["data/migrations"]["data/migrations"] == pytest.approx(1, abs=0.001)


def test_a_bad_override_is_named(scorer, sample_ways):
    with pytest.raises(UserError, match="`matcher` cannot be set"):
        scorer.catalog(alone(sample_ways, matcher="other"))


def test_without_the_model_the_error_says_what_to_run(tmp_path, monkeypatch, sample_ways):
    monkeypatch.setenv("WAYS_MODEL_DIR", str(tmp_path))
    with Scorer() as scorer, pytest.raises(UserError, match="run `waysd models`"):
        scorer.catalog(alone(sample_ways))
