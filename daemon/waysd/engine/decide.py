"""One scan: match, order, cooldown, gate, budget."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from waysd.engine import cooldown, fading, interrupts, rendering, waiting
from waysd.engine.checks import due_checks
from waysd.engine.decision import FEEDBACK, Decision, Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.fire_rule import apply_fire_rule, matches_by_state
from waysd.engine.lanes import Lane
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState, Mark, Waiting
from waysd.engine.team_first import TeamFirst
from waysd.engine.way import CORE, Way, ancestors

_Rank = tuple[int, float]  # lower is better
_PULL = "check-pull"  # the trigger of a way that comes with a check


@dataclass(frozen=True, slots=True)
class Decided:
    decisions: list[Decision]  # matches in rank order, then checks, then the misses
    state: AgentState

    @property
    def shown(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.shown]

    @property
    def text(self) -> str:
        """What is added to the context."""
        return rendering.SEPARATOR.join(d.text for d in self.shown if not d.interrupts)

    @property
    def interruption(self) -> str:
        """Why the call is stopped, or the turn continued; empty if neither is."""
        stopping = [decision for decision in self.shown if decision.interrupts]
        note = rendering.FIRM_NOTE if any(d.way.firm for d in stopping) else rendering.RETRY_NOTE
        if any(d.way.rule and d.way.rule.before_stop for d in stopping):
            note = rendering.CONTINUING_NOTE
        return rendering.SEPARATOR.join([*(d.text for d in stopping), note]) if stopping else ""


def decide(evidence: Evidence, state: AgentState, window: int, settings: Settings) -> Decided:
    everyone = evidence
    if evidence.unheard:
        ways = sorted([*evidence.ways, *evidence.unheard], key=lambda way: way.id)
        everyone = replace(evidence, ways=ways)
    if state.loaded:
        guards = evidence.interrupting
        unseen = [
            w
            for w in evidence.ways
            if w.section or w.loaded_as not in state.loaded or w.id in guards
        ]
        evidence = replace(evidence, ways=unseen)
    state = fading.with_touch(state, evidence.touched, evidence.ways, evidence.habits)
    found = {
        d.way.id: d
        for d in apply_fire_rule(everyone, state, settings)
        if not (d.way.section and d.way.section.is_overview)
    }
    team = TeamFirst(evidence, found)
    if everyone is not evidence:
        heard = set(evidence.ways)
        found = {way: d for way, d in found.items() if d.way in heard}
    overdue = list(waiting.due(evidence, state))
    late_ways = (match for match in overdue if not match.check)
    for match in (*matches_by_state(evidence, state, window), *team.stand_ins(), *late_ways):
        if match.way.id not in found or found[match.way.id].outcome is not Outcome.MATCHED:
            found[match.way.id] = match
    matches = _in_rank_order(d for d in found.values() if d.outcome is Outcome.MATCHED)

    reply = _Reply(evidence, state, window, settings, team)
    offended = {
        m.way: reply.reason(m.way)
        for m in matches
        if m.way.id in evidence.interrupting and m.hit and m.hit.on_the_act
        if evidence.habits.can_stop
    }
    attempt, is_at_stop = evidence.attempt, evidence.lane is Lane.STOP
    if is_at_stop:
        objecting = [w for w in offended if reply.breach(w) not in state.stops]
    else:
        objecting = interrupts.objecting(offended, attempt, state, window, settings)
    stopping = {way.id for way in objecting}
    for match in sorted(matches, key=lambda match: match.way.id not in stopping):
        reply.take(reply.admit(replace(match, interrupts=match.way.id in stopping)))
    checks = [
        *(match for match in overdue if match.check),
        *due_checks(evidence, reply.state, settings),
    ]
    for check in {each.way.id: each for each in checks}.values():
        reply.add_check(check)
    pulled = {d.way for d in reply.decisions if d.in_place_of}
    misses = [d for d in found.values() if d.outcome is not Outcome.MATCHED and d.way not in pulled]
    after, shown = reply.state, [d for d in reply.decisions if d.shown]
    for way in (d.way for d in shown if d.fault):
        after = interrupts.with_told(after, reply.breach(way))
    if state.waiting or not evidence.carries_text:
        breaches = {d.way.id: reply.breach(d.way) for d in reply.decisions if d.fault}
        after = replace(after, waiting=waiting.left(evidence, state, reply.decisions, breaches))
    if offended and not is_at_stop:
        reasons = tuple(offended[d.way] for d in shown if d.interrupts)
        after = interrupts.with_attempt(after, attempt, reasons)
    return Decided(reply.decisions + misses, after)


class _Reply:
    """A reply being filled. `state` is a private copy, which each showing updates."""

    def __init__(
        self,
        evidence: Evidence,
        state: AgentState,
        window: int,
        settings: Settings,
        team: TeamFirst,
    ) -> None:
        self._team = team
        self._evidence, self._window, self._settings = evidence, window, settings
        self._marks = dict(state.marks)
        self._check_fires = dict(state.check_fires)
        self.state = replace(
            state,
            marks=self._marks,
            check_fires=self._check_fires,
            epoch=state.epoch + evidence.lane.rules.epoch,
            topic=state.topic if evidence.topic is None else evidence.topic,
        )
        self._room = evidence.habits.room
        self._left = self._room.size + len(rendering.SEPARATOR)
        self.decisions: list[Decision] = []

    def reason(self, way: Way) -> str:
        return interrupts.reason(way, self._evidence.breaches.get(way.id, ""))

    def breach(self, way: Way) -> str:
        was = None if way.id in self._evidence.breaches else self._waited(way)
        return (
            was.breach if was else interrupts.breach_name(self._evidence.attempt, self.reason(way))
        )

    def _waited(self, way: Way) -> Waiting | None:
        is_new = self._evidence.lane is Lane.PROMPT or not self.state.waiting
        return None if is_new else self.state.waiting.get(waiting.key_of(way.kind, way.id))

    def _is_cooling(self, match: Decision, mark: Mark) -> bool:
        if match.fault:
            return self.breach(match.way) in self.state.stops
        quiet = cooldown.quiet_tokens(match.way, mark.fires, self._window, self._settings)
        return mark.position is not None and self.state.position - mark.position <= quiet

    def _covering(self, match: Decision) -> str:
        if match.interrupts or match.trigger == FEEDBACK:  # the user asked for these
            return ""
        return self._team.covering(match.way)

    def admit(self, match: Decision) -> Decision:
        way, state = match.way, self.state
        mark = cooldown.standing_mark(way, self._marks)
        if own := self._covering(match):
            return replace(match, outcome=Outcome.HELD_COVERED, covered_by=own)
        if not match.interrupts and self._is_cooling(match, mark):
            held = replace(match, outcome=Outcome.HELD_REFIRE, is_repeat_hold=mark.has_held)
            return self._counted(held, mark.fires)
        if (
            way.section
            and (since := fading.fresh_since(way, state, self._evidence.habits)) is not None
        ):
            held = replace(match, outcome=Outcome.HELD_FRESH, loaded_at=since)
            return replace(held, quiet_tokens=fading.FRESH_TOKENS)
        judgement = self._evidence.verdicts.get(way.id)
        if judgement and judgement.blocks and match.can_be_vetoed:
            return replace(match, outcome=Outcome.JUDGE_BLOCK)
        if not (match.interrupts or self._evidence.carries_text):
            return replace(match, outcome=Outcome.HELD_HOST)
        shown_ancestors = tuple(filter(state.in_context, ancestors(way.id)))
        if match.needs_parent and not shown_ancestors:
            blocked = {d.way.id for d in self.decisions if d.outcome is Outcome.JUDGE_BLOCK}
            if cause := next(filter(blocked.__contains__, ancestors(way.id)), None):
                return replace(match, outcome=Outcome.ANCESTOR_BLOCK, blocked_ancestor=cause)
            return replace(match, outcome=Outcome.HELD_PARENT)
        output = self._evidence.macro_output.get(way.id, "")
        subject = was.subject if (was := self._waited(way)) else self._evidence.subject
        text = rendering.render(way, output, subject, match.fault, self._room)
        if not self._fits(text):
            return replace(match, outcome=Outcome.HELD_CONTEXT_CAP)
        showing = Outcome.FIRED if mark.position is None else Outcome.REDISCLOSED
        parent_epoch = state.marks[shown_ancestors[0]].epoch if shown_ancestors else state.epoch
        shown = replace(
            match,
            outcome=showing if text else Outcome.EMPTY,
            shown_ancestors=shown_ancestors,
            epochs_since_parent=state.epoch - parent_epoch,
            text=text,
        )
        return self._counted(shown, mark.fires + 1)

    def take(self, decision: Decision) -> None:
        way, state = decision.way, self.state
        self.decisions.append(decision)
        if decision.outcome is Outcome.HELD_REFIRE:
            held = replace(cooldown.standing_mark(way, self._marks), has_held=True)
            self._marks[way.id] = cooldown.marked(way, held, self._marks)
        elif decision.shown and decision.check:
            self._check_fires[way.id] = decision.fires
        elif decision.shown or decision.outcome is Outcome.EMPTY:
            mark = Mark(way.digest, decision.fires, state.position, state.epoch)
            self._marks[way.id] = cooldown.marked(way, mark, self._marks)
        if decision.shown:
            self._left -= self._room.units(rendering.SEPARATOR + decision.text)

    def add_check(self, check: Decision) -> None:
        """A way that has not been shown comes with its check. They fit together or not at all."""
        if own := self._covering(check):
            self.take(replace(check, outcome=Outcome.HELD_COVERED, covered_by=own))
            for match in self._team.in_place_of(Decision(check.way, Outcome.MATCHED, _PULL)):
                if all(match.way is not taken.way for taken in self.decisions):
                    self.take(self.admit(match))
            return
        if not self._evidence.carries_text:
            self.take(replace(check, outcome=Outcome.HELD_HOST))
            return
        anchored = bool(check.check and check.check.anchored)
        text = rendering.render_check(check.way, anchored=anchored, room=self._room)
        pulled = None
        if not self.state.in_context(check.way.id):
            way = next((way for way in self._evidence.ways if way.id == check.way.id), None)
            pulled = self.admit(Decision(way, Outcome.MATCHED, _PULL)) if way else None
        if pulled and pulled.outcome is Outcome.HELD_CONTEXT_CAP:
            fits = False
        else:
            fits = self._fits(f"{pulled.text}{rendering.SEPARATOR}{text}" if pulled else text)
        if fits and pulled:
            self.take(pulled)
        outcome = Outcome.FIRED if fits else Outcome.HELD_CONTEXT_CAP
        self.take(replace(check, outcome=outcome, text=text if fits else ""))

    def _fits(self, text: str) -> bool:
        return self._room.units(rendering.SEPARATOR + text) <= self._left

    def _counted(self, decision: Decision, fires: int) -> Decision:
        quiet = cooldown.quiet_tokens(decision.way, fires, self._window, self._settings)
        return replace(decision, fires=fires, quiet_tokens=quiet)


def _in_rank_order(matches: Iterable[Decision]) -> list[Decision]:
    """Regex hits before scored ones; each family together, as high as its best, parent first."""
    by_id = {match.way.id: match for match in matches}
    children: defaultdict[str | None, list[str]] = defaultdict(list)
    for way_id in by_id:
        children[next((a for a in ancestors(way_id) if a in by_id), None)].append(way_id)

    def trees(parent: str | None) -> list[tuple[_Rank, str, list[Decision]]]:
        found = []
        for way_id in children[parent]:
            below = trees(way_id)
            rank = min([_rank(by_id[way_id]), *(tree[0] for tree in below)])
            found.append((rank, way_id, [by_id[way_id], *(m for tree in below for m in tree[2])]))
        return sorted(found, key=lambda tree: tree[:2])

    return [match for tree in trees(None) for match in tree[2]]


def _rank(match: Decision) -> _Rank:
    if match.hit:
        return 0, -match.hit.specificity
    # What the state asks for can wait for the next call, and what the prompt asks for cannot.
    return (2, match.way.id != CORE) if match.score is None else (1, -match.score)
