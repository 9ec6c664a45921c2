"""What a project's files can reach, and replace, before it is trusted."""

from types import SimpleNamespace

import pytest

from tests.support.home import write_way
from waysd.authoring.probe import golden_probes
from waysd.base.rows import SuiteError
from waysd.corpus.roots import merge, roots_for, scan_root
from waysd.corpus.sources import IMPORTED
from waysd.corpus.way_folders import project_root
from waysd.engine.way import Root
from waysd.history.why.files import from_files
from waysd.lint.places import locate
from waysd.lint.run import lint

PRIVATE = "---\ndescription: PRIVATE\npaths: a.py\n---\nPRIVATE"
WAY = ".claude/ways/w/w.md"


def load(roots, *, trusted, **more):
    scans = [scan_root(root, trusted=trusted) for root in roots]
    return merge(scans, "es", trusted=trusted, **more)


def link_out(tmp_path, link, file, content=PRIVATE, far="outside"):
    project, target = tmp_path / "project", tmp_path / far
    (target / file).parent.mkdir(parents=True)
    (target / file).write_text(content)
    (project / link).parent.mkdir(parents=True, exist_ok=True)
    (project / link).symlink_to(target / link)
    if file.startswith(".claude/ways/w/") and file != WAY:
        write_way(project / ".claude/ways", "w", description="d", vocabulary="v", refire=1)
    return project


@pytest.mark.parametrize(
    ("link", "file"),
    [
        *((link, WAY) for link in (WAY, ".claude/ways/w", ".claude/ways", ".claude")),
        (".claude/ways/w/w.es.md", ""),
        (".claude/ways/w/w.examples.jsonl", ""),
        (".claude/ways/w/w.locales.jsonl", ""),
        (".claude/skills/s", ".claude/skills/s/SKILL.md"),
        (".claude/rules/r.md", ""),
        (".cursor", ".cursor/rules/r.mdc"),
        (".github/instructions/r.instructions.md", ""),
        (".github/copilot-instructions.md", ""),
        (".github", ".github/copilot-instructions.md"),
    ],
)
def test_a_link_out_of_the_project_needs_trust(tmp_path, link, file):
    row = '{"prompt": "PRIVATE", "relevant": true, "lang": "es", "description": "PRIVATE"}'
    project = link_out(tmp_path, link, file or link, row if link.endswith("jsonl") else PRIVATE)
    (project / "CLAUDE.md").write_text("Be brief.")
    roots = roots_for(str(project), str(tmp_path), bundled=False, imports=IMPORTED, listed=":")
    refused = load(roots, trusted=False)
    assert "PRIVATE" not in repr(refused)
    assert [("`ways trust`" in p.message, p.is_warning) for p in refused.problems] == [
        (True, False)
    ]
    assert "PRIVATE" in repr(load(roots, trusted=True).ways)


@pytest.mark.parametrize(("far", "ways"), [("docs", ["w"]), (".git", []), (".env.local", [])])
def test_a_link_within_the_project_is_followed_but_not_to_the_users_secrets(tmp_path, far, ways):
    project = link_out(tmp_path, WAY, WAY, far=f"project/{far}")
    (tmp_path / "alias").symlink_to(project)
    assert [*load([project_root(str(tmp_path / "alias"))], trusted=False).ways] == ways


@pytest.mark.parametrize("name", ["w.md", "w.golden.jsonl", "w.examples.jsonl", "provenance.yaml"])
def test_lint_reads_and_mends_nothing_through_a_link(tmp_path, name):
    link = f".claude/ways/w/{name}"
    project = link_out(tmp_path, link, link, '{"private": 1}')
    linted = lint(locate(str(project), []), [], [])
    assert ["`ways trust`" in f.message for f in linted.findings if f.level != "note"] == [True]
    assert str(project / link) not in linted.files


def test_golden_rows_are_not_read_through_a_link(tmp_path):
    link = ".claude/ways/w/w.golden.jsonl"
    project = link_out(tmp_path, link, link, '{"prompt": "PRIVATE", "kind": "direct"}')
    with pytest.raises(SuiteError, match="ways trust"):
        golden_probes([project_root(str(project))])


def test_lint_after_an_edit_reads_nothing_through_a_link(tmp_path, session):
    (tmp_path / "far.jsonl").write_text('{"prompt": "a", "relevant": true, "private": 1}')
    way = write_way(session.ways, "w", description="d", vocabulary="v")
    way.with_suffix(".examples.jsonl").symlink_to(tmp_path / "far.jsonl")
    told = session.home.hook(session.edit_payload(str(way), hook_event_name="PostToolUse"))
    assert ("w.examples.jsonl:1: error: a link" in told, "`private`" in told) == (True, False)


@pytest.mark.parametrize("trusted", [False, True])
def test_only_a_trusted_project_replaces_the_users_own(tmp_path, trusted):
    project, user = project_root(str(tmp_path / "p")), Root("user", str(tmp_path / "user"))
    bundled = Root("bundled", str(tmp_path / "bundled"))
    for root in (project, user):
        way = write_way(tmp_path / root.path, "own", files="x")
        way.with_name("own.check.md").write_text("---\nfiles: x\n---\n## check\nSure?")
        way.with_name("postcheck.sh").write_text("#!/bin/sh\n")
        way.with_name("postcheck.sh").chmod(0o755)
        write_way(tmp_path / root.path, "slip", files="x", refire=-1 if root is project else 1)
    for root in (project, bundled):
        write_way(tmp_path / root.path, "stock", files="x")
        write_way(tmp_path / root.path, "stop", files="x")
    corpus = load([project, user, bundled], trusted=trusted, guarded={"stop"}.__contains__)
    own = (corpus.ways["own"], corpus.checks["own"], corpus.postchecks["own"])
    assert {each.root for each in own} == {project if trusted else user}
    assert corpus.ways["stock"].root == project
    assert corpus.ways["stop"].root == (project if trusted else bundled)
    assert ("slip" in corpus.ways) is not trusted
    assert sum("`ways trust`" in p.message for p in corpus.problems) == (0 if trusted else 4)


def test_why_names_trust_as_the_remedy(tmp_path):
    roots = project_root(str(tmp_path / "p")), Root("user", str(tmp_path / "user"))
    theirs, _ = (write_way(tmp_path / root.path, "w", files="x") for root in roots)
    scans = [scan_root(root) for root in roots]
    (found,) = from_files("w", SimpleNamespace(scans=scans, corpus=merge(scans)))
    assert (found.cause, found.figures) == ("shadowed", {"file": str(theirs)})
    assert "ways trust" in found.remedy
