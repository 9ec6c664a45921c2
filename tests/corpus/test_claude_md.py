"""CLAUDE.md and its like, read in place."""

import json

import pytest

from tests.support.home import write_file
from waysd.corpus import claude_md
from waysd.corpus.outline import pieces_of
from waysd.corpus.roots import merge, roots_for, scan_root
from waysd.engine.way import Loading

TESTING = "## Testing\n\nRun `make test` first.\n"
GUIDE = f"""---
owner: shop
---
# Shop

A store for hats.

## Work
### 1. Migrations
<!--
## Old
-->
Number them:

```sh
# not a heading
make migration  # <!-- kept --> @secret.md
```

Releases
--------
Tag from main.
---

<important>
{TESTING}</important>
"""


@pytest.fixture
def top(tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    return tmp_path / "shop"


@pytest.fixture
def scans(top, tmp_path):
    def scanned(files, trusted=False):
        for name, text in files.items():
            write_file(top / name, text)
        roots = roots_for(str(top), str(tmp_path / "claude"), bundled=False, imports=["claude-md"])
        return [scan_root(root, trusted=trusted) for root in roots if root.project]

    return scanned


@pytest.fixture
def read(scans):
    return lambda files, trusted=False: merge(scans(files, trusted), trusted=trusted)


def places(corpus):
    return {at: (way.section.first_line, way.section.last_line) for at, way in corpus.ways.items()}


def test_a_file_is_cut_at_its_real_headings(read):
    corpus = read({"CLAUDE.md": GUIDE})
    assert places(corpus) == {
        "claude-md/shop": (4, 6),
        "claude-md/migrations": (8, 18),
        "claude-md/releases": (20, 25),
        "claude-md/testing": (26, 29),
    }
    way = corpus.ways["claude-md/migrations"]
    assert way.section.headings == ("Shop", "Work", "1. Migrations")
    assert "Old" not in way.body
    assert "<!-- kept -->" in way.body
    assert not corpus.problems


def test_ids_and_digests_survive_edits_elsewhere(read):
    before = read({"CLAUDE.md": GUIDE}).ways["claude-md/migrations"]
    edited = GUIDE.replace("# Shop\n", "# Hats\nNew.\n## Style\n").replace("from main", "freely")
    assert read({"CLAUDE.md": edited}).ways["claude-md/migrations"].digest == before.digest


def test_namesakes_are_told_apart_by_the_heading_above(read):
    text = "## API\n### Tests\npytest\n## Web\n### Tests\nvitest\n### Tests\njest"
    names = {"api-tests", "web-tests", "web-tests-2"}
    assert read({"CLAUDE.md": text}).ways.keys() == {f"claude-md/{name}" for name in names}


@pytest.mark.parametrize("title", ["", "# Rules\n"])
def test_each_item_of_a_bare_list_is_a_section(read, title):
    text = "- Use pnpm.\n- **Money**: in cents,\n  - always\n\nTo release:\n1. tag\n2. push\n"
    ways = read({"CLAUDE.md": title + text}).ways
    assert {at.removeprefix("claude-md/"): way.body for at, way in ways.items()} == {
        "use-pnpm": "- Use pnpm.",
        "money-in-cents-always": "- **Money**: in cents,\n  - always",
        "to-release": "To release:\n1. tag\n2. push",
    }
    assert not any(way.section.is_overview for way in ways.values())


def test_parts_keep_what_they_need_to_make_sense():
    text = (
        "## A\nRun it.\n```\nmake\n```\nPorts:\n\n|a|b|\n|-|-|\n|1|2|\n|3|4|\n\n- x\n- y\n## B\nz"
    )
    parts = pieces_of(text, is_main=True)[0].parts
    assert [(part.first_line, part.last_line, part.lead, part.text) for part in parts] == [
        (2, 5, "", "Run it.\n```\nmake\n```"),
        (10, 10, "Ports:\n|a|b|\n|-|-|", "|1|2|"),
        (11, 11, "Ports:\n|a|b|\n|-|-|", "|3|4|"),
        (13, 13, "", "- x"),
        (14, 14, "", "- y"),
    ]


@pytest.mark.parametrize(
    ("section", "is_overview"),
    [
        ("## 🚀 Project Overview\nA shop.", True),
        ("## Tech stack\n- Go", True),
        ("## Where\n```\nsrc/\n├── a\n├── b\n└── c\n```", True),
        ("## Architecture\nHandlers must not query. Never import `db`.", False),
        ("## Test structure\nOne file a module.", False),
        ("## Jobs\n### Overview\nThey are retried.", False),
    ],
)
def test_overviews_are_marked(section, is_overview):
    opening, second, _ = pieces_of(f"# Shop\nHats.\n{section}\n{TESTING}", is_main=True)
    assert (opening.is_overview, second.is_overview) == (True, is_overview)


def test_each_file_says_where_it_holds_and_how_the_host_loads_it(read):
    files = {
        "CLAUDE.md": "## A\nSee @docs/db.md, `@b.md` and @types/node.",
        "docs/db.md": "# Queries\nBind values. @../CLAUDE.md",
        "b.md": "# B\nunread",
        ".claude/CLAUDE.md": "## A\nother",
        "CLAUDE.local.md": "## Mine\nmine",
        "AGENTS.md": "## Theirs\ntheirs",
        "apps/web/CLAUDE.md": "# Web\nUse hooks.",
        "node_modules/x/CLAUDE.md": "# X\nx",
    }
    found = {at: way.section for at, way in read(files).ways.items()}
    assert {at: (it.file, it.folder, it.loading) for at, it in found.items()} == {
        "claude-md/a": ("CLAUDE.md", "", Loading.AT_START),
        "db-md/queries@docs": ("docs/db.md", "", Loading.AT_START),
        "claude-md/a@claude": (".claude/CLAUDE.md", "", Loading.AT_START),
        "claude-local-md/mine": ("CLAUDE.local.md", "", Loading.AT_START),
        "agents-md/theirs": ("AGENTS.md", "", Loading.NEVER),
        "claude-md/web@apps-web": ("apps/web/CLAUDE.md", "apps/web", Loading.ON_TOUCH),
    }
    assert not any(section.is_overview for section in found.values())


@pytest.mark.parametrize("beside", [{}, {"CLAUDE.md": "@AGENTS.md\n"}])
def test_agents_md_is_loaded_if_alone_or_imported(read, beside):
    (way,) = read({"AGENTS.md": TESTING, **beside}).ways.values()
    assert (way.id, way.section.loading) == ("agents-md/testing", Loading.AT_START)


def test_imports_go_five_deep(read):
    files = {f"{at}.md": f"## S\nText {at}. @{at + 1}.md" for at in range(1, 8)}
    corpus = read({"CLAUDE.md": "@1.md", **files})
    assert [*corpus.ways] == [f"{at}-md/s" for at in range(1, 6)]
    assert "5 deep" in corpus.problems[0].message


@pytest.mark.parametrize("trusted", [False, True])
def test_only_trust_lets_an_import_out_and_never_to_a_secret(read, top, trusted):
    (top / "key.md").symlink_to(top / ".env")
    files = {"../notes.md": TESTING, "../token.txt": "SECRET", ".env": "SECRET"}
    corpus = read({"CLAUDE.md": "@../notes.md @../token.txt @.env @key.md", **files}, trusted)
    assert [way.body for way in corpus.ways.values()] == [TESTING.strip()] * trusted


def test_the_same_text_in_two_files_is_one_section(read, top):
    synced = "<!-- generated -->\n# Tests\n\nRun `make test`\nfirst.\n# Own\nMore."
    ways = read({"CLAUDE.md": TESTING, "AGENTS.md": synced}).ways
    assert [*ways] == ["agents-md/own", "claude-md/testing"]
    assert [it.path for it in ways["claude-md/testing"].section.copies] == [f"{top}/AGENTS.md"]


def test_two_folders_each_keep_a_text_that_they_share(read):
    assert len(read({"a/CLAUDE.md": TESTING, "b/CLAUDE.md": TESTING}).ways) == 2


def test_a_way_replaces_the_section_that_it_names_and_its_copies(read):
    way = "---\ncommands: make\nreplaces: claude-md/testing\n---\nMine."
    corpus = read({"CLAUDE.md": TESTING, "AGENTS.md": TESTING, ".claude/ways/t/t.md": way})
    assert ([*corpus.ways], corpus.problems) == (["t"], [])


def test_a_file_that_the_host_is_told_to_exclude_is_left_out(read):
    settings = json.dumps({"claudeMdExcludes": ["**/legacy/CLAUDE.md"]})
    files = {"CLAUDE.md": TESTING, "legacy/CLAUDE.md": "# Old\nold"}
    assert [*read({**files, ".claude/settings.json": settings}).ways] == ["claude-md/testing"]


def test_a_new_nested_file_is_found_by_work_under_it(scans, top):
    scan = scans({"CLAUDE.md": TESTING})[-1]
    write_file(top / ".tools/CLAUDE.md", "# Tools\nKeep them small.")
    assert not claude_md.notice(scan, [f"{top}/src/a.py"])
    assert claude_md.notice(scan, [f"{top}/.tools/lint/a.py"])
    assert scan.watch.changed()
    again = scan_root(scan.root, scan)
    assert [way.section.folder for way in again.ways] == ["", ".tools"]
    assert not claude_md.notice(again, [f"{top}/.tools/lint/a.py"])


def test_a_file_of_too_many_lines_is_refused_alone(read):
    corpus = read({"CLAUDE.md": TESTING, "AGENTS.md": "- item\n" * 10_001})
    assert [*corpus.ways] == ["claude-md/testing"]
    assert "10,000 lines" in corpus.problems[0].message
