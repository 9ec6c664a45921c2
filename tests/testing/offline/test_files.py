"""Suite files: the forms that read alike, and those that are refused."""

import shutil

import pytest

from tests.support import resources
from waysd.base.rows import SuiteError
from waysd.corpus.golden import read_golden
from waysd.testing.matrix import read_matrices

MATRIX = 'P1\ta\t"a" café, then "b"\nN1\tNONE\tquiet\n'
CASE = "id: one\ndescription: d\ncontext: a café\nexpected_skills: [a]\n"
TESTS_JSON = '[\n\t{"id": 1, "prompt": "a café", "expected": "positive"}\n]\n'
CLEAN = {
    "prompts.tsv": MATRIX,
    ".claude/tests/one.yaml": CASE,
    ".claude/ways/a/tests.json": TESTS_JSON,
    ".claude/ways/a/a.golden.jsonl": '{"kind": "direct", "prompt": "a café"}\n',
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_on_windows_read_the_same(project, encoding):
    project.keyword_ways("a")
    files = [project.write(name, text) for name, text in CLEAN.items()]
    clean = project.report()
    assert clean["suite_summary"]["total"] == 5
    for file in files:
        file.write_text(file.read_text("utf-8"), encoding, newline="\r\n")
    assert project.report() == clean


@pytest.mark.parametrize(
    "text",
    [
        '"P1"\t"a"\t"""a"" café, then ""b"""\n"N1"\t"NONE"\t"quiet"',
        'P1,a,"""a"" café, then ""b"""\nN1,NONE,quiet\n,,\n',
        'P1;a;"a" café, then "b"\nN1;NONE;quiet\n',
        MATRIX.replace("\n", "\t\t\n") + "\t\t\n",
        "id\texpected\tprompt\tnotes\n" + MATRIX.replace("quiet", "quiet\tnew"),
        "ID\tExpected\tPrompt\n# pairs: a, b\n\n" + MATRIX.replace("NONE", " none "),
    ],
)
def test_a_matrix_from_a_spreadsheet_reads_the_same(tmp_path, text):
    (tmp_path / "prompts.tsv").write_text(text, "utf-8")
    rows = [(r.id, r.expected, r.prompt) for r in read_matrices([tmp_path / "prompts.tsv"])]
    assert rows == [("P1", "a", '"a" café, then "b"'), ("N1", "NONE", "quiet")]


def test_every_fault_of_a_matrix_is_named(tmp_path):
    (tmp_path / "prompts.tsv").write_text(MATRIX + "P2,a,commas\nP1\ta\tagain\n", "utf-8")
    with pytest.raises(SuiteError) as refusal:
        read_matrices([tmp_path / "prompts.tsv"])
    assert [problem.line for problem in refusal.value.problems] == [3, 4]


def test_a_published_matrix():
    if not (path := resources.DATA / "peer-evals/routing/prompts.tsv").is_file():
        pytest.skip(resources.NO_DATA)
    rows = read_matrices([path])
    assert (len(rows), sum(row.expected == "NONE" for row in rows)) == (40, 5)


def test_a_yaml_file_holds_a_case_a_list_or_several_documents(project):
    project.keyword_ways("a")
    listed = "- &base {id: 1.10, description: d, context: a, expected_skills: [a], x: y}\n"
    project.write(".claude/tests/all.yml", f"{CASE}---\n{listed}- {{<<: *base, id: no}}\n---\n")
    assert [result["test_id"] for result in project.report()["results"]] == ["one", "1.10", "no"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CASE.replace("[a]", "\n  - a\n  - nope"), "6: unknown way or skill `nope`"),
        (CASE + "expected_absent: [nope]", "5: unknown way or skill `nope`"),
        (CASE + "expected_absent: [a.md]", "5: `a.md` is both expected and"),
        (CASE.replace("[a]", "[twin]"), "4: `twin` could be x/twin or y/twin"),
        (f"{CASE}---\n{CASE}", "6: duplicate id `one`"),
        (CASE + CASE, "5: `id` is already set on line 1"),
        (CASE.replace("[a]", "a"), "4: `expected_skills` must be a list"),
        (CASE.replace("a café", "[a]"), "3: `context` must be text"),
        (CASE.replace("context", "contex"), "1: `context` is missing"),
        (CASE + "weight: heavy", "5: `weight` must be a number"),
        (CASE + "weight: -1", "5: `weight` must be a number"),
        (CASE + "min_activation_score: 80", "5: `min_activation_score` must be a number from 0"),
        (CASE + "must_not: [a]", "5: `must_not` is not read"),
        (CASE + "expect_absent: a", "5: `expect_absent` is not read"),
        (CASE + "hush: [a]", "5: `hush` is not read"),
        (CASE + "noFire: a", "5: `nofire` is not read"),
        (CASE + "doNotLoad: a", "5: `donotload` is not read"),
        (CASE.replace("café", "#12 café"), "3: YAML drops `#12 café`"),
        ("expected_absent: [a]\ntest_cases: []", "1: `expected_absent` belongs in a case"),
        (CASE + "tags: [", "5: invalid YAML"),
        ("&loop [*loop]", "1: nested too deeply"),
    ],
)
def test_a_bad_yaml_case_is_refused_with_its_line(project, text, message):
    project.keyword_ways("a", "x/twin", "y/twin")
    path = project.write(".claude/tests/bad.yaml", text)
    assert project.refusal().startswith(f"{path}:{message}")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("tests.json", TESTS_JSON.replace("positive", "yes"), "2: `expected` must be"),
        ("tests.json", TESTS_JSON.replace('"a café"', "\n7"), "3: `prompt` must be text"),
        ("tests.json", TESTS_JSON.replace("}", ""), "3: invalid JSON"),
        ("a.golden.jsonl", '\n{"kind": "vague", "prompt": "a"}', "2: `kind` must be"),
        ("tests.json", TESTS_JSON.replace("}", ', "min_confidence": 1}'), "2: `min_confidence`"),
        ("a.golden.jsonl", '{"kind": "direct", "prompt": "a", "not": "b"}', "1: `not` is not read"),
        ("b.golden.jsonl", "", "1: it tests b.md beside it, which is missing"),
    ],
)
def test_a_bad_sidecar_is_refused_with_its_line(project, name, text, message):
    project.keyword_ways("a")
    path = project.write(f".claude/ways/a/{name}", text)
    assert project.refusal().startswith(f"{path}:{message}")


