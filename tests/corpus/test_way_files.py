"""Reading one way, as people really write and save it."""

import random
import re

import pytest

from waysd.base.reading import FileWatch
from waysd.corpus.roots import merge, scan_root
from waysd.corpus.sidecars import parse_examples
from waysd.engine.patterns import Pattern
from waysd.engine.way import Example, Root
from waysd.lint.fix import fix_file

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
        CLEAN.replace(r"[Dd]eploy|roll\ out", "\u2018[Dd]eploy|roll\\ out\u2019"),
        CLEAN.replace(r"[Dd]eploy|roll\ out", "\u201c[Dd]eploy|roll\\ out\u201d  # why"),
        CLEAN.replace("agent, subagent", "[\u201cagent\u201d, \u201csubagent\u201d]"),
        CLEAN.replace("Makefile", "\u2018Makefile\u2019"),
    ],
    ids=range(19),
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
        (b"---\npattern: a\n---\n\0\0", 1, "NUL"),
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
    way, (problem,) = read("---\nfiles: x\npattern: (?<!bar)foo\n---\n")
    assert (way.pattern, way.files.source, problem.line) == (None, "x", 3)
    assert "look-around" in problem.message


def test_a_double_quoted_regex_is_read_as_typed(read):
    way, (problem,) = read('---\npattern: "\\bfoo\\b"\n---\n')
    assert way.pattern.source == r"\bfoo\b"
    assert "single quotes" in problem.message


def test_defaults_and_ways_that_cannot_fire(read):
    way, (problem,) = read("---\nscope: agent\n---\n")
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_way_and_its_sidecars_read_the_same_in_each_encoding(tmp_path, read, encoding):
    text = "Café \u2013 5 €"
    (tmp_path / "w").mkdir()
    for name, content in {
        "w.examples.jsonl": f'{{"prompt": "{text}", "relevant": true}}',
        "w.locales.jsonl": f'{{"lang": "fr", "description": "{text}"}}',
        "w.es.md": f"---\n---\n{text}",
    }.items():
        (tmp_path / "w" / name).write_text(content, encoding)
    way, problems = read(f"---\ndescription: {text}\n---\n{text}".encode(encoding))
    assert (way.alias, way.body, way.examples[0].prompt, problems) == (text, text, text, [])
    assert (way.locales, way.translations) == ((("fr", text),), (("es", text),))


def test_curly_quotes_within_a_text_are_kept(read):
    text = "\u201cShip it\u201d means deploy, \u201cnow\u201d"
    assert read(f"---\ndescription: {text}\n---\n")[0].description == text


def test_a_description_is_enough_unless_it_labels_a_trigger(read):
    way, problems = read("---\ndescription: refunds and invoices\n---\n")
    assert (way.alias, problems) == ("refunds and invoices", [])
    for trigger in ("commands: git push", "pattern: (", "trigger: session-start"):
        assert read(f"---\ndescription: refunds\n{trigger}\n---\n")[0].alias == ""


@pytest.mark.parametrize("name", ["w.MD", "w.md.txt", "W.Markdown"])
def test_an_ending_as_editors_save_it(tmp_path, name):
    (tmp_path / "w").mkdir()
    (tmp_path / "w" / name).write_text("---\npattern: zebra\n---\n")
    (tmp_path / f"w/{name[0]}.examples.jsonl.txt").write_text('{"prompt": "a", "relevant": true}')
    (tmp_path / "w/w.check.MD").write_text("---\nfiles: x\n---\n## check\nSure?")
    corpus = merge([scan_root(Root("user", str(tmp_path)))])
    assert (len(corpus.ways["w"].examples), [*corpus.checks], corpus.problems) == (1, ["w"], [])


@pytest.mark.parametrize("name", ["w/w.txt", "w/w", "w/w.examples.json", "w.md"])
def test_a_misnamed_file_is_an_error(tmp_path, name):
    (tmp_path / "w").mkdir()
    (tmp_path / name).write_text("---\npattern: zebra\n---\n")
    (problem,) = scan_root(Root("user", str(tmp_path))).problems
    assert (problem.file, problem.is_warning) == (str(tmp_path / name), False)


@pytest.mark.parametrize(
    ("written", "source", "warnings"),
    [
        ("psql.*select id, name from users", "psql.*select id, name from users", [False]),
        ('psql -c "select id, name', 'psql -c "select id, name', [False]),
        ("select id, name from users", "select id|name from users", [True]),
        ("git push.*--force, git reset --hard", "git push.*--force|git reset --hard", []),
        ("npm install, yarn add", "npm install|yarn add", []),
    ],
)
def test_a_comma_in_commands_that_could_be_either_is_named(read, written, source, warnings):
    way, problems = read(f"---\ncommands: {written}\n---\n")
    assert (way.commands.source, [p.is_warning for p in problems]) == (source, warnings)


@pytest.mark.parametrize(
    ("command", "matches"),
    [
        ("git push --force", True),
        ("git push --force origin", True),
        ("git push --force --force-with-lease", True),
        ("git push --force-with-lease", False),
    ],
)
def test_a_final_look_ahead_works(command, matches):
    assert bool(Pattern("git push.*--force(?!-with-lease)").search(command.encode())) is matches


@pytest.mark.parametrize(
    "source",
    ["a.*b(?!-a|-bb|a)", r"(a(?![\w-])|b(?!\s))|-(?=a+b)", r"a(?!B\.)|(?:b(?!\S))", "a(?=b(?!a))"],
)
def test_a_look_ahead_means_what_it_does_elsewhere(source):
    pattern, chance = Pattern(source), random.Random(0)
    for _ in range(500):
        text = "".join(chance.choices("abB-. \n", k=chance.randrange(7)))
        assert bool(pattern.search(text.encode())) == bool(re.search(source, text, re.I)), text


@pytest.mark.parametrize("source", ["a(?!b)c", "(a(?!b))+", "(a(?=b)|c)d", "a(?!.*b)", "a(?!)"])
def test_any_other_look_ahead_is_refused(source):
    with pytest.raises(ValueError, match="look-around"):
        Pattern(source)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("```jsonl\n%s\n%s\n```\n", 3),
        ("[%s, %s]", 1),
        ("```json\n[\n  %s,\n\n  %s,\n]\n```\n", 5),
    ],
)
def test_examples_as_they_are_pasted(text, line):
    rows = '{"prompt": "a", "relevant": true}', '{"prompt": "b", "relevant": "maybe"}'
    examples, problems = parse_examples(text % rows, "")
    assert (examples, [problem.line for problem in problems]) == ((Example("a", True),), [line])
    assert parse_examples(rows[0].replace("}", ", }"), "") == (examples, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_mending_keeps_every_other_byte(tmp_path, encoding):
    text = "---\r\npattern: café\n%s---\r\n5 €\r\nNo line end"
    (path := tmp_path / "w.md").write_bytes((text % "").encode(encoding))
    assert fix_file(str(path), FileWatch()) == ["added `refire`"]
    assert path.read_bytes() == (text % "refire: 0.15\r\n").encode(encoding)
