"""Hands out each project's workspace, reading again whatever has changed on disk."""

import os
import threading

from hookclient import switches
from hookclient.errors import UserError
from waysd import settings
from waysd.corpus import roots
from waysd.corpus.reading import FileWatch
from waysd.corpus.way import Root
from waysd.embedding import model_files
from waysd.library.indexer import Indexer
from waysd.library.recent import Recent
from waysd.library.workspace import Workspace
from waysd.matching.choice import matcher_for
from waysd.problems import Problem

_WARM_PROJECTS = 32


class Library:
    def __init__(self) -> None:
        self._switches_lock = threading.Lock()
        self._layers: Recent[str, settings.Layer] = Recent(2 * _WARM_PROJECTS)
        self._scans: Recent[Root, roots.Scan] = Recent(2 * _WARM_PROJECTS)
        self._workspaces: Recent[str, Workspace] = Recent(_WARM_PROJECTS)
        self._switches: tuple[FileWatch, switches.Switches] | None = None
        self.switches_problem: Problem | None = None
        model = model_files.english_model()
        self.indexer = Indexer(model, model_files.folder_of(model, model_files.named_folder()))

    def close(self) -> None:
        self.indexer.close()

    def user_settings(self) -> settings.Settings:
        return settings.combine(self._layer(settings.user_file(), trusted=True))

    def projects(self) -> list[str]:
        return list(filter(None, self._workspaces.known_keys()))

    def workspace(self, project: str) -> Workspace:
        return self._workspaces.refresh(project, lambda known: self._current(project, known))

    def _current(self, project: str, known: Workspace | None) -> Workspace:
        layers: tuple[settings.Layer, ...] = (self._layer(settings.user_file(), trusted=True),)
        if project:
            layers += (self._layer(settings.project_file(project), trusted=False),)
        if known and known.layers == layers:
            in_force = known.settings
        else:
            known, in_force = None, settings.combine(*layers)
        own = [roots.project_root(project)] if project else []
        scans = tuple(map(self._scan, own + roots.shared_roots(bundled=in_force.bundled)))
        if known and known.scans == scans:
            return known
        corpus = roots.merge(scans)
        semantic = [way for way in corpus.ways.values() if way.alias]
        job = self.indexer.job_for(matcher_for(in_force), semantic)
        return Workspace(project, layers, scans, in_force, corpus, job)

    def silence(self, project: str) -> switches.Silence:
        with self._switches_lock:
            if self._switches is None or self._switches[0].changed():
                watch, path = FileWatch(), str(switches.location())
                watch.add(path)
                try:
                    self._switches, self.switches_problem = (watch, switches.load()), None
                except (UserError, OSError) as error:
                    self._switches = watch, {}
                    self.switches_problem = Problem(path, 1, str(error))
            found = self._switches[1]
        return switches.in_force(found, os.path.realpath(project) if found and project else "")

    def _layer(self, path: str, *, trusted: bool) -> settings.Layer:
        def renew(known: settings.Layer | None) -> settings.Layer:
            if known and not known.watch.changed():
                return known
            return settings.read_layer(path, trusted=trusted)

        return self._layers.refresh(path, renew)

    def _scan(self, root: Root) -> roots.Scan:
        def renew(known: roots.Scan | None) -> roots.Scan:
            return known if known and not known.watch.changed() else roots.scan_root(root, known)

        return self._scans.refresh(root, renew)
