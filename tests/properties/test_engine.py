"""What must hold of every verdict, over whole sessions of made-up evidence."""

import copy
import random
from dataclasses import dataclass, replace

from hypothesis import given
from hypothesis import strategies as st

from tests.support.seeded import seeded
from waysd.engine.decide import decide
from waysd.engine.decision import Outcome
from waysd.engine.evidence import Evidence, Judgement
from waysd.engine.frame import Lane
from waysd.engine.interrupts import Attempt
from waysd.engine.rendering import BUDGET, RETRY_NOTE, SEPARATOR, units
from waysd.engine.scores import RegexHit, Score, Scores
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState, with_new_context, with_position, with_showings_undone
from waysd.engine.way import Kind, Root, Section, StateTrigger, Way, ancestors

IDS = ("a", "a/b", "a/b/c", "a/d", "e", "e/f/g", "h", "i")
WINDOW = 100_000
SETTINGS = Settings()
# A session is grown from a seed: drawing each of its thousand choices would take far longer.
SEEDS = st.integers(0, 2**32)


@dataclass
class Step:
    evidence: Evidence
    before: AgentState
    is_new_context: bool

    def decide(self, **changes):
        return decide(replace(self.evidence, **changes), self.before, WINDOW, SETTINGS)


def some_way(chance, way_id):
    length = chance.choice([0, 20, 20, 20, 3_000, chance.randint(4_900, 5_000), 9_950, 12_000])
    return Way(
        *(way_id, Root("user", "/ways"), f"/ways/{way_id}.md", "digest"),
        body=chance.choice(["x", "x", "😀"]) * length,
        refire=chance.choice([0.0, 0.02, 0.1, 1.0]),
        pattern_strict=chance.random() < 0.2,
        state_trigger=StateTrigger.SESSION_START if chance.random() < 0.1 else None,
    )


def some_evidence(chance, ways, checks):
    def some(share):
        return [way_id for way_id in IDS if chance.random() < share]

    def hit():
        return RegexHit("keyword", "word", chance.randint(0, 3), chance.random() < 0.5, True)

    lane = chance.choice([Lane.PROMPT, Lane.COMMAND, Lane.FILE])
    is_prompt = lane is Lane.PROMPT
    probabilities = {w: chance.choice([0.1, 0.42, 0.47, 0.5, chance.random()]) for w in some(0.7)}
    return Evidence(
        lane,
        ways,
        hits={way_id: hit() for way_id in some(0.35)},
        scores=Scores({w: Score(p, p, {}) for w, p in probabilities.items()}, "semantic"),
        checks=() if is_prompt else checks,
        check_hits={way_id: hit() for way_id in some(0.3)},
        on_session_start=is_prompt,
        carries_text=chance.random() < 0.85,
        interrupting=() if is_prompt else some(0.15),
        attempt=Attempt(chance.choice("xyz"), is_informed=True),
        verdicts={w: Judgement(chance.random(), 0.5) for w in some(0.6) if is_prompt},
    )


def session(seed):
    chance = random.Random(seed)
    ways = [some_way(chance, way_id) for way_id in IDS]
    if seed % 3 == 0:
        ways[-2] = replace(ways[-2], root=Root("bundled", "/ways"))
        ways[-1] = replace(ways[-1], section=Section("CLAUDE.md", 1, 9))
    checks = [replace(way, kind=Kind.CHECK, body="check", threshold=2.0) for way in ways[::3]]
    state = AgentState()
    for _ in range(12):
        if is_new_context := chance.random() < 0.1:
            state = with_new_context(state, None, compacted=True)
        state = with_position(state, state.position + chance.choice([0, 1, 2_000, 9_000]))
        step = Step(some_evidence(chance, ways, checks), state, is_new_context)
        verdict = step.decide()
        yield step, verdict
        state = verdict.state


def ways_shown(verdict):
    return [decision for decision in verdict.shown if not decision.check]


def test_the_sessions_reach_every_outcome_that_the_properties_are_about():
    reached = {d.outcome for seed in range(30) for _, v in session(seed) for d in v.decisions}
    assert set(Outcome) - reached == {Outcome.MATCHED, Outcome.HELD_FEEDBACK}


@seeded(15)
@given(SEEDS)
def test_a_reply_keeps_to_the_budget_and_what_is_held_starts_no_cooldown(seed):
    for step, verdict in session(seed):
        assert units(verdict.text) <= BUDGET
        # The note on retrying is beside the budget, as a refusal is a tool's result.
        assert units(verdict.interruption.removesuffix(SEPARATOR + RETRY_NOTE)) <= BUDGET
        spoke = {d.way.id for d in verdict.decisions if d.outcome is Outcome.EMPTY}
        spoke |= {decision.way.id for decision in ways_shown(verdict)}
        for way_id in set(IDS) - spoke:
            assert verdict.state.in_context(way_id) == step.before.in_context(way_id)
        for decision in verdict.decisions:
            assert bool(decision.text) == decision.shown
            assert decision.text in verdict.text or decision.text in verdict.interruption


