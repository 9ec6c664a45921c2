"""What a change has made due, and whether it was done in time."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from waysd.base.project import is_subagents_worktree
from waysd.engine.globs import Globs
from waysd.engine.patterns import Pattern
from waysd.engine.rules.conditions import change_counts, excuse, file_name, quoted
from waysd.engine.rules.ledger import Entry, Ledger, Step, ended, entry_of
from waysd.engine.rules.outcomes import does_work, end_of_pipeline, foreseen
from waysd.engine.rules.values import STOP, Act, Change, Occasion, Rule, Run, World
from waysd.engine.way import Way

_ONLY_TELLING = frozenset({"--dry-run", "--help", "--version"})
_ANCHORS = re.compile(r"^\^|\\b|\( \|\$\)$|\$$")
_DISCARDING = re.compile(r"git (?:reset .*--hard|checkout (?:\S+ )*\.$|checkout (?:-f|--force))")
_STASHING = re.compile(r"git stash(?: push| save| -|$)")
_GIT_HOOKS = (".git/hooks", ".husky")


class _Deed(NamedTuple):
    order: int
    entry: Entry
    at: int

    @property
    def step(self) -> Step:
        return self.entry.steps[self.at]


def is_due(rule: Rule, act: Act) -> bool:
    """Whether the ledger will be asked."""
    if act.is_stop or not rule.before:
        return act.is_stop and rule.before_stop
    deadlines = _matching(rule.before, act.steps)
    if not act.result:
        return bool(deadlines)
    # Afterwards, only for a run whose result the command did not wait for, as in `make; git push`.
    runs = _matching(rule.run, act.steps) if rule.run and rule.must_pass and deadlines else []
    return bool(runs and runs[0] < deadlines[-1])


def on_what_is_owed(way: Way, act: Act, ledger: Ledger, world: World) -> Occasion | None:
    """The first breach in an act, or else how the rule stands."""
    if not (way.rule and is_due(way.rule, act)):
        return None
    find = _at_a_stop if act.is_stop else _at_a_command
    found = list(find(way, way.rule, act, ledger, world))
    return min(found, key=lambda o: (not o.fault, not o.unknown, bool(o.unmet)), default=None)


def is_owed(way: Way, ledger: Ledger, world: World) -> bool:
    """Whether its deadline, if that came now, would find the obligation unmet."""
    if not (way.rule and way.rule.is_obligation):
        return False
    return any(each.fault for each in _at_a_stop(way, way.rule, STOP, ledger, world))


def _at_a_command(
    way: Way, rule: Rule, act: Act, ledger: Ledger, world: World
) -> Iterator[Occasion]:
    earlier, whole = ledger.before(act.call_id), entry_of(act, 0)
    for at in _matching(rule.before, act.steps[: len(whole.steps)]) if rule.before else ():
        run = act.steps[at]
        if (excused := excuse(way, act, at, world)) or not isinstance(run, Run):
            yield from [excused] if excused and not act.result else []
            continue
        top = _top(f"{run.folder}/_", way, world) or ""
        account = _Account(way, rule, world, top, ledger.is_full, run, act.call_id)
        planned = zip(whole.steps, foreseen(act.steps, at), strict=False)
        steps = tuple(replace(step, outcome=outcome) for step, outcome in planned)
        found = account.standing([*earlier, replace(whole, steps=steps)])
        if not act.result:
            yield found
        elif found.unknown:
            done = ended(whole, act.result)
            if done.steps[at].outcome.happened and done.steps[at].outcome.passed is not False:
                yield account.standing([*earlier, replace(done, steps=done.steps[:at])])


def _at_a_stop(way: Way, rule: Rule, act: Act, ledger: Ledger, world: World) -> Iterator[Occasion]:
    if act.in_background:
        yield Occasion(way, note="a subagent is still at work", unmet="before", unknown=True)
        return
    entries, tops = list(ledger.entries.values()), dict[str, None]()
    for entry in reversed(entries):
        if entry.ends_a_turn and rule.before_stop:
            break
        for change in (step.what for step in entry.steps if isinstance(step.what, Change)):
            top = _top(change.path, way, world)
            # A subagent's own worktree is not the main agent's to check.
            if top and not (entry.agent and is_subagents_worktree(top)):
                tops[top] = None
    yield Occasion(way, note="nothing is owed", unmet="paths")
    for top in tops:
        branch = world.branch(top.rstrip("/")) if rule.branch else ""
        if rule.branch and not (branch and rule.branch.matches_whole(branch.encode())):
            yield Occasion(way, unmet="branch", unknown=branch is None)
        else:
            yield _Account(way, rule, world, top, ledger.is_full).standing(entries)


@dataclass(frozen=True, slots=True)
class _Account:
    """Of one rule, in one checkout."""

    way: Way
    rule: Rule
    world: World
    top: str
    lacks_its_start: bool
    deadline: Run | None = None  # None at the end of a turn
    call_id: str = ""

    def standing(self, entries: Sequence[Entry]) -> Occasion:
        recent = self._unsettled(entries)
        changes = [deed for deed in _lasting(recent, self.top) if self._counts(deed.step.what)]
        sure = [deed for deed in changes if deed.step.outcome.happened]
        if not changes:
            return Occasion(self.way, note="nothing is owed", unmet="paths")
        if not sure:
            return self._unknown("paths", f"whether {self._name(changes[-1])} changed")
        found = [self._of_run(self.rule.run, entries, recent, sure)] if self.rule.run else []
        run = self.rule.run if changes[-1] is not sure[-1] else None
        if run and not found[0].fault and self._of_run(run, entries, recent, changes).fault:
            found = [self._unknown("paths", f"whether {self._name(changes[-1])} changed again")]
        found += [self._of_edit(self.rule.edit, entries, sure[-1])] if self.rule.edit else []
        if fault := " ".join(each.fault for each in found if each.fault):
            # A call that makes the change itself has another id when it is repeated.
            calls = [deed.entry.call_id for deed in sure if deed.entry.call_id != self.call_id]
            return Occasion(self.way, fault, since="".join(calls[-1:]))
        return max(found, key=lambda each: each.unknown)

    def _unsettled(self, entries: Sequence[Entry]) -> list[_Deed]:
        """Since the deadline last went by, kept or not."""
        deeds: list[_Deed] = []
        for order in reversed(range(len(entries))):
            if (entry := entries[order]).ends_a_turn and self.rule.before_stop:
                break
            for at in reversed(range(len(entry.steps))):
                if self._settles(entry.steps[at]):
                    return deeds[::-1]
                deeds.append(_Deed(order, entry, at))
        return deeds[::-1]

    def _settles(self, step: Step) -> bool:
        run, before, outcome = step.what, self.rule.before, step.outcome
        if not (before and isinstance(run, Run)) or False in (outcome.happened, outcome.passed):
            return False
        return _is_match(run, before) and self._is_here(run)

    def _is_here(self, run: Run) -> bool:
        """Or it may be. A package's rule is also met from the repository's top."""
        if not run.folder or self.top.startswith(f"{run.folder}/"):
            return not run.folder or not is_subagents_worktree(self.top[len(run.folder) :])
        return _top(f"{run.folder}/_", self.way, self.world) == self.top

    def _counts(self, change: Change | Run) -> bool:
        if not isinstance(change, Change) or not change_counts(self.way, change, self.world):
            return False
        is_partner = self.rule.edit and not self.rule.run and self._is_in(self.rule.edit, change)
        return not is_partner and _top(change.path, self.way, self.world) == self.top

    def _is_in(self, globs: Globs, change: Change | Run) -> bool:
        home = self.way.root.project
        names = self.world.names(change.path, home) if isinstance(change, Change) else ()
        return any(globs.specificity(name) is not None for name in names)

    def _is_required(self, run: Change | Run, pattern: Pattern) -> bool:
        if not (isinstance(run, Run) and _is_match(run, pattern) and self._is_here(run)):
            return False
        unless = None if self.rule.adds else self.rule.unless
        return not (unless and (run.matches(unless) or unless.search(" ".join(run.words).encode())))

    def _of_run(
        self, pattern: Pattern, entries: Sequence[Entry], recent: list[_Deed], changes: list[_Deed]
    ) -> Occasion:
        last, file = changes[-1], self._name(changes[-1])
        stale = failed = unsure = ""
        for deed in recent:
            run, outcome = deed.step.what, deed.step.outcome
            if outcome.happened is False or not isinstance(run, Run):
                continue
            if not self._is_required(run, pattern):
                continue
            end = end_of_pipeline([step.what for step in deed.entry.steps], deed.at)
            has_passed = outcome.passed if self.rule.must_pass else outcome.happened
            if outcome.passed_part and pattern.search(outcome.passed_part.encode()):
                has_passed = True
            if (deed.order, end) < (last.order, last.at):
                stale = run.text
            elif has_passed and run.folder:
                return Occasion(self.way, note=f"owed for {file}, and met by {quoted(run.text)}")
            elif has_passed is False:
                failed = run.text
            else:
                unsure = run.text
        if unsure:
            verb = "passed" if self.rule.must_pass else "ran"
            return self._unknown("run", f"whether {quoted(unsure)} {verb}")
        if any(map(_may_hide_anything, entries[last.order :])):
            return self._unknown("run", f"what ran after {file} changed")
        if hook := self._git_hook(pattern):
            return Occasion(self.way, note=f"owed for {file}, and left to {quoted(hook)}")
        if failed:
            fault = f"{quoted(failed)} did not pass after {file} changed. Make it pass"
        elif stale:
            fault = f"{file} changed after {quoted(stale)} last ran. Run it again"
        else:
            plain = _ANCHORS.sub("", pattern.source)
            command = quoted(plain) if re.fullmatch(r"[\w :/-]+", plain) else "the required command"
            fault = f"{file} changed, and {command} has not run since. Run it"
        return Occasion(self.way, f"{fault} {self._when()}.")

    def _git_hook(self, pattern: Pattern) -> str:
        """One that will run the command itself."""
        words = self.deadline.words if self.deadline else ()
        if words[:2] not in (("git", "commit"), ("git", "push")) or {"--no-verify", "-n"} & {
            *words
        }:
            return ""
        for hook in (f"{folder}/pre-{words[1]}" for folder in _GIT_HOOKS):
            commands = re.split(r"\n|&&|\|\||;", self.world.text(self.top + hook) or "")
            if any(
                pattern.search(each.strip().removeprefix("exec ").encode()) for each in commands
            ):
                return hook
        return ""

    def _of_edit(self, globs: Globs, entries: Sequence[Entry], last: _Deed) -> Occasion:
        file, wanted = self._name(last), quoted(globs.source)
        deeds = [_Deed(n, e, at) for n, e in enumerate(entries) for at in range(len(e.steps))]
        partners = [
            deed
            for deed in _lasting(deeds, self.top)
            if isinstance(change := deed.step.what, Change) and not change.removes
            if self._is_in(globs, change)
        ]
        if met := next((deed for deed in partners if deed.step.outcome.happened), None):
            return Occasion(self.way, note=f"owed for {file}, and met by {self._name(met)}")
        # A tool may write the folder that is named for it, as `changeset` does.
        tool = globs.source.partition("/")[0].lstrip(".")
        runs = (d.step.what for d in deeds if d.step.outcome.happened is not False)
        workers = (run for run in runs if isinstance(run, Run) and does_work(run))
        if (
            partners
            or self.lacks_its_start
            or any(entry.is_blank for entry in entries)
            or any(tool in r.words[:3] and "status" not in r.words[:4] for r in workers)
            or self.world.has_newer(globs, self.top)
        ):
            return self._unknown("edit", f"whether the session changed {wanted}")
        fault = f"{file} changed, and nothing in {wanted} has. Add or edit such a file"
        return Occasion(self.way, f"{fault} {self._when()}.")

    def _when(self) -> str:
        if not self.deadline:
            return "before you finish"
        words = self.deadline.words[: 3 if self.deadline.words[0] in ("gh", "glab") else 2]
        return f"before {quoted(' '.join(words))}"

    def _name(self, deed: _Deed) -> str:
        path = deed.step.what.path if isinstance(deed.step.what, Change) else ""
        return quoted(file_name(self.way, path, self.world) or path.removeprefix(self.top))

    def _unknown(self, key: str, what: str) -> Occasion:
        return Occasion(self.way, note=f"it is not known {what}", unmet=key, unknown=True)


def _lasting(deeds: Sequence[_Deed], top: str) -> list[_Deed]:
    """The changes, less those that were taken back, stashed, or to a file made and removed."""
    committed: list[_Deed] = []
    working: dict[str, list[_Deed]] = {}
    stashed: list[_Deed] = []
    for deed in (deed for deed in deeds if deed.step.outcome.happened is not False):
        what = deed.step.what
        if isinstance(what, Change):
            within = [p for p in working if f"{p}/".startswith(f"{what.path}/")]
            gone = [p for p in within if what.restores or (what.removes and _is_made(working[p]))]
            for path in gone:
                del working[path]
            if not (what.restores or what.path in gone):
                working.setdefault(what.path, []).append(deed)
        elif what.words[0] == "git" and f"{what.folder}/".startswith(top):
            line, every = " ".join(what.words), [d for each in working.values() for d in each]
            if line.startswith(("git stash pop", "git stash apply")):
                for each in stashed:
                    if isinstance(change := each.step.what, Change):
                        working.setdefault(change.path, []).append(each)
                stashed = []
            elif deed.step.outcome.passed is False:
                continue
            elif line.startswith("git commit"):
                committed, working = committed + every, {}
            elif _STASHING.match(line):
                for path in _put_aside(what, working):
                    stashed += working.pop(path)
            elif _DISCARDING.match(line):
                working = {}
    left = [*committed, *(deed for each in working.values() for deed in each)]
    return sorted(left, key=lambda deed: (deed.order, deed.at))


def _put_aside(stash: Run, working: Iterable[str]) -> list[str]:
    """The files that it names, or all if it names none plainly."""
    named = [
        posixpath.normpath(posixpath.join(stash.folder, word))
        for option, word in pairwise(stash.words[1:])
        if word != "push" and not (word.startswith("-") or re.fullmatch(r"-\w*m|--message", option))
    ]
    is_all = not named or stash.words[2] == "save" or set("".join(named)) & set("*?[{:$`")
    return [p for p in working if is_all or any(f"{p}/".startswith(f"{n}/") for n in named)]


def _is_made(changes: list[_Deed]) -> bool:
    """Or it may be: a file that was written whole, with no word of what was there."""
    return changes[0].step.is_new is not False


def _may_hide_anything(entry: Entry) -> bool:
    return not entry.is_whole and entry.state != "stopped"


def _matching(pattern: Pattern, steps: Sequence[Change | Run]) -> list[int]:
    return [at for at, s in enumerate(steps) if isinstance(s, Run) and _is_match(s, pattern)]


def _is_match(run: Run, pattern: Pattern) -> bool:
    if not run.matches(pattern):
        return False
    is_rehearsal = "-n" in run.words and (run.words[0] == "make" or run.words[1:2] == ("push",))
    told = _ONLY_TELLING.intersection(run.words)
    return not is_rehearsal and all(option in pattern.source for option in told)


def _top(path: str, way: Way, world: World) -> str | None:
    """The folder from which the way names a file, with a slash at its end."""
    names = world.names(path, way.root.project)
    return next((path.removesuffix(name) for name in names if path.endswith(name)), None)
