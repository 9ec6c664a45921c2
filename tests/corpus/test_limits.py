"""Past each limit there is a clear refusal, which costs only the offender.

No test reads a clock: without its limit, each of the large inputs would take minutes.
"""

import json

import pytest

from hookclient.hook import MAX_PAYLOAD_BYTES
from tests.support.home import write_file, write_way
from tests.support.resources import CHECKOUT
from waysd.base import limits
from waysd.base.errors import FormatError, UserError
from waysd.base.reading import parse_yaml
from waysd.base.redaction import MAX_TEXT_CHARACTERS
from waysd.corpus.roots import merge, scan_root
from waysd.engine.patterns import Pattern
from waysd.engine.way import Root
from waysd.matching.shell import bounds, syntax
from waysd.matching.shell.programs import commands_in, program
from waysd.testing.evals import fix_history
from waysd.testing.offline.formats import yaml_cases
from waysd.workspace.settings.reading import read_layer


def laughs(indent):
    levels = (f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12))
    return "".join(f"{indent}{line}\n" for line in ("l0: &l0 ha", *levels))


def tower(indent):
    levels = (f"l{n}: &l{n} [*l{n - 1}]" for n in range(1, 100))
    return "".join(f"{indent}{line}\n" for line in ("l0: &l0 ha", *levels))


# Each is the value of a key on the line before.
YAML_BOMBS = {
    "laughs": (laughs("  "), "aliases expand"),
    "one long text, often": (f"  - &a {'x' * 30_000}\n  - [{'*a, ' * 200}]\n", "aliases expand"),
    "merges": (
        "  - &m0 {a: b}\n"
        + "".join(f"  - &m{n} {{<<: [*m{n - 1}, *m{n - 1}]}}\n" for n in range(1, 24)),
        "aliases expand",
    ),
    "brackets": ("  " + "[" * 30_000 + "\n", "nested too deeply"),
    "dashes": ("  " + "- " * 15_000 + "a\n", "nested too deeply"),
    "deep by aliases": (tower("  "), "nested too deeply"),
    "holds itself": ("  &a [*a]\n", "its own anchor"),
}


def read_root(path, name="user"):
    return merge([scan_root(Root(name, str(path)))])


@pytest.mark.parametrize("bomb", YAML_BOMBS)
def test_yaml_bombs_in_every_kind_of_file(tmp_path, bomb):
    value, cause = YAML_BOMBS[bomb]

    write_way(tmp_path, "good", files="x")
    bad = write_way(tmp_path, "bad", files="x", description="\n" + value)
    corpus = read_root(tmp_path)
    (problem,) = corpus.problems
    assert (list(corpus.ways), problem.file) == (["good"], str(bad))
    assert cause in problem.message
    assert 4 <= problem.line < 4 + value.count("\n")

    settings = write_file(tmp_path / "ways.yaml", f"bundled: false\nimports:\n{value}")
    layer = read_layer(str(settings), trusted=False)
    assert layer.values == {"bundled": "false"}
    assert [cause in problem.message for problem in layer.problems] == [True]

    cases, (problem,) = yaml_cases(f"test_cases:\n{value}", "suite.yaml")
    assert (cases, cause in problem.message) == ([], True)

    with pytest.raises(UserError, match=rf"ledger.yaml:\d+: .*{cause}"):
        fix_history.load(write_file(tmp_path / "ledger.yaml", f"iterations:\n{value}"))


def test_laughs_across_the_keys_of_a_settings_file(tmp_path):
    path = write_file(tmp_path / "ways.yaml", f"bundled: false\n{laughs('')}imports: *l11\n")
    layer = read_layer(str(path), trusted=False)
    assert layer.values == {"bundled": "false"}
    assert "aliases expand" in layer.problems[0].message


def test_yaml_within_the_limits():
    assert parse_yaml("a: &x [1]\nb: *x\nc: &x 2\nd: *x") == dict(a=["1"], b=["1"], c="2", d="2")  # noqa: C408
    assert parse_yaml("[" * limits.YAML_DEPTH + "]" * limits.YAML_DEPTH)
    with pytest.raises(FormatError, match="the limit is 50 levels"):
        parse_yaml("[" * limits.YAML_DEPTH + "a" + "]" * limits.YAML_DEPTH)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"body": "x" * limits.FILE_BYTES}, "larger than 4 MiB"),
        ({"vocabulary": f"[{'a, ' * 1_000_000}]"}, "longer than 65,536 characters"),
        ({f"key{n}": 1 for n in range(5_000)}, "more than 500 keys"),
    ],
    ids=["file", "frontmatter", "keys"],
)
def test_a_way_that_is_too_large(tmp_path, fields, cause):
    write_way(tmp_path, "good", "x" * 1_000_000, files="x", description="word " * 10_000)
    bad = write_way(tmp_path, "bad", files="x", **fields)
    corpus = read_root(tmp_path)
    assert list(corpus.ways) == ["good"]
    assert [(p.file, cause in p.message) for p in corpus.problems] == [(str(bad), True)]


def test_settings_that_are_too_large(direct, api):
    direct.configure("enabled: false\nimports:\n" + "- skills\n" * 400_000)
    assert "PYTHON-GUIDANCE" in direct.edit("a.py")
    errors = api.get("/health", params={"project": direct.project}).json()["corpus"]["errors"]
    (error,) = (error for error in errors if str(direct.project) in error["file"])
    assert "larger than 128 KiB" in error["message"]


def test_the_faults_of_a_settings_file_are_not_listed_for_ever(tmp_path):
    path = write_file(tmp_path / "ways.yaml", "bundled: false\n" + "what\n" * 2_000)
    layer = read_layer(str(path), trusted=False)
    assert layer.values == {"bundled": "false"}
    assert len(layer.problems) < limits.KEYS + 5


