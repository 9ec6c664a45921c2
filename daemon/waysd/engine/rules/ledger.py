"""What a session has changed and run, whichever rules are in force."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from typing import Literal

from waysd.engine.rules.outcomes import REFORMATTING, Outcome, outcomes
from waysd.engine.rules.values import Act, Change, Edit, Result, Run, World

MAX_ENTRIES = 1_000
_MAX_STEPS = 100  # of one call
_MAX_WORDS = 40
_MAX_SPELT = 500  # characters or bytes, of a word or a spelling
_MAX_TEXT = 2_000  # characters, of each side of a change


@dataclass(frozen=True, slots=True)
class Step:
    what: Change | Run
    outcome: Outcome = field(default_factory=Outcome)
    # Of a file, as it was just before.
    is_new: bool | None = None
    is_older: bool = False  # than the session
    stamp: str | None = None  # by which the disk can show that it has changed


@dataclass(frozen=True, slots=True)
class Entry:
    """A call, or the end of a turn."""

    call_id: str
    time: float  # it serves for the order alone
    steps: tuple[Step, ...] = ()
    agent: str = ""  # empty for the main one
    state: Literal["announced", "stopped", "ended"] = "announced"
    is_stop: bool = False
    is_whole: bool = True  # or else it may have done anything
    in_background: bool = False

    @property
    def ends_a_turn(self) -> bool:
        """A hook may continue it, so a stop is only announced until the next prompt."""
        return self.is_stop and self.state == "ended"

    @property
    def is_blank(self) -> bool:
        """All that is known is that there was a call."""
        return not (self.steps or self.is_whole)


@dataclass(frozen=True, slots=True)
class Ledger:
    entries: dict[str, Entry] = field(default_factory=dict)  # by call, in order

    @property
    def is_full(self) -> bool:
        """The oldest entries may have gone."""
        return len(self.entries) >= MAX_ENTRIES

    def before(self, call_id: str) -> list[Entry]:
        return list(takewhile(lambda entry: entry.call_id != call_id, self.entries.values()))

    def origins(self) -> tuple[set[str], set[str]]:
        """The files that the session has made, and those that it changed and that are older."""
        created, older = set[str](), set[str]()
        for entry in self.entries.values():
            for step in entry.steps:
                if not isinstance(change := step.what, Change):
                    continue
                if step.is_older and change.path not in created:
                    older.add(change.path)
                elif step.outcome.happened and change.removes:
                    created.discard(change.path)
                elif step.outcome.happened and step.is_new and change.path not in older:
                    created.add(change.path)
        return created, older


def with_entries(ledger: Ledger, added: Iterable[Entry]) -> Ledger:
    """Each takes the place of any for the same call."""
    entries, is_in_order = dict(ledger.entries), True
    for entry in added:
        known, last = entries.get(entry.call_id), next(reversed(entries.values()), entry)
        is_in_order &= known.time == entry.time if known else last.time <= entry.time
        entries[entry.call_id] = entry
    if not is_in_order:
        entries = dict(sorted(entries.items(), key=lambda pair: pair[1].time))
    for call_id in list(islice(entries, max(len(entries) - MAX_ENTRIES, 0))):
        del entries[call_id]
    return Ledger(entries)


def entry_of(act: Act, time: float, agent: str = "", world: World | None = None) -> Entry:
    """Before its result. Give the world only if the act is yet to happen."""
    steps = tuple(
        Step(_shortened(each)) if isinstance(each, Run) else _step_of(each, world)
        for each in act.steps[:_MAX_STEPS]
    )
    return Entry(
        act.call_id,
        time,
        steps,
        agent,
        "ended" if act.is_stop else "announced",
        act.is_stop,
        act.is_whole and not any(isinstance(each, Run) for each in act.steps[_MAX_STEPS:]),
        act.in_background,
    )


def ended(entry: Entry, result: Result) -> Entry:
    """The first account stands: a later one, such as a batch's, says less."""
    if entry.state == "ended":
        return entry
    if entry.in_background and result.has_run:
        result = Result(None)
    steps = []
    whats = [step.what for step in entry.steps]
    for step, outcome in zip(entry.steps, outcomes(whats, result), strict=True):
        is_new = step.is_new if result.created is None else result.created
        if outcome.happened is None and step.outcome.happened:  # the disk has shown it
            outcome = step.outcome
        elif outcome.happened is None and is_new and result.succeeded and step.stamp is None:
            outcome = Outcome(True)
        steps.append(replace(step, outcome=outcome, is_new=is_new))
    is_whole = entry.is_whole or not result.has_run
    return replace(entry, steps=tuple(steps), state="ended", is_whole=is_whole)


def stopped(entry: Entry) -> Entry:
    """By us. A result may yet show that the host went ahead."""
    steps = tuple(replace(step, outcome=Outcome(False, False)) for step in entry.steps)
    return replace(entry, steps=steps, state="stopped") if entry.state == "announced" else entry


def _shortened(run: Run) -> Run:
    return Run(
        tuple(word[:_MAX_SPELT] for word in run.words[:_MAX_WORDS]),
        run.folder,
        run.joiner,
        run.subshells,
        tuple(spelling[:_MAX_SPELT] for spelling in run.spellings),
        tuple(opening[:_MAX_SPELT] for opening in run.openings),
    )


def _step_of(change: Change, world: World | None) -> Step:
    path = change.path
    must_be_there = change.removes or change.restores or any(edit.old for edit in change.edits)
    exists = world.exists(path) if world else None
    is_new = False if must_be_there else None if exists is None else not exists
    is_older = bool(world and exists and world.predates_session(path))
    if change.edits and change.edits != REFORMATTING:
        is_rewritten = any(edit.old is None for edit in change.edits)
        text = "" if is_new else world.text(path) if world and is_rewritten else None
        change = replace(change, edits=_changed_lines(change.edits, text))
    return Step(change, is_new=is_new, is_older=is_older)


def _changed_lines(edits: tuple[Edit, ...], text: str | None) -> tuple[Edit, ...]:
    """All that `adds` will need."""
    olds = [text if edit.old is None else edit.old for edit in edits]
    if None in olds:
        return ()
    had = Counter("\n".join(filter(None, olds)).split("\n"))
    has = Counter("\n".join(edit.new for edit in edits).split("\n"))
    old, new = "\n".join((had - has).elements()), "\n".join((has - had).elements())
    return (Edit(old, new[:_MAX_TEXT]),) if new and len(old) <= _MAX_TEXT else ()
