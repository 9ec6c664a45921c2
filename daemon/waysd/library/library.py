"""Hands out each project's workspace, reading again whatever has changed on disk."""

import os
import threading
from dataclasses import replace

from hookclient import paths, switches
from hookclient.errors import UserError
from hookclient.switches import Silence, Switches
from waysd.corpus import roots
from waysd.corpus.reading import FileWatch
from waysd.corpus.scan import Scan
from waysd.corpus.way import Root
from waysd.embedding import model_files
from waysd.learning.learnt import LearntReader
from waysd.library.indexer import Indexer
from waysd.library.recent import Recent
from waysd.library.variant import IN_FORCE, Variant
from waysd.library.workspace import Place, Workspace
from waysd.matching.choice import matcher_for
from waysd.matching.multilingual import MultilingualMatcher
from waysd.problems import Problem
from waysd.settings import layers
from waysd.settings.layers import Layer
from waysd.settings.values import Settings

_WARM_PROJECTS = 32


class Library:
    def __init__(self) -> None:
        self._switches_lock = threading.Lock()
        self._layers: Recent[str, Layer] = Recent(8 * _WARM_PROJECTS)
        self._scans: Recent[Root, Scan] = Recent(8 * _WARM_PROJECTS)
        self._workspaces: Recent[Place, Workspace] = Recent(_WARM_PROJECTS)
        self._switches: tuple[FileWatch, Switches] | None = None
        self.switches_problem: Problem | None = None
        self._learnt = LearntReader()
        self.indexer = Indexer(*model_files.chosen("en", layers.read_settings()))
        self._multilingual: Indexer | None = None
        self._multilingual_lock = threading.Lock()

    @property
    def indexers(self) -> list[Indexer]:
        return [self.indexer, self._multilingual] if self._multilingual else [self.indexer]

    def close(self) -> None:
        for indexer in self.indexers:
            indexer.close()
        self._learnt.close()

    def user_settings(self) -> Settings:
        return self.workspace("").settings

    def warm_places(self) -> list[Place]:
        return [place for place in self._workspaces.known_keys() if place.variant == IN_FORCE]

    def workspace(
        self, project: str, claude_dir: str = "", variant: Variant = IN_FORCE
    ) -> Workspace:
        place = Place(project, claude_dir or paths.claude_dir(), variant)
        return self._workspaces.refresh(place, lambda known: self._current(place, known))

    def _current(self, place: Place, known: Workspace | None) -> Workspace:
        variant = place.variant
        files = [] if variant.alone else layers.files_for(place.project, place.claude_dir)
        files += [(path, False) for path in variant.settings_files]
        found = tuple(self._layer(path, trusted=trusted) for path, trusted in files)
        if known and known.layers == found:
            settings = known.settings
        else:
            known, settings = None, layers.combine(*found, overrides=dict(variant.settings))
        in_order = roots.roots_for(
            place.project,
            place.claude_dir,
            bundled=settings.bundled,
            imports=settings.imports,
            listed=variant.ways_roots,
        )
        varied = in_order if variant == IN_FORCE else _varied(in_order, variant)
        scans = tuple(map(self._scan, varied))
        learnt = self._learnt.read(variant)
        if known and known.scans == scans:
            return known if known.learnt is learnt else replace(known, learnt=learnt)
        corpus = roots.merge(scans, settings.other_language)
        semantic = [way for way in corpus.ways.values() if way.alias]
        job = self.indexer.job_for(matcher_for(settings), semantic)
        multilingual = None
        if language := settings.other_language:
            matcher = MultilingualMatcher(language, selective=settings.matcher == "fused")
            multilingual = self._multilingual_indexer(settings).job_for(matcher, semantic)
        installed = None
        if varied != in_order and not variant.alone:
            installed = roots.merge([self._scan(root) for root in in_order]).ways
        jobs = job, multilingual
        return Workspace(place, found, scans, settings, corpus, *jobs, learnt, installed)

    def _multilingual_indexer(self, settings: Settings) -> Indexer:
        """Made when first needed, as its model is several times the size of the English one."""
        model, folder = model_files.chosen("multi", settings)
        with self._multilingual_lock:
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
            return self._switches[1]

    def silence(self, project: str) -> Silence:
        found = self.switches()
        return found.in_force(os.path.realpath(project) if found.places and project else "")

    def _layer(self, path: str, *, trusted: bool) -> Layer:
        def renew(known: Layer | None) -> Layer:
            if known and not known.watch.changed():
                return known
            return layers.read_layer(path, trusted=trusted)

        return self._layers.refresh(path, renew)

    def _scan(self, root: Root) -> Scan:
        def renew(known: Scan | None) -> Scan:
            return known if known and not known.watch.changed() else roots.scan_root(root, known)

        return self._scans.refresh(root, renew)


def _varied(in_force: list[Root], variant: Variant) -> list[Root]:
    """A folder that is a root already keeps its name, which is part of what Claude is shown."""
    copies = dict(variant.replaced)
    in_force = [Root(root.name, copies.get(root.path, root.path)) for root in in_force]
    known = {os.path.realpath(root.path): root for root in in_force}
    top = [known.get(os.path.realpath(path), Root("extra", path)) for path in variant.roots]
    return top if variant.alone else list(dict.fromkeys([*top, *in_force]))
