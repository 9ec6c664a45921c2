"""Hands out each project's workspace, reading again whatever has changed on disk."""

import os
import re
import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from hookclient import paths
from waysd.base.errors import Problem, UserError
from waysd.base.project import Project, identity
from waysd.base.reading import FileWatch
from waysd.corpus import claude_md, roots
from waysd.corpus.reader import RootReader, within_project_limits
from waysd.corpus.roots import Corpus
from waysd.corpus.scan import Scan
from waysd.engine.frame import Frame
from waysd.engine.settings import Settings, merged
from waysd.engine.way import Kind, Root, Way
from waysd.matching.embedding import model_files
from waysd.matching.fused.matcher import FusedMatcher
from waysd.matching.fused.weights import shipped_weights
from waysd.matching.interface import Matcher
from waysd.matching.multilingual import MultilingualMatcher
from waysd.matching.reference.matcher import ReferenceMatcher
from waysd.workspace import switches
from waysd.workspace.fitting import fit
from waysd.workspace.frames import project_of
from waysd.workspace.indexer import Indexer
from waysd.workspace.learnt import LearntReader
from waysd.workspace.recent import Recent
from waysd.workspace.settings import layers
from waysd.workspace.settings.layers import SettingsFile
from waysd.workspace.settings.reading import Layer
from waysd.workspace.switches import Silence, Switches
from waysd.workspace.trust import Trust, trust_of
from waysd.workspace.variant import IN_FORCE, Variant
from waysd.workspace.workspace import Place, Workspace

_WARM_PROJECTS = 64
_IDLE_SECONDS = 30 * 60

_Listing = tuple[FileWatch, list[SettingsFile]]


