"""The ways on disk today, read with no daemon and no model."""

import os
from dataclasses import dataclass

from hookclient import paths, switches
from waysd.authoring.places import corpus_of
from waysd.corpus import roots, toggles
from waysd.corpus.roots import Corpus
from waysd.settings.layers import read_settings


@dataclass(frozen=True)
class Installed:
    corpus: Corpus
    switched_off: frozenset[str]


def read(project: str) -> Installed:
    settings = read_settings(project)
    places = roots.roots_for(
        project, paths.claude_dir(), bundled=settings.bundled, imports=settings.imports
    )
    corpus = corpus_of(places, settings)
    off = {
        way.id
        for way in corpus.ways.values()
        if way.domain in settings.disabled_domains or not toggles.is_on(way.id, settings.ways)
    }
    return Installed(corpus, switches.load().in_force(os.path.realpath(project)).muted | off)
