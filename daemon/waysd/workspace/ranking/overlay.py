"""A workspace with single files laid over it: another version of a way, or skills from anywhere."""

from collections.abc import Sequence
from dataclasses import replace

from waysd.base.errors import Problem
from waysd.base.reading import FileWatch
from waysd.corpus.other_tools import read_as_skill
from waysd.corpus.way_file import Parsed, parse_way
from waysd.engine.way import Kind, Way
from waysd.workspace.indexer import IndexJob
from waysd.workspace.workspace import Workspace


def overlaid(workspace: Workspace, files: Sequence[tuple[str, str]]) -> Workspace:
    """A file that cannot be loaded leaves no way of its id, and a problem that says why."""
    corpus = workspace.corpus
    known = {**corpus.ways, **{way.id: way for way in workspace.job.ways}}
    ways, problems = dict(corpus.ways), list(corpus.problems)
    for way_id, path in dict(files).items():
        incumbent = known.get(way_id)
        if incumbent and incumbent.kind is Kind.WAY:
            way, faults = _version_of(incumbent, path)
        else:
            way, faults = read_as_skill(path, way_id)
        problems += faults
        ways.pop(way_id, None)
        if way:
            ways[way_id] = known[way_id] = way
    ways = dict(sorted(ways.items()))
    semantic = [known[way.id] for way in ways.values() if way.alias]

    def again(job: IndexJob) -> IndexJob:
        return job.indexer.job_for(job.matcher, semantic)

    return replace(
        workspace,
        corpus=replace(corpus, ways=ways, problems=problems),
        job=again(workspace.job),
        multilingual_job=workspace.multilingual_job and again(workspace.multilingual_job),
    )


def _version_of(incumbent: Way, path: str) -> Parsed:
    """As if it were in the incumbent's place, beside that one's sidecars."""
    problems: list[Problem] = []
    text = FileWatch().read_or_report(path, problems)
    if text is None:
        return None, problems
    way, problems = parse_way(text, incumbent.id, incumbent.root, path, has_postcheck=False)
    if way is None or way.kind is not Kind.WAY:
        return None, problems or [Problem(path, 1, "not a way: it must open with `---`")]
    return replace(way, examples=incumbent.examples, locales=incumbent.locales), problems
