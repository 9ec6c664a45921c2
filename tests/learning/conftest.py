import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hookclient import paths, process
from tests.support.home import write_file
from tests.support.sample_ways import write_sample_ways
from tests.support.workspaces import Loaded
from waysd.cli.app import app
from waysd.learning import learner
from waysd.record.labels import Labels
from waysd.record.store import Store
from waysd.workspace.library import Library
from waysd.workspace.variant import Variant


class Classroom:
    """A project with the sample ways, a store of its own, and `ways learn` in this process."""

    def __init__(self, library, folder, store):
        self.library, self.folder, self.labels = library, folder, Labels(store)
        self.project = self.new_project("project")
        self.ways = self.project / ".claude/ways"

    def new_project(self, name):
        write_sample_ways(self.folder / name / ".claude/ways")
        write_file(self.folder / name / ".claude/ways.yaml", "bundled: false\n")
        return self.folder / name

    def loaded(self, project=None, **variant):
        workspace = self.library.workspace(str(project or self.project), variant=Variant(**variant))
        workspace.wait_for_index(600, even_if_slow=True)
        return Loaded(workspace)

    def run(self, *arguments, expect=0):
        done = CliRunner().invoke(app, ["learn", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return done.stdout

    def json(self, *arguments, expect=0):
        return json.loads(self.run(*arguments, "--json", expect=expect))

    def learn(self, rows, name="rows.jsonl", expect=0):
        file = write_file(self.folder / name, "".join(json.dumps(row) + "\n" for row in rows))
        return self.json("--from", file, "--project", self.project, expect=expect)


@pytest.fixture(scope="package")
def _library(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", state := str(tmp_path_factory.mktemp("state")))
        library = Library()
    with closing(library):
        yield library, state


@pytest.fixture
def room(_library, tmp_path, monkeypatch):
    library, state = _library
    monkeypatch.setenv("XDG_STATE_HOME", state)
    # Each command would load the model again.
    monkeypatch.setattr(learner, "Library", lambda: library)
    monkeypatch.setattr(library, "close", lambda: None)
    process.make_private_dir(paths.run_dir())
    with closing(Store(Path(paths.store()))) as store:
        yield Classroom(library, tmp_path, store)
    shutil.rmtree(paths.state_dir())