class Library:
    def __init__(self) -> None:
        self._switches_lock = threading.Lock()
        self._listings: Recent[tuple[Project, str, tuple[str, ...]], _Listing] = Recent(
            8 * _WARM_PROJECTS
        )
        self._layers: Recent[tuple[SettingsFile, bool], Layer] = Recent(8 * _WARM_PROJECTS)
        self._scans: Recent[tuple[Root, bool], RootReader] = Recent(16 * _WARM_PROJECTS)
        self._trust: Recent[tuple[str, str], tuple[FileWatch, bool]] = Recent(4 * _WARM_PROJECTS)
        self._workspaces: Recent[Place, Workspace] = Recent(_WARM_PROJECTS)
        self._roots_for = lru_cache(_WARM_PROJECTS)(roots.roots_for)
        self._switches: tuple[FileWatch, Switches] | None = None
        self.switches_problem: Problem | None = None
        self._unread_switches: tuple[Layer, ...] = ()  # they may hold a pause
        self._learnt = LearntReader()
        at_start = layers.read_settings()
        self._model, self._model_folder = model_files.chosen("en", at_start)
        self._english: dict[model_files.Model, Indexer] = {}
        self._indexers_lock = threading.Lock()
        self.indexer = self._english_indexer(at_start.matcher)
        self._multilingual: Indexer | None = None

    @property
    def indexers(self) -> list[Indexer]:
        return list(filter(None, [*self._english.values(), self._multilingual]))

    def close(self) -> None:
        for indexer in self.indexers:
            indexer.close()
        self._learnt.close()

    def user_settings(self) -> Settings:
        return self.workspace("").settings

    def warm(self) -> list[Workspace]:
        """As they are on disk now. Asking does not keep them from going idle."""
        known = (it for it in self._workspaces.known_values() if it.place.variant == IN_FORCE)
        return [self._current(it.place, it) for it in known]

    def drop_idle(self, seconds: float = _IDLE_SECONDS) -> None:
        """Let go of what no one has asked for in that time. Its watches go with it."""
        since = time.monotonic() - seconds
        for cache in (self._workspaces, self._scans, self._trust, self._layers, self._listings):
            cache.forget(unused_since=since)

    def workspace(
        self,
        folder: str,
        claude_dir: str = "",
        variant: Variant = IN_FORCE,
        cwd: str = "",
        frame: Frame | None = None,
    ) -> Workspace:
        """For a session that began in any `folder` of a project, and is now in `cwd`."""
        claude_dir, project = claude_dir or paths.claude_dir(), project_of(folder, cwd, frame)
        files = [] if variant.alone else self._listing(project, claude_dir, (folder, cwd))[1]
        place = Place(project, claude_dir, variant, tuple(files))
        found = self._workspaces.refresh(place, lambda known: self._current(place, known))
        for scan in found.scans:
            has_sections = scan.root.name == Kind.SECTION and scan.root.project
            if has_sections and claude_md.notice(scan, _places(cwd, frame)):
                return self._workspaces.refresh(place, lambda known: self._current(place, known))
        return found

    def watched(self, folder: str, claude_dir: str) -> tuple[Workspace, list[FileWatch]]:
        """A workspace, and the watches of all the files that decide its ways and settings."""
        workspace = self.workspace(folder, claude_dir)
        project = workspace.place.resolved
        watches = [self._listing(project, claude_dir, (folder, ""))[0]]
        watches += (layer.watch for layer in workspace.layers)
        watches += (scan.watch for scan in workspace.scans)
        watches += (self._trust_in(at, claude_dir)[0] for it in project.folders for at in it.both)
        return workspace, watches

    def _trusted_folders(self, place: Place) -> frozenset[str]:
        """What a worktree borrows would run in it, so both must be trusted."""
        return frozenset(
            path
            for folder in place.resolved.folders
            if self._is_trusted(folder.path, place.claude_dir)
            for path in folder.both
            if path == folder.path or self._is_trusted(path, place.claude_dir)
        )

    def _current(self, place: Place, known: Workspace | None) -> Workspace:
        variant, claude_dir, files = place.variant, place.claude_dir, place.files
        trusted = self._trusted_folders(place)
        say = {file.project: not file.project or file.project in trusted for file in files}
        say |= {f.project: self._is_trusted(f.project, claude_dir) for f in files if f.is_outer}
        in_force = [self._layer(file, trusted=say[file.project]) for file in files]
        if variant == IN_FORCE:
            self.switches()
            in_force += self._unread_switches
        tried = [self._layer(SettingsFile(path), trusted=False) for path in variant.settings_files]
        found = (*in_force, *tried)

        def combined() -> Settings:
            overrides = merged([*(layer.values for layer in tried), dict(variant.settings)])
            return layers.combine(*in_force, overrides=overrides)

        if known and (known.layers, known.trusted_folders) != (found, trusted):
            known = None
        settings = known.settings if known else combined()
        shared, unread = layers.shared_roots(in_force)
        listed = variant.ways_roots
        in_order = self._roots_for(
            place.resolved,
            claude_dir,
            bundled=settings.bundled or (settings.users_own.bundled and bool(settings.interrupt)),
            imports=frozenset(settings.imports),
            listed=paths.variable("WAYS_ROOTS") if listed is None else listed,
            shared=tuple(shared),
        )
        varied = in_order if variant == IN_FORCE else _varied(in_order, variant)
        scans = within_project_limits(varied, lambda root: self._scan(root, trusted))
        learnt = self._learnt.read(variant)
        if known and known.scans == scans and known.unread_roots == tuple(unread):
            return known if known.learnt is learnt else replace(known, learnt=learnt)
        asked = combined()
        corpus = _corpus(scans, asked, trusted=trusted)
        fitted = fit(asked, in_force, [*corpus.ways.values(), *corpus.checks.values()])
        settings = fitted.settings
        if settings.other_language != asked.other_language:
            corpus = _corpus(scans, settings, trusted=trusted)
        semantic = [way for way in corpus.ways.values() if way.alias]
        job = self._english_indexer(settings.matcher).job_for(_matcher_for(settings), semantic)
        multilingual = None
        if language := settings.other_language:
            matcher = MultilingualMatcher(language, selective=settings.matcher == "fused")
            multilingual = self._multilingual_indexer(settings).job_for(matcher, semantic)
        installed = None
        if varied != in_order and not variant.alone:
            on_disk = [self._scan(root, trusted) for root in in_order]
            installed = roots.merge(on_disk, trusted=trusted).ways
        return Workspace(
            *(place, found, scans, settings, corpus, job, multilingual, learnt, installed),
            trusted_folders=trusted,
            unread_roots=tuple(unread),
            misnamed=fitted.problems,
            disregarded=fitted.disregarded,
            section_indexer=partial(self._english_indexer, "fused"),
        )

    def _english_indexer(self, matcher: str) -> Indexer:
        """The reference matcher is calibrated without the adapter. Each is loaded if needed."""
        model = replace(self._model, adapter=None) if matcher == "reference" else self._model
        with self._indexers_lock:
            if model not in self._english:
                self._english[model] = Indexer(model, self._model_folder)
            return self._english[model]

    def _multilingual_indexer(self, settings: Settings) -> Indexer:
        """Made when first needed, as its model is several times the size of the English one."""
        model, folder = model_files.chosen("multi", settings)
        with self._indexers_lock:
            known = self._multilingual
            if known and known.fault and known.model_folder != folder:
                known.close()  # the user has named another place
                known = None
            self._multilingual = known or Indexer(model, folder)
            return self._multilingual

    def switches(self) -> Switches:
        with self._switches_lock:
            if self._switches is None or self._switches[0].changed():
                watch, path = FileWatch(), str(switches.location())
                watch.add(path)
                try:
                    self._switches, self.switches_problem = (watch, switches.load()), None
                except (UserError, OSError) as error:
                    self._switches = watch, Switches()
                    self.switches_problem = Problem(path, 1, str(error))
                doubts = (self.switches_problem,) if self.switches_problem else ()
                unread = Layer(path, {}, doubts, doubts, watch, is_users=False)
                self._unread_switches = (unread,) if doubts else ()
            return self._switches[1]

    def silence(self, *folders: str) -> Silence:
        return self.switches().in_force(*folders)

    def _listing(self, project: Project, claude_dir: str, around: tuple[str, ...]) -> _Listing:
        def renew(known: _Listing | None) -> _Listing:
            if known and not known[0].changed():
                return known
            watch = FileWatch()
            return watch, layers.files_for(project, claude_dir, around, watch)

        return self._listings.refresh((project, claude_dir, around), renew)

    def _layer(self, file: SettingsFile, *, trusted: bool) -> Layer:
        def renew(known: Layer | None) -> Layer:
            return known if known and not known.watch.changed() else file.read(trusted=trusted)

        return self._layers.refresh((file, trusted), renew)

    def _scan(self, root: Root, trusted_folders: Collection[str]) -> Scan:
        trusted = root.project in trusted_folders
        return self._scans.refresh(
            (root, trusted), lambda known: known or RootReader(root, trusted=trusted)
        ).current()

    def _is_trusted(self, project: str, claude_dir: str) -> bool:
        return self._trust_in(project, claude_dir)[1]

    def _trust_in(self, project: str, claude_dir: str) -> tuple[FileWatch, bool]:
        """Asking hashes files, so the answer is kept until one that it rests on changes."""

        def renew(known: tuple[FileWatch, bool] | None) -> tuple[FileWatch, bool]:
            if known and not known[0].changed():
                return known
            watch = FileWatch()
            return watch, trust_of(project, claude_dir, watch) is Trust.GRANTED

        return self._trust.refresh((project, claude_dir), renew)