def test_other_keys_and_comments_do_no_harm(project):
    project.keyword_ways("a")
    case = CASE.replace("café", "café # the usual")
    project.write(".claude/tests/one.yaml", case + "notes: [n]\nx-must: [a]\nteam: blue")
    [warning] = project.report()["warnings"]
    assert warning.endswith("`team` has no effect")


def test_a_comment_that_may_be_prompt_is_refused_where_it_matters(project):
    project.keyword_ways("a")
    case = "id: x\ndescription: d\ncontext: the # of a\nexpected_skills: []\nexpected_absent: [a]"
    project.write(".claude/tests/one.yaml", case)
    assert "drops `# of a`" in project.refusal()


@pytest.mark.parametrize("row", ["refund it\ta\tP01", "P01\trefund it\ta", "a\tP01\trefund it"])
def test_columns_in_another_order_need_a_header(project, row):
    path = project.write("prompts.tsv", row)
    assert "columns seem out of order" in project.refusal()
    header = row.replace("refund it", "Prompt").replace("P01", "id").replace("a", "expected")
    path.write_text(f"{header}\n{row}")
    assert [(r.id, r.expected, r.prompt) for r in read_matrices([path])] == [
        ("P01", "a", "refund it")
    ]


def test_a_bundled_way_that_is_not_in_force_may_be_expected_absent(project):
    project.keyword_ways("a")
    project.cases({"context": "a", "expected_skills": ["a"], "expected_absent": ["commits"]})
    for options in ([], ["--ways", project.ways]):
        assert "not in force" in project.report(*options)["warnings"][0]
    project.cases({"context": "a", "expected_skills": ["commits"]})
    assert "unknown way" in project.refusal()


def test_nothing_to_run_is_no_success(project):
    assert "no suite was found" in project.refusal()
    project.write(".claude/tests/empty.yaml", "# later\n")
    assert "holds no case" in project.refusal()
    project.cases({"context": "quiet", "expected_skills": []})
    assert "empty.yaml:1: it holds no case" in project.refusal()
    (project.path / ".claude/tests/empty.yaml").unlink()
    assert "could not fail" in project.refusal()
    project.keyword_ways("a")
    shutil.rmtree(project.path / ".claude/tests")
    project.write(".claude/ways/a/tests.json", TESTS_JSON.replace("positive", "edge-case"))
    assert "only edge cases" in project.refusal()
    project.write(".claude/ways/a/tests.json", TESTS_JSON)
    assert "without a negative" in project.run("--max-false-positive", 5, expect=1)


def test_a_roots_golden_rows_outlive_a_bad_one(project):
    project.keyword_ways("a")
    project.golden("a", direct=["a"], vague=["b"])
    project.golden("orphan", direct=["c"])
    project.unrelated("quiet")
    rows, problems = read_golden(str(project.ways))
    assert [(row.way, row.kind) for row in rows] == [("", "unrelated"), ("a", "direct")]
    assert [problem.line for problem in problems] == [2, 1]


def test_golden_rows_are_not_read_through_a_link_out_of_an_untrusted_project(project):
    project.ways = project.path / "clone/ways"
    project.keyword_ways("a")
    outside = project.write("private.jsonl", '{"kind": "direct", "prompt": "a"}')
    (project.ways / "a/a.golden.jsonl").symlink_to(outside)
    assert len(read_golden(str(project.ways))[0]) == 1
    rows, problems = read_golden(str(project.ways), within=str(project.path / "clone"))
    assert (rows, len(problems)) == ([], 1)