@pytest.mark.parametrize(
    ("regex", "cause"),
    [
        ("a|" * 5_000 + "a", "longer than 10,000 characters"),
        (".{1000}" * 20, "repeats add more than 2,000"),
        ("x((?:abcd){30}){30}", "repeats add more than 2,000"),
        (r"\w{900}", "compiles to more than 8 MiB"),
    ],
    ids=["length", "repeats", "nested repeats", "compiled size"],
)
def test_a_pattern_that_is_too_large_costs_only_its_trigger(tmp_path, regex, cause):
    write_way(tmp_path, "w", files="x", pattern=regex)
    corpus = read_root(tmp_path)
    assert (corpus.ways["w"].pattern, corpus.ways["w"].files.source) == (None, "x")
    assert [(p.line, cause in p.message) for p in corpus.problems] == [(3, True)]


@pytest.mark.parametrize(
    "regex",
    ["|".join(f"word{n}" for n in range(1_000)), "word.{0,1000}7", r"([a-z]{1,64}\.){0,8}word7"],
    ids=range(3),
)
def test_large_patterns_that_people_might_write(regex):
    assert Pattern(regex).search(b"a word7")


@pytest.mark.parametrize(("key", "unit"), [("tool_name", " "), ("tool_name", ","), ("files", ", ")])
def test_a_long_list_of_regexes_is_refused_without_backtracking(tmp_path, key, unit):
    write_way(tmp_path, "w", **{key: f"a{unit * 30_000}a"})
    assert "longer than" in read_root(tmp_path).problems[0].message


@pytest.mark.parametrize(
    ("kind", "name"), [("user", "w{0}/w{0}.md"), ("claude-rules", "w{0}.md")], ids=["ways", "rules"]
)
def test_too_many_ways(tmp_path, monkeypatch, kind, name):
    monkeypatch.setattr(limits, "WAY_FILES", 3)
    paths = [write_file(tmp_path / name.format(n), "---\npaths: a.py\n---\nx") for n in range(5)]
    corpus = read_root(tmp_path, kind)
    assert [way.path for way in corpus.ways.values()] == list(map(str, paths[:3]))
    assert [(p.file, "may hold 3 ways" in p.message) for p in corpus.problems] == [
        (str(paths[3]), True)
    ]


def test_too_many_folders_and_too_deep_ones(tmp_path, monkeypatch):
    write_way(tmp_path, deepest := "/".join("a" * limits.FOLDER_DEPTH), files="x")
    write_way(tmp_path, f"{deepest}/a", files="x")
    write_way(tmp_path, "b", files="x")
    corpus = read_root(tmp_path)
    assert list(corpus.ways) == [deepest, "b"]
    assert [p.message for p in corpus.problems] == ["folders more than 50 deep are not read"]
    monkeypatch.setattr(limits, "FOLDERS", 10)
    assert [p.message for p in read_root(tmp_path).problems] == ["only 10 folders are read"]


@pytest.mark.parametrize("excess", [0, 1])
def test_too_many_examples(tmp_path, excess):
    rows = ({"prompt": f"p{n}", "relevant": True} for n in range(limits.SIDECAR_LINES + excess))
    path = write_way(tmp_path, "w", files="x").with_suffix(".examples.jsonl")
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    corpus = read_root(tmp_path)
    assert len(corpus.ways["w"].examples) == limits.SIDECAR_LINES
    assert [(p.line, p.message) for p in corpus.problems] == excess * [
        (5_001, "only the first 5,000 lines are read")
    ]


@pytest.mark.parametrize("route", ["/v1/hook", "/v1/match"])
def test_a_payload_that_is_too_large_for_a_route(api, route):
    response = api.post(route, content=b" " * (MAX_PAYLOAD_BYTES + 1))
    assert response.status_code == (204 if route == "/v1/hook" else 413)
    assert "the payload is over" in response.headers.get("x-ways-ignored", response.text)


@pytest.mark.parametrize("unit", ["a|", "a=(", "<", "<<E\n", "a<<E ", "cp a ", "eval "])
def test_a_line_that_is_hard_to_parse_keeps_its_start(unit):
    commands = list(commands_in("git commit\n" + unit * (100_000 // len(unit))))
    assert program(commands[0].words) == "git"
    assert len(commands) <= syntax.MAX_COMMANDS
    assert max(len(command.words) for command in commands) <= syntax.MAX_WORDS


@pytest.mark.parametrize(
    "start",
    [
        "echo '" + "| a | b |\n" * 300 + "'",
        'python -c "' + "print([n for n in range(3) if n < 2])\n" * 400 + '"',
        "git add " + "src/some/file.py " * 900,
        "names=(" + "one two " * 1_900 + ")",
        'x="$(cat a | sort)"; [[ $x < b ]] && echo "${x}" > f\n' * 40,
    ],
    ids=range(5),
)
def test_a_long_ordinary_line_is_read_to_its_end(start):
    assert program(list(commands_in(f"{start}\ngit commit"))[-1].words) == "git"


def test_the_manual_states_the_limits_that_are_in_force():
    manual = (CHECKOUT / "docs/limits.md").read_text()
    table = manual.partition("| Limit | Past it |")[2].partition("\n\n")[0]
    in_force = {name: value for name, value in vars(limits).items() if name.isupper()}
    others = MAX_PAYLOAD_BYTES, MAX_TEXT_CHARACTERS, syntax.MAX_COMMANDS, bounds.MAX_PIPES
    for value in (*in_force.values(), *others):
        spellings = f" {value:,} ", f" {value / 2**10:g} KiB", f" {value / 2**20:g} MiB"
        assert any(spelling in table for spelling in spellings), value
