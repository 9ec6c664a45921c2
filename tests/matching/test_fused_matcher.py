"""The fused matcher and the author's levers, with the real model."""

import json
from dataclasses import replace

import pytest

from tests.support.home import write_way
from tests.support.sample_ways import write_sample_ways
from tests.support.workspaces import fired, row_of
from waysd.base import data
from waysd.corpus.sidecars import parse_examples
from waysd.engine.way import Example
from waysd.matching.embedding.model_files import english_model
from waysd.matching.fused.matcher import MAX_TOKENS, FusedMatcher
from waysd.matching.fused.weights import shipped_weights

COMMITS, MIGRATIONS = "delivery/commits", "data/migrations"
LOG = "\n".join(
    f"2026-03-0{n % 9 + 1} 10:{n:02}:07 INFO worker-{n} GET /a/{n} 200" for n in range(50)
)
CODE = "\n".join(
    f'def area_{n}(shape):\n    """Return the area of the shape."""\n    return shape.w * {n}\n'
    for n in range(30)
)
TRACE = """Traceback (most recent call last):
  File "/srv/app/cart.py", line 41, in total
    return sum(item.price for item in self.items)
AttributeError: 'NoneType' object has no attribute 'price'"""


@pytest.fixture(scope="module")
def bundled(bench):
    return bench.load(data.BUNDLED_WAYS)


@pytest.fixture
def folder(tmp_path):
    write_sample_ways(tmp_path)
    return tmp_path


def names(ranking):
    return {way.rpartition("/")[2] for way in fired(ranking)}


def teach(folder, way, *rows, kind="examples"):
    path = folder / way / f"{way.rpartition('/')[2]}.{kind}.jsonl"
    path.write_text("".join(json.dumps({"prompt": p, "relevant": r}) + "\n" for p, r in rows))


def test_ways_without_examples_work_in_a_corpus_of_three(bench, sample_ways):
    ways = bench.load(sample_ways)
    ranking = ways.prompt("alter the orders table and backfill the new column")
    assert fired(ranking) == {MIGRATIONS}
    assert ranking.rows[0].trigger == "semantic:fused:en"
    assert fired(ways.prompt("make the sidebar a little wider")) == set()


def test_ways_on_subjects_that_nothing_was_fitted_on(bench, tmp_path):
    subjects = {
        "bread": ("baking sourdough bread", "dough starter proof oven hydration"),
        "tides": ("tide tables and harbour depths", "tide ebb datum draught harbour"),
        "scores": ("engraving sheet music", "stave clef slur beam transpose"),
    }
    for way, (about, words) in subjects.items():
        write_way(tmp_path, way, f"Notes on {about}.", description=about, vocabulary=words)
    ways = bench.load(tmp_path)
    assert fired(ways.prompt("how long should the sourdough proof before baking")) == {"bread"}
    assert fired(ways.prompt("is the harbour deep enough at low tide")) == {"tides"}
    assert fired(ways.prompt("transpose the second stave to the bass clef")) == {"scores"}


def test_a_keyword_counts_on_topic_and_not_off_it(bench, sample_ways):
    ways = bench.load(sample_ways)
    assert row_of(ways.prompt("ok, commit"), COMMITS).trigger == "keyword"
    vetoed = ways.prompt("i can't commit to dinner with my parents on friday")
    assert row_of(vetoed, COMMITS).outcome == "keyword_gated"


def test_a_project_way_is_not_starved_by_neighbours_with_examples(bench, tmp_path):
    for domain in ("softwaredev", "documentation"):
        (tmp_path / domain).symlink_to(data.BUNDLED_WAYS / domain)
    about = "prices, invoices, refunds and other calculations with money"
    words = "price invoice refund discount tax currency cents rounding"
    write_way(
        tmp_path, "billing", "Amounts are integer cents.", description=about, vocabulary=words
    )
    assert fired(bench.load(tmp_path).prompt("add a 10% discount to the invoice")) == {"billing"}


def test_a_missed_prompts_words_in_the_vocabulary_raise_its_score(bench, folder):
    prompt = "the flyway job for the ledger is stuck"
    before = row_of(bench.load(folder).prompt(prompt), MIGRATIONS)
    path = folder / MIGRATIONS / "migrations.md"
    path.write_text(path.read_text().replace("vocabulary: ", "vocabulary: flyway ledger job "))
    after = row_of(bench.load(folder).prompt(prompt), MIGRATIONS)
    assert (before.fired, after.fired) == (False, True)
    assert after.probability > before.probability


def test_two_ways_that_share_narrow_vocabulary_both_fire(bench, folder):
    write_way(
        folder, "ship", description="shipping firmware images", vocabulary="ota rollout canary"
    )
    write_way(folder, "watch", description="watching device health", vocabulary="ota rollout alert")
    assert fired(bench.load(folder).prompt("start the ota rollout")) == {"ship", "watch"}


def test_one_example_settles_its_prompt_and_golden_rows_do_not(bench, folder):
    missed, wrong = "save what we have so far", "explain what a git commit object is"

    def fires():
        ways = bench.load(folder)
        return [COMMITS in fired(ways.prompt(prompt)) for prompt in (missed, wrong)]

    teach(folder, COMMITS, (missed, True), (wrong, False), kind="golden")
    assert fires() == [False, True]
    teach(folder, COMMITS, (missed, True), (wrong, False))
    assert fires() == [True, False]


def test_examples_teach_prompts_that_are_not_among_them(bench, folder):
    prompt = "we should also keep each customer's nickname in postgres"
    before = row_of(bench.load(folder).prompt(prompt), MIGRATIONS).probability
    things = ("phone number", "birthday", "time zone", "avatar", "last login", "locale")
    forms = ("store the user's {} in postgres too", "we need to keep a {} for every customer")
    teach(folder, MIGRATIONS, *((form.format(thing), True) for thing in things for form in forms))
    after = row_of(bench.load(folder).prompt(prompt), MIGRATIONS).probability
    assert before < 0.5 <= after


