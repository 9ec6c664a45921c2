"""Which bundled ways a team's way is taken to cover, from its words alone."""

# ruff: noqa: E501
import pytest

from waysd.base import data
from waysd.corpus.roots import scan_root
from waysd.corpus.way_file import parse_way
from waysd.engine.covers import covers_among
from waysd.engine.way import Root

PROJECT = Root("project", "/acme/.claude/ways", "/acme")

# Each row: the bundled ways that it stands in for | id | description | vocabulary | other keys.
SAME_WORK = r"""
commits | commits | how we write commit messages | commit message git |
commits | team/git-commits | commit conventions for this repository | commit message subject trailer signoff |
commits | house/vcs | committing changes: one topic each, and the Jira key leads the subject | commit git jira subject |
commits | acme-commit-style | Acme's rules for git commits | commit stage amend |
commits | conventions/commits | Commit conventions for Warpgate | commit message scope |
commits | process/checkin | | | commands: ^git commit
commits | git/messages | writing commit messages in the imperative mood | commit message body |
commits branching github | git-workflow | our git workflow: branches, commits and pull requests | git branch commit pr rebase merge |
github | prs | opening and reviewing pull requests | pr review reviewer template |
github | review/pull-requests | how pull requests are described and merged here | pull request description squash label |
testing | qa | writing and running tests | test pytest fixture coverage |
testing | eng/testing-conventions | how we test: gtest, one fixture to a file | test gtest ctest unit |
testing | unit-tests | writing unit tests with vitest | test vitest spec assert |
migrations | db/schema-changes | database migrations and schema changes | migration alembic column table | paths: migrations/**
migrations | sql-updates | changing the database schema with a migration | sql migration table column |
release | shipping | cutting a release and bumping the version | release version tag changelog |
deploy | ops/rollout | deploying to staging and production | deploy argo rollout rollback |
deps | third-party | adding or upgrading dependencies | dependency package pnpm lockfile |
errors | error-handling | error handling in this codebase | error exception result retry |
observability | logging | logging and metrics | log logger metrics structured |
containers | docker | Dockerfiles and compose files | docker image container compose |
secrets | credentials | handling secrets and API keys | secret key token vault password |
ci | pipelines | our CI pipeline | ci workflow job runner buildkite |
documentation | docs | writing documentation | docs guide page mkdocs |
api | rest | designing REST API endpoints | api endpoint route status pagination |
"""
# These silence the bundled way only where they fire themselves.
NARROWER = r"""
testing | billing-tests | tests for the billing module | billing invoice test fixture stripe |
testing | billing/tests | writing billing tests | test invoice fixture |
testing | importer | tests of the CSV importer | test importer csv sample |
testing | api-tests | testing API endpoints | test api endpoint |
testing | e2e | Playwright end-to-end tests | playwright e2e browser test selector |
testing | snapshots | updating snapshot tests | snapshot test golden |
testing | web/testing | writing tests | test spec | paths: packages/storefront/**
testing | spec-files | | | paths: **/*.test.ts
commits | no-amend | | | commands: git commit.*--amend
commits | commit-guard | | | commands: ^git commit ; interrupt: true
commits | vendor-commits | committing changes to vendored submodules | commit submodule vendored |
branching | hotfix | hotfix branches | hotfix branch backport |
migrations | clickhouse | ClickHouse migrations | clickhouse migration table cluster |
release | mobile-release | releasing the iOS app to TestFlight | release ios testflight fastlane |
deploy | lambda | deploying the thumbnail lambda | deploy lambda thumbnail |
api | webhooks | API endpoints for partner webhooks | webhook partner endpoint api signature |
"""
UNRELATED = r"""
| billing | invoices, refunds and credit notes | invoice refund charge stripe proration |
| packets | adding an opcode handler to the world server | opcode packet handler session |
| i18n | translating user-facing strings | locale translation plural gettext |
| kafka | committing consumer offsets in Kafka | kafka consumer offset partition topic |
| ab-tests | running A/B tests on the pricing page | experiment variant cohort conversion |
| press | writing a press release for journalists | press embargo journalist quote |
| birds | tracking bird migrations from ring sightings | bird ring sighting flock season |
| react | React components and hooks | react component hook props state |
| typescript | | | paths: **/*.ts
| shaders | lighting shaders and materials | shader glsl uniform texture |
| tested | run the tests before committing | | run: pytest ; before: git commit
"""


@pytest.fixture(scope="module")
def bundled():
    return scan_root(Root("bundled", str(data.BUNDLED_WAYS))).ways


def rows(table):
    return [[cell.strip() for cell in row.split("|")] for row in table.strip().split("\n")]


def covered(bundled, way_id, description, vocabulary, keys):
    """By the last part of each id, whether wholly."""
    lines = [f'description: "{description}"', f"vocabulary: {vocabulary}"]
    text = "\n".join(["---", *lines, *keys.split(" ; "), "---", "Do it our way."])
    way, _ = parse_way(text, way_id, PROJECT, f"{PROJECT.path}/way.md", has_postcheck=False)
    found = covers_among([way], bundled)
    return {cover.bundled.id.rpartition("/")[2]: cover.is_whole for cover in found}


@pytest.mark.parametrize("row", rows(SAME_WORK), ids=lambda row: row[1])
def test_a_way_on_the_same_work_stands_in_for_the_bundled_one(bundled, row):
    found = covered(bundled, *row[1:])
    assert {name for name, is_whole in found.items() if is_whole} == set(row[0].split()), found


@pytest.mark.parametrize("row", rows(NARROWER), ids=lambda row: row[1])
def test_a_narrower_way_only_overlaps_it(bundled, row):
    found = covered(bundled, *row[1:])
    assert row[0] in found
    assert not any(found.values()), found


@pytest.mark.parametrize("row", rows(UNRELATED), ids=lambda row: row[1])
def test_an_unrelated_way_stands_in_for_none(bundled, row):
    found = covered(bundled, *row[1:])
    assert not any(found.values()), found


def test_the_author_corrects_the_guess_either_way(bundled):
    assert covered(bundled, "commits", "commit messages", "commit", "covers: none") == {}
    named = covered(bundled, "lore", "lore", "lore", "covers: commits, delivery/release")
    assert named == {"commits": True, "release": True}


def test_a_way_that_replaces_a_bundled_one_by_id_takes_none_of_its_neighbours(bundled):
    row = "softwaredev/delivery/commits", "commits and branches", "git commit branch", ""
    assert covered(bundled, *row) == {}
