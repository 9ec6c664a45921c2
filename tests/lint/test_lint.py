"""`ways author lint`."""

import codecs

import pytest

from tests.support.home import write_file, write_way
from waysd.base import data
from waysd.base.errors import MisuseError
from waysd.corpus.roots import merge, scan_root
from waysd.corpus.way_file import KEYS, TRIGGER_KEYS
from waysd.engine.way import Root

SOUND = {"description": "invoices and refunds", "vocabulary": "invoice refund", "refire": 0.15}


@pytest.fixture
def lint(report):
    def lint(*arguments):
        found = report("lint", *arguments)["findings"]
        return [(f["file"].rpartition("/")[2], f["line"], f["level"], f["message"]) for f in found]

    return lint


def loaded(root):
    return merge([scan_root(Root("extra", str(root)))])


def test_one_broken_file_of_ten_is_named_and_the_nine_work(session, author):
    for number in range(10):
        write_way(session.ways, f"w{number}", commands="deploy", refire=0.15)
    broken = write_file(session.ways / "w9/w9.md", "---\ncommands: deploy\nscope: [agent\n---\nX\n")
    assert session.bash("deploy").count("BODY OF") == 9
    finding, summary = author(
        "lint", "--check", "--project", session.project, expect=1
    ).splitlines()
    assert finding.startswith(f"{broken.relative_to(session.home.path)}:3: error: invalid YAML")
    assert summary.startswith("10 files")
    author("lint", session.project)  # without --check it only reports


def test_a_way_that_will_not_arrive_whole_draws_a_warning(tmp_path, lint, author):
    write_way(tmp_path, "fits", "x" * 9_000, **SOUND)
    write_way(tmp_path, "labelled", "x" * 9_990, **SOUND)
    write_way(tmp_path, "emoji", "🙂" * 6_000, **SOUND)
    found = lint(tmp_path)
    assert [row[:3] for row in found] == [("emoji.md", 6, "warning"), ("labelled.md", 6, "warning")]
    assert "12,000 characters" in found[0][3]
    author("lint", tmp_path, "--check")
    author("lint", tmp_path, "--strict", expect=1)


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"body": "x" * 10_001}, "the body is too long"),
        ({"threshold": "high"}, "must be a number"),
        ({"trigger": "\n  type: attend"}, "needs `signals`"),
    ],
)
def test_a_mistake_fails_the_check_though_the_way_loads(tmp_path, author, keys, says):
    write_way(tmp_path, "billing", **SOUND | keys)
    assert "billing" in loaded(tmp_path).ways
    printed = author("lint", tmp_path, "--check", expect=1).splitlines()
    assert [says in line for line in printed if ": error: " in line] == [True]


@pytest.mark.parametrize(
    ("keys", "level", "says"),
    [
        ({"refire": "sometimes"}, "error", "unknown `refire` preset"),
        ({"refire": "11"}, "error", "from 0 to 10"),
        ({"scope": "everyone"}, "error", "unknown scope"),
        ({"files": "*.py"}, "error", "does not compile"),
        ({"pattern": r'"\bvat\b"'}, "error", "single quotes"),
        ({"colour": "red"}, "warning", "unknown key `colour`"),
        ({"vocabulary": "", "files": "x"}, "warning", "without `vocabulary`"),
        ({"description": "refunds, not for invoices"}, "warning", '"not for"'),
        ({"pattern": "open.*ticket"}, "warning", "`open.*ticket`"),
        ({"pattern": "(?i)review|pull request"}, "warning", "common word is a whole alternative"),
        ({"pattern": "pr|pull request"}, "warning", "inside others: `pr`"),
        ({"commands": "make|"}, "warning", "matches everything"),
        ({"tool_event": "PostToolUse"}, "warning", "needs a `tool_name`"),
        ({"requires": "grep and sed"}, "error", "`requires` takes a list"),
        ({"when": "\n  project: /no/such/place"}, "warning", "/no/such/place"),
        ({"description": ">\n  invoices\n  and refunds"}, "note", "block scalar"),
        ({"pattern": r"\bpr\b|(open|close) ticket|[|]x"}, None, ""),
        ({"pattern": "commit|pr", "pattern_keep": "commit pr # both are rare here"}, None, ""),
        ({"x-owner": "billing", "requires": '["Read", "Bash(git:*)"]'}, None, ""),
    ],
)
def test_frontmatter(tmp_path, lint, keys, level, says):
    write_way(tmp_path, "billing", **SOUND | keys)
    assert [(row[2], says in row[3]) for row in lint(tmp_path)] == [(level, True)] * bool(level)
    corpus = loaded(tmp_path)
    if level != "error":
        assert "billing" in corpus.ways
        assert all(problem.is_warning for problem in corpus.problems)