def _places(cwd: str, frame: Frame | None) -> list[str]:
    """The files and folders that some work may be in."""
    named = [cwd]
    if frame:
        words = re.findall(r"[\w./@-]{1,512}", frame.command[:2048])
        named += [frame.path, *[os.path.join(cwd, word) for word in words if "/" in word][:8]]
    return [identity(it) for it in named if it.startswith("/") and "\0" not in it]


def _corpus(scans: Sequence[Scan], settings: Settings, *, trusted: Collection[str]) -> Corpus:
    def is_interrupt(way_id: str) -> bool:
        return any(f"/{way_id}".endswith(f"/{name}") for name in settings.interrupt)

    corpus = roots.merge(scans, settings.other_language, trusted=trusted, guarded=is_interrupt)
    if settings.bundled or not settings.users_own.bundled:
        return corpus

    def wanted(ways: dict[str, Way]) -> dict[str, Way]:
        """An untrusted project's `bundled: false` leaves the user's interrupts."""
        return {
            at: way for at, way in ways.items() if way.root.name != "bundled" or is_interrupt(at)
        }

    return replace(corpus, ways=wanted(corpus.ways), checks=wanted(corpus.checks))


def _varied(in_force: list[Root], variant: Variant) -> list[Root]:
    """A folder that is a root already keeps its name, which is part of what Claude is shown."""
    copies = dict(variant.replaced)
    in_force = [replace(root, path=copies.get(root.path, root.path)) for root in in_force]
    known = {os.path.realpath(root.path): root for root in in_force}
    top = [known.get(os.path.realpath(path), Root("extra", path)) for path in variant.roots]
    return top if variant.alone else list(dict.fromkeys([*top, *in_force]))


def _matcher_for(settings: Settings) -> Matcher:
    if settings.matcher == "reference":
        return ReferenceMatcher(settings.calibration, settings.admission, settings.body_rank)
    return FusedMatcher(shipped_weights())
