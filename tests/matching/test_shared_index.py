"""Projects rest on one index of the ways that they share, and an edit amends it."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from waysd.engine.frame import Frame, Lane
from waysd.engine.way import Example, Root, Way, digest_of
from waysd.matching.fused.matcher import FusedMatcher
from waysd.matching.fused.passages import ordinary_prompts
from waysd.matching.fused.weights import shipped_weights

REFUND = "refund the customer's duplicate invoice"
PROMPTS = [
    REFUND,
    "issue a credit note for the overcharged subscription",
    "roll the new firmware out to the sensors",
    "write a commit message for these changes",
    "add a column to the table and backfill it",
    "this test fails one time in ten",
    "what is the capital of France?",
    *ordinary_prompts()[:10],
]
TAUGHT = [REFUND, "the customer was charged twice", "prorate the plan change", "void that bill"]


def own_way(name, description, project="/one", examples=()):
    root = Root("project", f"{project}/.claude/ways", project)
    return Way(
        *(name, root, f"{root.path}/{name}.md", digest_of(description), f"Mind {description}."),
        description=description,
        meaning_only=True,
        examples=tuple(Example(prompt, relevant=True) for prompt in examples),
    )


BILLING = own_way("billing", "invoices, refunds and credit notes", examples=TAUGHT)
FIRMWARE = own_way("firmware", "rolling out firmware to sensors")


@pytest.fixture(scope="module")
def shared(bench):
    workspace = bench.library.workspace("")
    workspace.wait_for_index(600, even_if_slow=True)
    return workspace.job


def indexed(shared, ways, matcher=None):
    job = shared.indexer.job_for(matcher or shared.matcher, sorted(ways, key=lambda way: way.id))
    shared.indexer.wait(job, 60, even_if_slow=True)
    assert (job.complete, job.fault) == (True, None)
    return job


def scores(index, prompt):
    found = index.score(Frame(Lane.PROMPT, prompt), index.ids, []).by_way
    return {way: found[way].probability for way in index.ids}


def test_an_amended_index_scores_as_one_built_afresh(shared):
    ways = {way.id: way for way in shared.ways}
    best = [scores(shared.index, prompt) for prompt in PROMPTS[3:6]]
    edited, replaced, removed = (ways.pop(max(it, key=it.get)) for it in best)
    own = [
        BILLING,
        FIRMWARE,
        replace(edited, examples=(*edited.examples[3:], Example(REFUND, relevant=False))),
        own_way(replaced.id, "changing the tables of our database"),
    ]
    job = indexed(shared, [*ways.values(), *own])
    assert job.base is shared
    assert {way.id for way in job.changed} == {way.id for way in own}
    assert removed.id not in job.index.ids

    class Afresh(FusedMatcher):
        """It equals no other, so there is no index to amend."""

    whole = indexed(
        shared, [replace(w, root=BILLING.root) for w in job.ways], Afresh(shipped_weights())
    )
    assert whole.base is None
    amended, afresh = (
        np.array([list(scores(it.index, prompt).values()) for prompt in PROMPTS])
        for it in (job, whole)
    )
    assert job.index.ids == whole.index.ids
    # The solver stops early, which alone moves a score in the middle of the range by 0.05.
    errors = abs(amended - afresh)[np.maximum(amended, afresh) > 0.1]
    assert errors.mean() < 0.03
    assert errors.max() < 0.15

    def known(index):
        return sorted((row.passage.stems, row.weight, sorted(row.targets)) for row in index.rows)

    assert known(job.index) == known(whole.index)


def test_projects_share_the_index_but_not_their_own_ways(shared):
    one = indexed(shared, [*shared.ways, BILLING])
    other = indexed(shared, [*shared.ways, own_way("billing", "tuning pianos", "/other")])
    assert one.base is other.base is shared
    assert scores(one.index, REFUND)["billing"] > 0.5 > scores(other.index, REFUND)["billing"]


def test_a_way_can_be_removed_with_none_added(shared):
    job = indexed(shared, shared.ways[1:])
    assert job.base is shared
    assert list(scores(job.index, REFUND)) == [way.id for way in shared.ways[1:]]


def test_the_old_index_serves_and_others_are_indexed_during_a_large_build(shared):
    entered, released = threading.Event(), threading.Event()

    class Held(FusedMatcher):
        def build(self, ways, vectors, embedder):
            if any(way.examples for way in ways):
                entered.set()
                released.wait(60)
            return super().build(ways, vectors, embedder)

    matcher = Held(shipped_weights())
    before = indexed(shared, [FIRMWARE], matcher)
    many = replace(BILLING, examples=BILLING.examples * 300)
    after = shared.indexer.job_for(matcher, [many, FIRMWARE])
    try:
        assert entered.wait(60)
        assert after.index is before.index
        assert after.is_slow  # so no prompt waits for it
        indexed(shared, [*shared.ways, own_way("pianos", "tuning pianos", "/other")])
        assert not after.complete
    finally:
        released.set()
    shared.indexer.wait(after, 60, even_if_slow=True)
    assert after.index.ids == ["billing", "firmware"]

    edited = indexed(shared, [many, own_way("firmware", "flashing the bootloader")], matcher)
    assert (edited.base, [way.id for way in edited.changed]) == (after, ["firmware"])
    assert scores(edited.index, "flash the bootloader")["firmware"] > 0.5