def test_files_that_were_meant_as_ways_and_are_not(tmp_path, lint):
    write_file(tmp_path / "bare/bare.md", "No frontmatter.\n")
    write_file(tmp_path / "stray.md", "---\nfiles: x\n---\nIn no folder.\n")
    write_file(tmp_path / "README.md", "# Our ways\n")
    write_file(write_way(tmp_path, "fine", **SOUND).with_name("notes.md"), "# Notes\n")
    assert [row[:3] for row in lint(tmp_path)] == [
        ("bare.md", 1, "error"),
        ("stray.md", 1, "error"),
    ]


def test_see_also_is_resolved_from_any_part_of_the_tree(tmp_path, lint):
    write_way(tmp_path, "shop/tax", **SOUND)
    body = "Text.\n\n## See Also\n\n- tax(shop) — rates\n- gone(shop) — was here"
    path = write_way(tmp_path, "shop/billing", body, **SOUND)
    for place in (tmp_path, tmp_path / "shop", path.parent, path):
        [(name, line, level, message)] = lint(place)
        assert (name, line, level, "shop/gone" in message) == ("billing.md", 11, "warning", True)


def test_sidecars(tmp_path, lint):
    path = write_way(tmp_path, "billing", **SOUND)
    for name, text in {
        "billing.examples.jsonl": '{"prompt": "a", "relevant": true}\n{"prompt": "b"}',
        "billing.locales.jsonl": '{"lang": "German", "description": "Rechnung", "words": "x"}',
        "billing.golden.jsonl": '{"kind": "direct", "prompt": "a"}\n{"kind": "odd", "prompt": "b"}',
        "gone.golden.jsonl": '{"kind": "direct", "prompt": "a"}',
        "provenance.yaml": "polcy: none",
    }.items():
        write_file(path.with_name(name), text)
    assert [row[:3] for row in lint(tmp_path)] == [
        ("billing.examples.jsonl", 2, "error"),
        ("billing.golden.jsonl", 2, "warning"),
        ("billing.locales.jsonl", 1, "warning"),
        ("billing.locales.jsonl", 1, "warning"),
        ("gone.golden.jsonl", 1, "warning"),
        ("provenance.yaml", 1, "warning"),
    ]
    assert len(lint(path)) == 4
    assert len(lint(path.with_name("billing.golden.jsonl"))) == 1


def test_the_bundled_ways_are_held_to_more(tmp_path, lint, monkeypatch):
    write_way(tmp_path, "shop/tax", **SOUND)
    write_way(tmp_path, "pay/tax", files="tax", refire=0.15)
    assert [row[2] for row in lint(tmp_path)] == ["note"]
    monkeypatch.setattr(data, "BUNDLED_WAYS", tmp_path)
    assert [row[2:] for row in lint(tmp_path)] == [
        ("error", "a bundled way needs a direct and a situational golden prompt"),
        ("error", "the file name is also that of pay/tax"),
    ]


def test_the_only_error_in_the_ways_of_agent_ways_is_a_long_body(peer_ways, report):
    found = report("lint", peer_ways)
    [error] = [finding for finding in found["findings"] if finding["level"] == "error"]
    assert ("too long" in error["message"], found["files"] > 100) == (True, True)


UNTIDY = """---
# Ours.
description: >  # long
  invoices: issuing them,
  and the customer's refunds

# Words next.
vocabulary: |
  invoice
  refund
pattern: |
  credit note
  \\bVAT\\b
owner: finance
macro: append
---
Amounts are in cents — always.
"""
TIDY = """---
# Ours.
# long
description: 'invoices: issuing them, and the customer''s refunds'

# Words next.
vocabulary: invoice refund
pattern: credit note|\\bVAT\\b
owner: finance
macro: append
refire: 0.15
requires: ["Bash(git:*)", "Bash(wc:*)"]
---
Amounts are in cents — always.
"""


@pytest.mark.parametrize(
    ("mark", "encoding", "ending"),
    [(b"", "utf-8", "\n"), (codecs.BOM_UTF8, "utf-8", "\r\n"), (b"\xff\xfe", "utf-16-le", "\r\n")],
)
def test_fix_keeps_every_word_the_meaning_and_the_encoding(tmp_path, lint, mark, encoding, ending):
    path = tmp_path / "billing/billing.md"
    write_file(path.with_name("macro.sh"), 'say() { echo "$1"; }\nsay "$(git log | wc -l)"\n')
    path.write_bytes(mark + UNTIDY.replace("\n", ending).encode(encoding))
    before = loaded(tmp_path).ways["billing"]
    for _ in range(2):
        assert [row[3] for row in lint(tmp_path, "--fix")] == ["unknown key `owner`"]
        assert path.read_bytes() == mark + TIDY.replace("\n", ending).encode(encoding)
    after = loaded(tmp_path).ways["billing"]
    assert (after.alias, after.pattern.source) == (before.alias, before.pattern.source)
    assert after.body == before.body


