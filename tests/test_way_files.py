"""Reading one way, as people really write and save it."""

import pytest

from waysd.corpus.patterns import Pattern
from waysd.corpus.roots import merge, scan_root
from waysd.corpus.way import Root

CLEAN = """---
description: Use when: deploying café #12
vocabulary: deploy c# rollout
pattern: [Dd]eploy|roll\\ out
pattern_strict: true
refire: 0.3
scope: agent, subagent
when:
  file_exists: Makefile
---
# Deploying 🚀

---
Still the body.
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "w").mkdir(exist_ok=True)
        (tmp_path / "w/w.md").write_bytes(content.encode() if isinstance(content, str) else content)
        corpus = merge([scan_root(Root("user", str(tmp_path)))])
        return corpus.ways.get("w"), corpus.problems

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        "<!-- by the platform team -->\n\n" + CLEAN,
        CLEAN.replace("---\ndesc", "---  \n# a comment\n\ndesc"),
        CLEAN.replace("  file_exists", "\tfile_exists"),
        CLEAN.replace("true", "Yes").replace("0.3", '"0.3"  # often'),
        CLEAN.replace("agent, subagent", "[agent, subagent]"),
        CLEAN.replace(" agent, subagent", "\n- Agent\n- subagent"),
        CLEAN.replace("deploy c# rollout", ">-\n  deploy c#\n  rollout"),
        CLEAN.replace("deploy c# rollout", "deploy c#\n  rollout"),
        CLEAN.replace(r"[Dd]eploy|roll\ out", r"'[Dd]eploy|roll\ out'"),
        CLEAN.replace(r"[Dd]eploy|roll\ out", r'"[Dd]eploy|roll\\ out"'),
        CLEAN.replace(r"[Dd]eploy|roll\ out", r"['[Dd]eploy', 'roll\ out']"),
    ],
    ids=range(15),
)
def test_equal_files_give_equal_ways(read, content):
    way, problems = read(content)
    assert problems == []
    assert way.alias == "Use when: deploying café #12 deploy c# rollout"
    assert (way.pattern.source, way.pattern_strict) == (r"[Dd]eploy|roll\ out", True)
    assert (way.refire, way.scope) == (0.3, {"agent", "subagent"})
    assert way.when_file_exists == "Makefile"
    assert way.body == "# Deploying 🚀\n\n---\nStill the body."


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("---\npattern: a\nBody.", 1, "no closing"),
        ("---\npattern: a\njust words\n---\n", 3, "expected `key: value`"),
        ("---\npattern: a\ndescription: [open\n---\n", 3, "invalid YAML"),
        ('---\npattern: a\ndescription: "open\nrefire: 1\n---\n', 3, "invalid YAML"),
        ("---\npattern: a\npattern: b\n---\n", 3, "already set on line 2"),
        ("---\npattern: a\n  files: b\n---\n", 3, "indented key"),
        ("---\npattern: a\nrefire: 15%\n---\n", 3, "from 0 to 10"),
        ("---\npattern: a\nrefire: 11\n---\n", 3, "from 0 to 10"),
        ("---\npattern: a\nscope: everyone\n---\n", 3, "unknown scope"),
        ("---\npattern: a\npattern_strict: maybe\n---\n", 3, "true or false"),
        ("---\ndescription: " + "[" * 5000 + "\n---\n", 2, "nested too deeply"),
        ("---\npattern: a\ndescription: {[{a}]}\n---\n", 3, "invalid YAML"),
        ('---\npattern: a\nwhen:\n  project: "C:\\0ld"\n---\n', 3, "control character"),
        (b"---\npattern: a\n---\ncaf\xe9", 4, "UTF-8"),
    ],
    ids=range(14),
)
def test_a_broken_file_is_named_with_its_line(read, content, line, cause):
    way, (problem,) = read(content)
    assert way is None
    assert (problem.file.endswith("w/w.md"), problem.line) == (True, line)
    assert cause in problem.message


@pytest.mark.parametrize(
    ("written", "source"),
    [
        ("[terraform]", "terraform"),
        ("[git push,git tag]", "git push|git tag"),
        ("git push, git tag", "git push|git tag"),
        ("|\n  git push\n  git tag", "git push|git tag"),
        (">-\n  git push|\n  git tag", "git push|git tag"),
        ("|\n  git push", "git push"),
        ("[a-z]", "[a-z]"),
        ("[Mm]ake x{1, 2}[, ]y", "[Mm]ake x{1, 2}[, ]y"),
        ("^gh\\ ", "^gh\\ "),
    ],
)
def test_lists_of_regexes(read, written, source):
    way, problems = read(f"---\ncommands: {written}\nfiles: null\n---\n")
    assert (way.commands.source, way.files, problems) == (source, None, [])


@pytest.mark.parametrize("line", ["pattern: deploy, rollout", "commands: git push #careful"])
def test_what_is_ambiguous_draws_a_warning(read, line):
    way, (problem,) = read(f"---\n{line}\n---\n")
    assert (way is not None, problem.line, "is part of" in problem.message) == (True, 2, True)


def test_a_bad_regex_costs_only_its_own_trigger(read):
    way, (problem,) = read("---\nfiles: x\npattern: foo(?!bar)\n---\n")
    assert (way.pattern, way.files.source, problem.line) == (None, "x", 3)
    assert "look-around" in problem.message


def test_a_double_quoted_regex_is_read_as_typed(read):
    way, (problem,) = read('---\npattern: "\\bfoo\\b"\n---\n')
    assert way.pattern.source == r"\bfoo\b"
    assert "single quotes" in problem.message


def test_defaults_and_ways_that_cannot_fire(read):
    way, (problem,) = read("---\ndescription: no vocabulary\n---\n")
    assert (way.refire, way.alias) == (0.15, "")
    assert "nothing can fire" in problem.message
    way, (problem,) = read("# A title above\n---\npattern: a\n---\n")
    assert (way, "does not open with" in problem.message) == (None, True)


@pytest.mark.parametrize(
    ("pattern", "text", "matches"),
    [
        (r"git\ commit", "GIT Commit", True),
        (r"(?-i)README", "readme", False),
        (r"a$", "a\n", False),
        (r"^\w+$", "größe", True),
        (r"^[\w-]+$", "größe-x", True),
        (r"\bcafé\b", "un café, merci", True),
        (r"\b(über|thé)\b", "gegenüber", False),
        (r"\p{Han}|\u00e9", "é", True),
    ],
)
def test_the_regex_dialect(pattern, text, matches):
    assert bool(Pattern(pattern).search(text.encode())) is matches


@pytest.mark.parametrize(
    ("pattern", "specificity"), [(r"README\.md$", 9), (r"\.md$", 3), (r"\.(rst|md)$", 2)]
)
def test_specificity_is_the_longest_literal_that_matched(pattern, specificity):
    assert Pattern(pattern).search(b"/p/README.md").specificity == specificity
