"""The ways on disk today, read with no daemon and no model."""

from dataclasses import dataclass

from hookclient import paths
from waysd.corpus import roots
from waysd.corpus.roots import Corpus
from waysd.lint.places import corpus_of
from waysd.workspace import switches
from waysd.workspace.eligibility import switched_off
from waysd.workspace.fitting import fit
from waysd.workspace.settings.layers import read_settings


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
    settings = fit(settings, (), corpus.ways.values()).settings
    off = {
        way.id
        for way in corpus.ways.values()
        if switched_off(way, settings.users_own) or switched_off(way, settings.of(way))
    }
    return Installed(corpus, switches.load().in_force(project).muted | off)