def test_fix_gives_a_check_its_sections_and_leaves_a_broken_file_alone(tmp_path, lint):
    check = write_file(tmp_path / "pay/pay.check.md", "---\ncommands: pay\n---\nIs it live?")
    broken = write_file(tmp_path / "odd/odd.md", "---\ndescription: >\n  a\nnonsense\n---\nX")
    original = broken.read_bytes()
    assert [row[0] for row in lint(tmp_path, "--fix")] == ["odd.md"]
    assert loaded(tmp_path).checks["pay"].body == "Is it live?"
    assert "## anchor" in check.read_text()
    assert broken.read_bytes() == original


@pytest.mark.parametrize(
    "keys", [{"paths": "|\n  src/**  # ours\n  lib/**"}, {"steps": "|\n  one\n  two"}]
)
def test_fix_leaves_a_block_whose_comments_or_lines_would_be_lost(tmp_path, lint, keys):
    path = write_way(tmp_path, "billing", **SOUND | keys)
    written = path.read_bytes()
    lint(tmp_path, "--fix")
    assert path.read_bytes() == written


def test_misuse_exits_2(warm, author):
    assert "--all" in warm.run("ways", "author", "lint", "--fix", expect=2).stderr
    with pytest.raises(MisuseError, match="no/such"):
        author("lint", "no/such")


def test_the_schema_has_the_parsers_keys(report):
    assert {row["key"] for row in report("lint", "--schema")["keys"]} == {*KEYS} > {*TRIGGER_KEYS}


@pytest.mark.parametrize(
    ("regex", "unheard"),
    [
        ("^Grep$", "`Grep`"),
        ("^(Edit|Grep|Glob)$", "`Grep`, `Glob`"),
        (r"\bGrep\b", "`Grep`"),
        ("^Read$", ""),
        ("^Bsah$", "`Bsah`"),
        *((fine, "") for fine in ("^Bash$", "Plan", "^mcp__git__(Read|log)", "github", "^Web.+")),
    ],
)
def test_a_tool_that_has_no_hook_draws_a_warning(tmp_path, lint, regex, unheard):
    write_way(tmp_path, "a", tool_name=f"'{regex}'", refire=0.15)
    message = f"no hook is installed for {unheard}, so such a call never fires it"
    assert lint(tmp_path) == [("a.md", 2, "warning", message)] * bool(unheard)


def test_conflict_markers_are_an_error_unless_they_are_an_example(tmp_path, lint):
    conflict = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic"
    write_way(tmp_path, "merged", conflict, **SOUND)
    write_way(tmp_path, "taught", f"Title\n=======\n```\n{conflict}\n```", **SOUND)
    assert [row[:3] for row in lint(tmp_path)] == [("merged.md", 6, "error")]


@pytest.mark.parametrize("text", ["# padding\n" * 14_000, "bundled: perhaps\n"], ids=len)
@pytest.mark.parametrize("named", ["", ".", ".claude/ways", ".claude/ways.yaml"])
def test_refused_settings_are_named(session, report, text, named):
    session.configure(text)
    asked = [session.project / named] if named else ["--project", session.project]
    found = report("lint", "--check", *asked, expect=1)["findings"]
    assert [row["file"] for row in found] == [str(session.project / ".claude/ways.yaml")]


@pytest.mark.parametrize(
    ("glob", "says"),
    [
        ("scr/**/*.ts", "`scr/**/*.ts` matches nothing here: there is no scr"),
        ("src/**/*.ts, scr/a.ts", "there is no scr"),
        ("../src/*.ts", "never matches"),
        *((fine, "") for fine in ("src/**/*.ts", "src/new.ts", "'**/*.tf'", "Dockerfile")),
    ],
)
def test_a_glob_that_cannot_match_draws_a_warning(tmp_path, lint, glob, says):
    (tmp_path / "src").mkdir()
    write_way(tmp_path / ".claude/ways", "a", paths=glob, refire=0.15)
    found = [(*row[:3], says in row[3]) for row in lint(tmp_path)]
    assert found == [("a.md", 2, "warning", True)] * bool(says)


def test_a_projects_rules_for_other_tools_are_linted_with_it(session, lint):
    session.configure("imports: [cursor]")
    rules = session.project / ".cursor/rules"
    write_file(rules / "dead.mdc", "---\nglobs: scr/**/*.ts\n---\nX")
    write_file(rules / "manual.mdc", "---\nalwaysApply: false\n---\nX")
    write_file(rules / "skipped.md", "X")
    levels = {file: level for file, _, level, _ in lint("--project", session.project)}
    assert levels == {"dead.mdc": "warning", "manual.mdc": "note", "skipped.md": "warning"}


@pytest.mark.parametrize(
    "rule", [".cursor/rules/manual.mdc", ".github/instructions/manual.instructions.md"]
)
def test_a_rule_that_is_attached_by_hand_passes_when_named(tmp_path, lint, rule):
    (tmp_path / ".git").mkdir()
    path = write_file(tmp_path / rule, "---\nalwaysApply: false\n---\nX")
    for named in (path, path.parent):
        assert [(file, level) for file, _, level, _ in lint(named)] == [(path.name, "note")]
