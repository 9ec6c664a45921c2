"""The team's ways beside the bundled ones, with the real model."""

import os

import pytest

from tests.support.home import write_file
from waysd.engine.decide import decide
from waysd.engine.frame import Frame, Lane
from waysd.engine.state import AgentState
from waysd.lint.places import Part
from waysd.lint.run import lint
from waysd.matching.triggers import Triggers
from waysd.workspace.ranking.fresh import evidence_for
from waysd.workspace.switches import Silence

COMMITS, TESTING = "softwaredev/delivery/commits", "softwaredev/code/testing"
WAYS = {
    "house/vcs": "description: how we write commit messages\nvocabulary: commit subject trailer",
    "billing-tests": "description: tests for the billing module\nvocabulary: billing invoice test\n"
    "paths: tests/billing/**",
    "shipping": "description: cutting a release\nvocabulary: release version tag\n"
    "when:\n  file_exists: RELEASING.md",
    "packets": "description: network handlers of the game server\nvocabulary: opcode packet\n"
    r"pattern: '\b(SMSG|CMSG)_\w+|\bPAY-\d+|\w+Mgr\b|\bzorblax\b|\bPhoenix\b|\bsession|fix.*leak'",
    "lore": "description: dragons and their names\ncovers: comits",
}


@pytest.fixture(scope="module")
def team(bench, tmp_path_factory):
    project = tmp_path_factory.mktemp("team")
    for way, keys in WAYS.items():
        write_file(project / f".claude/ways/{way}/way.md", f"---\n{keys}\n---\nDo it our way.\n")
    write_file(project / ".claude/rules/docker.md", "---\npaths: ops/**\n---\n# Dockerfiles\nPin.")
    write_file(
        project / ".cursor/rules/prs.mdc", "---\ndescription: opening pull requests\n---\nGo"
    )
    write_file(project / ".claude/ways.yaml", "imports: cursor, claude-rules\n")
    workspace = bench.library.workspace(os.fspath(project))
    workspace.wait_for_index(600, even_if_slow=True)
    return workspace


def decided(workspace, frame, muted=(), state=None):
    evidence = evidence_for(workspace, frame, Silence(muted=frozenset(muted)))
    return decide(evidence, state or AgentState(), 200_000, workspace.settings)


def shown(workspace, frame, **options):
    return {decision.way.id for decision in decided(workspace, frame, **options).shown}


def prompt(text):
    return Frame(Lane.PROMPT, text)


def command(text):
    return Frame(Lane.COMMAND, command=text)


def edit(workspace, path):
    return Frame(Lane.FILE, path=f"{workspace.place.project}/{path}", tool="Edit")


@pytest.mark.parametrize(
    "frame",
    [prompt("commit this"), command("git commit -m x"), command("git commit --amend --no-verify")],
)
def test_the_teams_way_fires_in_place_of_the_bundled_way_and_its_check(team, frame):
    first = decided(team, frame)
    assert [decision.way.id for decision in first.shown] == ["house/vcs"]
    assert {d.covered_by for d in first.decisions if d.way.id == COMMITS} == {"house/vcs"}
    assert shown(team, frame, state=first.state) == set()
    assert shown(team, frame, muted=["house/vcs"]) == set()
    assert shown(team, frame, muted=[COMMITS]) == {"house/vcs"}


def test_an_imported_rule_does_too(team):
    assert shown(team, command("gh pr create --fill")) == {"cursor/prs"}


def test_a_narrower_way_silences_general_advice_only_where_it_applies(team):
    assert shown(team, edit(team, "tests/billing/test_tax.py")) == {"billing-tests"}
    assert shown(team, edit(team, "tests/billing/test_tax.py"), muted=["billing-tests"]) == set()
    assert shown(team, edit(team, "tests/test_login.py")) == {TESTING}
    assert shown(team, command("pytest -q")) == {TESTING}


def test_so_does_a_rule_that_the_host_loads(team):
    assert shown(team, edit(team, "ops/Dockerfile")) == set()
    assert shown(team, edit(team, "web/Dockerfile")) == {"softwaredev/environment/containers"}


def test_a_way_whose_condition_fails_silences_nothing(team):
    assert shown(team, prompt("cut a release")) == {"softwaredev/delivery/release"}


@pytest.mark.parametrize(
    "text",
    ["commit these changes", "fix the failing tests", "open a pull request", "rebase on main"],
)
def test_muting_a_way_changes_no_other_ways_score(bench, text):
    workspace = bench.library.workspace("")
    workspace.wait_for_index(600, even_if_slow=True)

    def scores(*muted):
        found = evidence_for(workspace, prompt(text), Silence(muted=frozenset(muted))).scores
        return {way: score.probability for way, score in found.by_way.items()}

    before = scores()
    best = max(before, key=before.get)
    del before[best]
    assert scores(best) == pytest.approx(before)


@pytest.mark.parametrize(
    ("text", "fires"),
    [
        ("implement SMSG_GUILD_ROSTER", True),
        ("what is left of PAY-142?", True),
        ("split up AuctionMgr", True),
        ("is zorblax ready yet", True),
        ("how far along is Phoenix", True),
        ("a poem about the phoenix rising", False),
        ("book my therapy SESSION", False),
        ("fix the kitchen_sink leak", False),
    ],
)
def test_an_identifier_needs_no_floor_and_an_everyday_word_does(team, text, fires):
    assert ("packets" in shown(team, prompt(text))) is fires


def test_lint_tells_each_guess_and_a_name_that_is_no_ways(team):
    roots = [scan.root for scan in team.scans]
    own = next(root for root in roots if root.name == "project")
    said = {
        os.path.basename(os.path.dirname(finding.file)): f"{finding.level}: {finding.message}"
        for finding in lint(Part(own), roots, ()).findings
        if "`covers" in finding.message
    }
    assert said["vcs"].startswith(f"note: it covers the same work as the bundled {COMMITS}")
    assert said["billing-tests"].startswith(f"note: it covers part of the bundled {TESTING}")
    assert said["lore"].startswith("warning: `covers` names `comits`")
    assert "packets" not in said


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pytest --version", set()),
        ("python -m pytest --help | head", set()),
        ("uv run pytest -V", set()),
        ("git commit --help", set()),
        ("pytest --version && pytest", {TESTING}),
        ("git commit -m --help", {"house/vcs"}),
    ],
)
def test_asking_a_program_about_itself_is_not_its_work(team, line, expected):
    assert shown(team, command(line)) == expected


def test_a_scratch_file_is_not_the_projects_whichever_tool_writes_it(team):
    def edited(path):
        frame = Frame(Lane.FILE, path=path, cwd="/srv/shop", project="/srv/shop", tool="Write")
        return set(Triggers(frame).hits(team.bundled))

    assert edited("/srv/shop/test_cart.py") == {TESTING}
    assert edited("/tmp/test_cart.py") == set()
