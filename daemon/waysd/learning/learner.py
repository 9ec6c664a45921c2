"""Refit, undo and forget. They run in a process of their own, so no hook waits for them."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from hookclient import paths
from waysd.base import daemon_client
from waysd.base.errors import UserError
from waysd.base.files import exclusive_edit
from waysd.learning import trial
from waysd.learning.exams import Examiner
from waysd.matching.embedding.vector_cache import VectorCache
from waysd.matching.fused.heads import Heads
from waysd.matching.fused.matcher import FusedIndex
from waysd.record import stored
from waysd.record.fits import Fit, Fits, RootTrial, State
from waysd.record.labels import Label, Labeller, Labels, root_key
from waysd.record.store import Store
from waysd.workspace.learnt import current_basis
from waysd.workspace.library import Library
from waysd.workspace.variant import Variant
from waysd.workspace.workspace import Workspace, wait_until_indexed

# What the heads are fitted on top of, whichever matcher and language are in force.
UNLEARNT = Variant(settings=(("matcher", "fused"), ("language", "en")), fit=0)
_PATIENCE_SECONDS = 10


class Learner:
    def __init__(self, store: Store, workspace_of: Callable[[str], Workspace]) -> None:
        """`workspace_of` gives a project's, as `UNLEARNT`."""
        self.labels, self.fits = Labels(store), Fits(store)
        self.workspace_of = workspace_of

    def refit(self) -> Fit | None:
        """Try each root whose labels have changed. None if there is none."""
        last, remade = self.fits.history(1), None
        if last and last[0].basis != current_basis():
            # First by itself, or labels that are waiting could cost what had been learnt.
            remade = self.restore()
        if remade and not self._waiting():
            return remade
        return self._fit(self.labels.read()) or remade

    def _waiting(self) -> set[int]:
        """The labels that no fit has adopted."""
        accepted = self.fits.newest_accepted()
        live = (it for it in self.labels.read() if not it.aside)
        return {it.id for it in live if it.id > accepted.get(it.root, 0)}

    def _fit(self, every: Sequence[Label], without: Collection[int] = ()) -> Fit | None:
        in_force = self.fits.in_force()
        learnt = self.labels_of(in_force)
        kept = {root: in_force.heads[root] for root in learnt} if in_force else {}
        by_root = defaultdict(list)
        for label in (label for label in every if not (label.aside or label.id in without)):
            by_root[label.root].append(label)

        accepted = self.fits.newest_accepted()
        fresh = {
            root: [it for it in labels if it.id > accepted.get(root, 0)]
            for root, labels in by_root.items()
        }

        # A file says "no" to every way that it leaves out. A root of which it says no more than
        # that shares the fate of the roots that it is about, so those are tried first.
        bystanders = {root for root, new in fresh.items() if new and all(x.is_roster for x in new)}
        passed: set[str] = set()  # files
        refused: dict[str, bool] = {}  # by file, whether it is harmful
        trials, new_heads = [], {}
        for root in sorted(by_root, key=bystanders.__contains__):
            ids = {label.id for label in by_root[root]}
            from_files = [it for it in fresh[root] if it.source is Labeller.FILE]
            files = {it.file for it in from_files}
            if root in bystanders and files <= refused.keys() - passed:
                self.labels.set_aside([it.id for it in from_files if refused[it.file]])
                continue
            old = Heads.from_bytes(self.fits.content(kept[root])) if root in kept else None
            incumbent = trial.Incumbent(old, learnt[root]) if old else None
            if incumbent and incumbent.labels == ids:
                continue
            if not (tried := self._try(root, by_root[root], incumbent)):
                continue
            outcome, heads = tried
            trials.append(outcome)
            if not outcome.refusal:
                new_heads[root] = heads.to_bytes(), ids
                passed |= files
                continue
            if root not in bystanders:
                refused |= dict.fromkeys(files, outcome.is_harmful)
            if outcome.is_harmful:  # they would block every later fit of the root
                self.labels.set_aside([it.id for it in from_files])
        if not trials:
            return None
        state = State.ADOPTED if new_heads else State.REFUSED
        fit = Fit(kept, trials, every[-1].id, len(every), state, basis=current_basis())
        return self.fits.add(fit, new_heads)

    def labels_of(self, fit: Fit | None) -> dict[str, frozenset[int]]:
        """By root, for those whose heads are still kept and of use."""
        return self.fits.labels_of(fit) if fit and fit.basis == current_basis() else {}

    def restore(self) -> Fit | None:
        """Make the fit in force again, in its place, if it has lost heads or they are outdated."""
        fit = self.fits.in_force()
        if not (fit and fit.heads.keys() - self.labels_of(fit).keys()):
            return None
        then = [label for label in self.labels.read() if label.id <= fit.newest_label]
        again = self._fit(then, without=self._waiting())
        if again and again.state is State.ADOPTED:
            self.fits.mark(fit, State.REMADE)
        return again

    def undo(self) -> tuple[Fit, int]:
        """Go back one fit. Returns it, and how many labels only it had: those are set aside."""
        if not (fit := self.fits.in_force()):
            raise UserError("no fit is in force, so there is nothing to undo")
        until = self.fits.newest_accepted()
        self.fits.mark(fit, State.UNDONE)
        since = self.fits.newest_accepted()
        added = [
            it.id
            for it in self.labels.read()
            if not it.aside and since.get(it.root, 0) < it.id <= until.get(it.root, 0)
        ]
        self.labels.set_aside(added)
        self.restore()
        return fit, len(added)

    def forget(self, chosen: Collection[Label]) -> None:
        """And all that was learnt from them. A refit then learns again from the rest."""
        every, ids = self.labels.read(), {label.id for label in chosen}
        # Left alone, "no other way" would come to cover the way whose label is gone.
        rows = {(it.file, it.prompt, it.root) for it in chosen if it.source is Labeller.FILE}
        ids |= {it.id for it in every if it.is_roster and (it.file, it.prompt, it.root) in rows}
        self.labels.forget(ids)

    def _try(
        self, root: str, labels: Sequence[Label], incumbent: trial.Incumbent | None
    ) -> tuple[RootTrial, Heads] | None:
        """None if the root's labelled ways are gone."""
        rosters = self.labels.rosters()
        named = {way for name in {it.way for it in labels} for way in rosters.get(name, [name])}
        projects = dict.fromkeys(["", *(label.project for label in reversed(labels))])
        homes = (self.workspace_of(at) for at in projects if not at or os.path.isdir(at))
        workspace = next((home for home in homes if _has_any(home, root, named)), None)
        if workspace is None:
            return None
        wait_until_indexed(workspace)
        index, embedder = workspace.job.index, workspace.job.indexer.embedder
        assert isinstance(index, FusedIndex)
        assert embedder
        if incumbent and incumbent.heads.model != embedder.model.fingerprint:
            incumbent = None
        with closing(VectorCache(embedder.model)) as shared:
            examiner = Examiner(workspace, index, root, embedder, shared, self.labels)
            return trial.run(root, labels, rosters, incumbent, examiner, index)


def _has_any(workspace: Workspace, root: str, ways: Collection[str]) -> bool:
    own = (way for way in workspace.corpus.ways.values() if way.alias and way.id in ways)
    return any(root_key(way.root) == root for way in own)


@contextmanager
def opened(*, writing: bool = True) -> Iterator[Learner]:
    """On the user's own store and ways. `writing` waits for any other refit to end."""
    with ExitStack() as stack:
        if writing:
            stack.enter_context(exclusive_edit("learn"))
        store = Store(Path(paths.store()), _PATIENCE_SECONDS, "write" if writing else "preview")
        stack.callback(store.close)

        @cache
        def library() -> Library:  # it loads the model, which not every command needs
            return stack.enter_context(closing(Library()))

        variant = cache(lambda: replace(UNLEARNT, ways_roots=_roots_that_fire()))
        yield Learner(store, lambda project: library().workspace(project, variant=variant()))


def _roots_that_fire() -> str:
    """A session may have given the daemon a WAYS_ROOTS that this shell lacks."""
    if own := paths.variable("WAYS_ROOTS"):
        return own
    if (running := daemon_client.ways_roots()) is not None:
        return running
    return stored.last_ways_roots()
