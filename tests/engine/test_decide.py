"""The rules, with made-up scores."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from waysd.engine.cooldown import window_size
from waysd.engine.decide import decide
from waysd.engine.evidence import Evidence
from waysd.engine.frame import Lane
from waysd.engine.news import News, with_news
from waysd.engine.rendering import BUDGET, units
from waysd.engine.scores import RegexHit, Score, Scores
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState, with_new_context, with_position
from waysd.engine.way import Root, Way

KEYWORD = RegexHit("keyword", "word", 4, needs_floor=True)
FILE = RegexHit("file", ".py", 3)
FRESH = AgentState()


def way(way_id, body="text", **fields):
    return Way(way_id, Root("user", "/ways"), f"/ways/{way_id}.md", "digest", body, **fields)


def scan(probabilities=None, hits=None, state=FRESH, ways=(), lane=Lane.PROMPT, **scores):
    probabilities, hits = probabilities or {}, hits or {}
    known = {w: way(w) for w in [*probabilities, *hits]} | {w.id: w for w in ways}
    by_way = {w: Score(p, p, {}) for w, p in probabilities.items()}
    in_order = [known[w] for w in sorted(known)]
    evidence = Evidence(lane, in_order, hits, Scores(by_way, "semantic", **scores))
    return decide(evidence, state, 200_000, Settings())


def outcomes(verdict):
    return {decision.way.id: decision.outcome for decision in verdict.decisions}


@pytest.mark.parametrize(
    ("probability", "hit", "outcome"),
    [
        (0.50, None, "fired"),
        (0.499, None, "near_miss"),
        (0.451, None, "near_miss"),
        (0.449, None, None),
        (0.15, KEYWORD, "fired"),
        (0.149, KEYWORD, "keyword_gated"),
        (0.0, replace(KEYWORD, needs_floor=False), "fired"),
        (None, KEYWORD, "fired"),
    ],
)
def test_the_fire_rule(probability, hit, outcome):
    verdict = scan({} if probability is None else {"a": probability}, {"a": hit} if hit else {})
    assert outcomes(verdict).get("a") == outcome


def test_near_misses_belong_to_the_prompt_lane():
    assert outcomes(scan({"a": 0.48}, lane=Lane.COMMAND)) == {}


def test_a_matcher_that_chooses_overrules_the_threshold():
    verdict = scan({"a": 0.9, "b": 0.1, "c": 0.47}, chosen={"b": 0.3})
    assert outcomes(verdict) == {"b": "fired", "c": "near_miss"}
    assert verdict.shown[0].score == 0.3


def test_a_parent_lowers_its_descendants_bar():
    assert outcomes(scan({"a/b/c": 0.41})) == {}
    together = scan({"a": 0.6, "a/b/c": 0.41, "ab": 0.41})
    assert outcomes(together) == {"a": "fired", "a/b/c": "fired"}
    later = scan({"a/b": 0.41, "a/d": 0.39}, state=scan({"a": 0.6}).state)
    assert outcomes(later) == {"a/b": "fired", "a/d": "near_miss"}
    assert (later.shown[0].shown_ancestors, later.shown[0].epochs_since_parent) == (("a",), 1)
    compacted = with_new_context(later.state, None, compacted=True)
    assert outcomes(scan({"a/e": 0.41}, state=compacted)) == {}


def test_a_bundled_way_gets_no_boost():
    child = replace(way("a/b"), root=Root("bundled", "/ways"))
    assert outcomes(scan({"a": 0.6, "a/b": 0.41}, ways=[child])) == {"a": "fired"}


def test_a_child_that_needed_its_parent_is_not_shown_without_it():
    big = [way("a", "x" * 6000), way("z", "x" * 6000)]
    verdict = scan({"z": 0.9, "a": 0.6, "a/b": 0.41, "a/c": 0.55}, ways=big)
    assert list(outcomes(verdict).items()) == [
        ("z", "fired"),
        ("a", "held_context_cap"),
        ("a/c", "fired"),
        ("a/b", "held_parent"),
    ]


def test_order():
    hits = {"m": FILE, "p/q": replace(FILE, specificity=9)}
    verdict = scan({"a": 0.6, "b": 0.99, "c": 0.6, "p": 0.5, "p/r": 0.7}, hits)
    assert list(outcomes(verdict)) == ["p", "p/q", "p/r", "m", "b", "a", "c"]


def test_the_cooldown_doubles():
    state, fires = FRESH, []
    for position in (1_000, 11_000, 11_001, 31_001, 31_002, 71_002, 71_003):
        state = replace(state, position=position)
        verdict = scan(hits={"a": FILE}, state=state, ways=[way("a", refire="frequent")])
        state = verdict.state
        fires += [(position, decision.outcome) for decision in verdict.shown]
    assert fires == [(1_000, "fired"), *((p, "redisclosed") for p in (11_001, 31_002, 71_003))]


@pytest.mark.parametrize("start", [News(), News(reading=2_000, is_estimate=True)])
def test_a_cooldown_that_began_before_any_reply_counts_from_the_first(start):
    def again(state):
        return scan(hits={"a": FILE}, state=state, ways=[way("a", refire="frequent")])

    shown = again(with_news(FRESH, start)).state
    replied = with_news(shown, News(reading=21_000))
    assert not again(with_news(replied, News(reading=31_000))).shown
    assert again(with_news(replied, News(reading=31_001))).shown
    assert again(with_news(shown, News(reading=31_001, baseline=21_000))).shown


def test_a_dip_in_the_count_keeps_the_cooldown_and_a_rewind_ends_it():
    shown = scan(hits={"a": FILE}, state=AgentState(position=50_000)).state
    assert not scan(hits={"a": FILE}, state=with_position(shown, 48_000)).shown
    regrown = with_position(with_position(shown, 20_000), 55_000)
    assert scan(hits={"a": FILE}, state=regrown).shown


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ("claude-opus-5-6", 1_000_000),
        ("us.anthropic.claude-sonnet-4-6-v1", 200_000),
        ("claude-opus-4-6", 200_000),
        ("claude-opus-4-6[1m]", 1_000_000),
        ("us.anthropic.claude-opus-4-7-v1", 1_000_000),
        ("claude-haiku-5-5", 1_000_000),
        ("claude-sonnet-4-5[1m]", 1_000_000),
        ("claude-sonnet-4-5", 200_000),
        ("claude-opus-4-60", 200_000),
        ("", 200_000),
    ],
)
def test_window_by_model(model, window):
    assert window_size(AgentState(model=model), None) == window


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "😀", "a\n"]), st.integers(1, 12_000)),
        min_size=1,
        max_size=6,
    )
)
def test_every_match_arrives_once_and_no_reply_is_over_budget(bodies):
    ways = [way(f"w{n}", letter * length) for n, (letter, length) in enumerate(bodies)]
    state, arrived = FRESH, []
    for _ in range(len(ways) + 1):
        verdict = scan(hits={w.id: FILE for w in ways}, state=state, ways=ways)
        assert units(verdict.text) <= BUDGET
        state = verdict.state
        arrived += [decision.way for decision in verdict.shown]
    assert sorted(w.id for w in arrived) == [w.id for w in ways]
