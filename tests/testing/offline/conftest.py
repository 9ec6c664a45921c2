import json

import pytest
from typer.testing import CliRunner

from tests.support.home import write_file, write_way
from waysd.cli import suites
from waysd.cli.app import app
from waysd.workspace.ranking.answers import Answerer
from waysd.workspace.ranking.client import Scorer


class Project:
    """The current folder. `ways test` runs in this process, on the shared model."""

    def __init__(self, path):
        self.path, self.ways = path, path / ".claude/ways"
        self.settings = self.write(".claude/ways.yaml", "bundled: false\n")

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        return write_file(self.path / name, text)

    def keyword_ways(self, *ids):
        """Each fires on the last part of its id, as a word, and on nothing else."""
        for way in ids:
            write_way(self.ways, way, pattern=rf"\b{way.rpartition('/')[2]}\b")

    def cases(self, *cases, name="cases.yaml"):
        filled = [{"id": f"t{n}", "description": "d", **case} for n, case in enumerate(cases, 1)]
        return self.write(f".claude/tests/{name}", filled)

    def golden(self, way, **prompts_by_kind):
        rows = [{"kind": kind, "prompt": p} for kind, all in prompts_by_kind.items() for p in all]
        name = f"{way}/{way.rpartition('/')[2]}.golden.jsonl"
        return self.write(self.ways / name, "\n".join(map(json.dumps, rows)))

    def unrelated(self, *prompts):
        lines = (json.dumps({"prompt": prompt}) for prompt in prompts)
        return self.write(self.ways / "golden-none.jsonl", "\n".join(lines))

    def run(self, *options, expect=0):
        done = CliRunner().invoke(app, ["test", *map(str, options)], catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return done.stdout

    def report(self, *options, expect=0):
        return json.loads(self.run("--json", *options, expect=expect))

    def refusal(self, *options):
        return self.report(*options, expect=2)["error"]


@pytest.fixture
def project(tmp_path, monkeypatch, bench):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(suites, "Scorer", lambda: Scorer(Answerer(bench.library)))
    return Project(tmp_path)
