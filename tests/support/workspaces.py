"""The daemon's own library, run in this process on chosen folders of ways."""

import contextlib
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from waysd.base.redaction import clean
from waysd.engine.frame import Frame, Lane
from waysd.workspace.library import Library
from waysd.workspace.ranking.fresh import rank
from waysd.workspace.switches import Silence

REFERENCE = "matcher: reference\ncalibration: {a: 14.10, b: -4.58}\n"


class Bench:
    def __init__(self, library, scratch):
        self.library, self._scratch = library, scratch

    def load(self, ways, settings=""):
        """A project that has the ways of one folder and no others, fully indexed."""
        project = Path(tempfile.mkdtemp(dir=self._scratch))
        shutil.copytree(ways, project / ".claude/ways")
        (project / ".claude/ways.yaml").write_text("bundled: false\n" + settings)
        return self._indexed(self.library.workspace(os.fspath(project)))

    def reindex(self, loaded, matcher, ways, *, alone=False):
        """The same project, scored with other weights or other examples."""
        job = self.library.indexer.job_for(matcher, ways)
        corpus = loaded.workspace.corpus
        if alone:
            corpus = replace(corpus, ways={way.id: way for way in ways})
        return self._indexed(replace(loaded.workspace, job=job, corpus=corpus))

    def _indexed(self, workspace):
        workspace.wait_for_index(1800, even_if_slow=True)
        assert workspace.is_indexed
        assert workspace.faults == []
        return Loaded(workspace)


class Loaded:
    def __init__(self, workspace):
        self.workspace = workspace

    def prompt(self, text, context=""):
        return rank(self.workspace, Frame(Lane.PROMPT, clean(text), context=context), Silence())

    def bash(self, command, description=""):
        frame = Frame(Lane.COMMAND, clean(description), clean(command), cwd="/project")
        return rank(self.workspace, frame, Silence())


def fired(ranking):
    return {row.way for row in ranking.rows if row.fired}


def row_of(ranking, way):
    return next(row for row in ranking.rows if row.way == way)


@contextlib.contextmanager
def bench():
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Library()) as library:
        yield Bench(library, scratch)