def test_editing_examples_takes_effect_and_keeps_the_cooldown(session):
    write_sample_ways(session.ways)
    session.trust()
    assert session.prompt("write the commit message")
    teach(session.ways, COMMITS, ("save what we have so far", True))
    assert session.prompt("save what we have so far") == ""
    assert session.events(way=COMMITS)[-1]["reason"] == "refire"


def test_a_bad_example_row_costs_only_itself():
    rows = ['{"prompt": "a", "relevant": "Yes"},', "", "{", '{"prompt": "b"}', '{"relevant": true}']
    rows += ['{"prompt": "a", "relevant": false}', '{"prompt": "c", "relevant": false, "x": 1}']
    examples, problems = parse_examples("\n".join(rows), "f")
    assert examples == (Example("a", True), Example("c", False))
    assert [problem.line for problem in problems] == [3, 4, 5, 6]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("write the commit message for this", {"commits"}),
        ("comit and push plz", {"commits"}),
        (TRACE, {"debugging"}),
        ("add unit tests for the parser, then open a pull request", {"testing", "github"}),
        (f"{CODE}\nnow commit this", {"commits"}),
        (f"bump the version and tag a release\n{LOG}", {"release"}),
    ],
    ids=["plain", "typo", "stack trace", "two requests", "after a paste", "before a paste"],
)
def test_real_prompts(bundled, prompt, expected):
    assert names(bundled.prompt(prompt)) >= expected


@pytest.mark.parametrize("prompt", ["yes do it", "thanks!", "what is the capital of Peru", "", "…"])
def test_silence(bundled, prompt):
    assert names(bundled.prompt(prompt, context="Shall I go ahead?")) == set()


@pytest.mark.parametrize(
    "prompt",
    [
        "word " * 50_000,
        "漢字" * 5_000,
        f"fix it please\n{LOG * 30}\nand then commit",
        "zqxjkvw " * 64,
    ],
    ids=["words", "no spaces", "log", "many tokens for each word"],
)
def test_tokens_embedded_are_bounded(bundled, prompt):
    assert 0 < bundled.prompt(prompt).tokens <= MAX_TOKENS


def test_the_semantic_bash_lane_is_there_when_asked_for(bench, sample_ways):
    call = "psql -f up.sql", "Alter the database table and backfill a column"
    assert fired(bench.load(sample_ways).bash(*call)) == set()
    asked = bench.load(sample_ways, "semantic_bash: true\n").bash(*call)
    assert row_of(asked, MIGRATIONS).trigger == "semantic:bash:en"


def test_refitting_writes_weights_that_know_no_way(home, sample_ways, tmp_path):
    rows = [
        {"prompt": prompt, "source": source, "must": must}
        for source in "ab"
        for prompt, must in (
            (f"commit part {source}", [COMMITS]),
            (f"add column {source} to the table", [MIGRATIONS]),
            (f"make button {source} blue", []),
        )
    ]
    (tmp_path / "rows").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "examples").write_text(json.dumps({"way": COMMITS, "prompt": "amend it"}))
    files = [
        "--ways",
        sample_ways,
        "--prompts",
        tmp_path / "rows",
        "--examples",
        tmp_path / "examples",
    ]
    home.run("ways", "tune", "weights", *files, "--out", tmp_path / "out")
    fitted = json.loads((tmp_path / "out").read_text())
    assert (
        fitted["weights"].keys()
        == json.loads((data.MODELS / "fused.json").read_text())["weights"].keys()
    )
    assert fitted["revision"] == english_model().revision
    assert fitted["bias"] < 0 < fitted["weights"]["meaning"]

    (tmp_path / "rows").write_text('{"must": 3}')
    refused = home.run("ways", "tune", "weights", *files, "--out", tmp_path / "out", expect=1)
    assert "rows:1" in refused.stderr


def test_ways_are_matched_on_their_own_text_while_many_examples_are_learnt(bench, sample_ways):
    class Watched(FusedMatcher):
        def build(self, ways, vectors, embedder):
            builds.append((sum(len(way.examples) for way in ways), jobs[0].index is not None))
            return super().build(ways, vectors, embedder)

    builds, jobs, indexer = [], [], bench.library.indexer
    example = Example("commit this", relevant=True)
    ways = [
        replace(way, examples=(example,) * 600)
        for way in bench.load(sample_ways).workspace.job.ways
    ]
    with indexer._progress:  # or the first build could come before the job is noted
        jobs.append(indexer.job_for(Watched(shipped_weights()), ways))
    indexer.wait(jobs[0], 60, even_if_slow=True)
    assert builds == [(0, False), (1200, True)]


@pytest.mark.parametrize(
    ("origin", "said"),
    [
        ({}, ""),
        ({"model": "", "revision": ""}, ""),
        ({"model": "someone/other"}, "fitted with someone/other@"),
        ({"revision": "abc"}, "@abc, not Xenova/all-MiniLM-L6-v2@"),
    ],
)
def test_health_is_told_of_weights_fitted_with_another_model(bench, sample_ways, origin, said):
    indexer, ways = bench.library.indexer, bench.load(sample_ways).workspace.job.ways
    job = indexer.job_for(FusedMatcher(replace(shipped_weights(), **origin)), ways)
    indexer.wait(job, 60, even_if_slow=True)
    mismatch = job.index.summary.get("mismatch", "")
    assert said in mismatch
    assert bool(mismatch) == bool(said)
    assert job.fault is None