@seeded(15)
@given(SEEDS)
def test_a_way_is_held_inside_its_cooldown_and_only_there(seed):
    quiet_until, fires = {}, dict.fromkeys(IDS, 0)
    for step, verdict in session(seed):
        quiet_until, position = {} if step.is_new_context else quiet_until, step.before.position
        for decision in (d for d in verdict.decisions if not d.check):
            way = decision.way
            is_cooling = position <= quiet_until.get(way.id, -1)
            if decision.outcome is Outcome.HELD_REFIRE:
                assert is_cooling
            elif decision.shown or decision.outcome is Outcome.EMPTY:
                assert decision.interrupts or not is_cooling  # interrupts have one of their own
                quiet = max(1, round(way.refire * WINDOW)) * 2 ** fires[way.id]
                quiet_until[way.id], fires[way.id] = position + quiet, fires[way.id] + 1


@seeded(15)
@given(SEEDS)
def test_a_call_that_was_stopped_goes_ahead_when_it_is_repeated(seed):
    for step, verdict in session(seed):
        stopped = {decision.way.id for decision in verdict.shown if decision.interrupts}
        assert stopped <= set(step.evidence.interrupting)
        twin = replace(step.evidence.attempt, is_informed=False)
        for attempt in (twin, Attempt("another", is_informed=True)):
            other = replace(step, before=verdict.state).decide(attempt=attempt)
            assert other.interruption or not stopped
        again = replace(step, before=verdict.state).decide()
        assert not stopped & {decision.way.id for decision in again.shown if decision.interrupts}


@seeded(15)
@given(SEEDS)
def test_parents_come_first_and_regex_hits_before_scores(seed):
    for step, _ in session(seed):
        shown = ways_shown(step.decide(interrupting=(), checks=()))
        ids = [decision.way.id for decision in shown]
        assert len(set(ids)) == len(ids)
        for at, decision in enumerate(shown):
            above = ancestors(decision.way.id)
            assert not set(above) & set(ids[at:])
            if decision.needs_parent:
                assert set(above) & set(ids[:at]) or decision.shown_ancestors
        alone = [d for d in shown if d.way.id in ("h", "i") and d.trigger != "state"]
        ranks = [(0, -d.hit.specificity) if d.hit else (1, -d.score) for d in alone]
        assert ranks == sorted(ranks)


@seeded(15)
@given(SEEDS)
def test_a_verdict_depends_on_its_inputs_alone_and_leaves_them_as_they_were(seed):
    for step, verdict in session(seed):
        before, evidence = copy.deepcopy(step.before), step.evidence
        hits, by_way = dict(evidence.hits), dict(evidence.scores.by_way)
        assert step.decide() == verdict
        assert (step.before, evidence.hits, evidence.scores.by_way) == (before, hits, by_way)
        backwards = replace(evidence.scores, by_way=dict(reversed(by_way.items())))
        assert step.decide(hits=dict(reversed(hits.items())), scores=backwards) == verdict


@seeded(15)
@given(SEEDS)
def test_what_is_undone_comes_again_and_what_came_since_stays(seed):
    def texts(verdict):
        return [(decision.way.id, decision.fires) for decision in ways_shown(verdict)]

    for step, _ in session(seed):
        step = replace(step, evidence=replace(step.evidence, interrupting=()))
        lost = step.decide()
        undone = with_showings_undone(lost.state, lost.state, step.before)
        assert undone.check_fires == step.before.check_fires
        assert texts(replace(step, before=replace(undone, epoch=step.before.epoch)).decide()) == (
            texts(lost)
        )

        other = replace(step.evidence.ways[0], id="z", body="x")
        meanwhile = Evidence(Lane.FILE, [other], {"z": RegexHit("file", "z", 1)})
        since = decide(meanwhile, lost.state, WINDOW, SETTINGS).state
        undone = with_showings_undone(since, lost.state, step.before)
        assert {way for way in (*IDS, "z") if undone.in_context(way)} == {
            "z",
            *filter(step.before.in_context, IDS),
        }


@seeded(15)
@given(SEEDS)
def test_the_gate_only_takes_away_and_in_shadow_mode_changes_nothing(seed):
    for step, verdict in session(seed):
        judged, ungated = step.evidence.verdicts, step.decide(verdicts={})
        in_shadow = {way: replace(judgement, enforced=False) for way, judgement in judged.items()}
        assert step.decide(verdicts=in_shadow) == ungated
        # What the gate blocks leaves room for a way that the budget had held, and for its children.
        could_show = (
            Outcome.FIRED,
            Outcome.REDISCLOSED,
            Outcome.HELD_CONTEXT_CAP,
            Outcome.HELD_PARENT,
        )
        eligible = {d.way.id for d in ungated.decisions if d.outcome in could_show}
        assert {decision.way.id for decision in verdict.shown} <= eligible
        for decision in verdict.decisions:
            is_blocked = decision.way.id in judged and judged[decision.way.id].p_yes < 0.5
            is_exempt = decision.way.pattern_strict or decision.trigger == "state"
            if decision.shown or decision.outcome is Outcome.JUDGE_BLOCK:
                assert decision.shown == (is_exempt or not is_blocked)
