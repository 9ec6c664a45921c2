"""Skills, Claude rules, Cursor rules and Copilot instructions, read in place."""

import pytest

from tests.support.home import write_file
from waysd.engine.globs import Globs, split_globs

ALL = "imports: skills, claude-rules, cursor, copilot\n"
SKILL = """---
name: pdf-forms
description: Use when: filling in, merging or splitting PDF documents and forms
argument-hint: [file]
{more}
---
Run !`touch ran` and then fill in the PDF form with $ARGUMENTS.
"""
ASK = "merge these two pdf documents and fill in the form"


@pytest.fixture
def write(session):
    session.configure(ALL)
    return lambda path, text: write_file(session.project / path, text)


def test_nothing_is_read_until_it_is_switched_on_and_install_says_so(home):
    session = home.session()
    write_file(session.project / ".cursor/rules/a.mdc", "---\nalwaysApply: true\n---\nALWAYS.")
    write_file(home.path / ".claude/skills/pdf-forms/SKILL.md", SKILL.format(more=""))
    assert session.begin() == ""
    assert "imports: [skills, cursor]" in home.hookclient("install", cwd=session.project)
    home.configure("bundled: false\nimports: [cursor]\n")
    assert session.prompt(ASK).endswith("Cursor rules:\nALWAYS.")


def test_a_skill_is_named_and_not_quoted(session, write):
    write(".claude/skills/pdf-forms/SKILL.md", SKILL.format(more=""))
    found = session.prompt(ASK)
    assert 'The skill "pdf-forms" may fit this task' in found
    assert "$ARGUMENTS" not in found
    assert not (session.project / "ran").exists()


@pytest.mark.parametrize("why", ["disabled", "invoked", "typed"])
def test_a_skill_is_not_suggested(session, write, why):
    more = "disable-model-invocation: Yes" if why == "disabled" else ""
    write(".claude/skills/pdf-forms/SKILL.md", SKILL.format(more=more))
    if why == "invoked":
        session.call("Skill", {"skill": "pdf-forms"})
    assert session.prompt(f"/pdf-forms {ASK}" if why == "typed" else ASK) == ""


def test_a_claude_rule_comes_only_where_claude_code_would_miss_it(warm, session, write):
    write(".claude/rules/always.md", "ALWAYS.")
    rule = write(".claude/rules/sql.md", "---\npaths: {db,etl}/**/*.sql, *.ddl\n---\nSQL.")
    assert (session.begin(), session.edit("db/a.sql")) == ("", "")
    assert session.bash("echo x > etl/x/a.sql").endswith("SQL.")
    other = warm.session(session.project)
    other.send("InstructionsLoaded", file_path=str(rule))
    assert other.bash("echo x > db/a.sql") == ""


def test_cursor_rules(warm, session, write):
    def rule(name, keys):
        write(f".cursor/rules/{name}.mdc", f"---\n{keys}\n---\nRULE {name}.")

    rule("web/shell", 'description:\nglobs: **/*.sh, Makefile\nalwaysApply: "false"')
    rule("all", "description: [Style] kubernetes helm charts and pod manifests\nglobs: **/*")
    rule("flood", "globs: *")
    rule("manual", "description:\nglobs:\nalwaysApply: false")
    assert (session.begin(), session.edit("a.txt")) == ("", "")
    assert session.edit("sub/Makefile").endswith("RULE web/shell.")
    assert session.prompt("update the helm chart for the kubernetes pod").endswith("RULE all.")
    warnings = [w for w in warm.status()["corpus"]["warnings"] if str(session.project) in w["file"]]
    assert [(w["file"][-9:], w["line"]) for w in warnings] == [("flood.mdc", 2)]


def test_copilot_instructions(warm, session, write):
    write(
        ".github/instructions/go.instructions.md", "---\napplyTo: '*.go,cmd/**/*.{c,h}'\n---\nGO."
    )
    write(".github/copilot-instructions.md", "ALWAYS.")
    assert session.begin().endswith("ALWAYS.")
    assert session.edit("pkg/a.go") == ""
    assert session.edit("cmd/a.h").endswith("GO.")
    write("CLAUDE.md", "See @.github/copilot-instructions.md")
    assert warm.session(session.project).begin() == ""


def test_an_oversized_file_arrives_as_its_most_relevant_section(session, write):
    topics = ("Logging", "Payments", "Routing", "Caching")
    body = "".join(
        f"## {t}\n```sh\n# a comment\n```\n{f'On {t.lower()} code. ' * 200}\n" for t in topics
    )
    path = write(".cursor/rules/big.mdc", f"---\nglobs: *.go\n---\n{body}")
    found = session.edit("internal/payments/refund.go")
    assert [topic for topic in topics if f"## {topic}" in found] == ["Payments"]
    assert found.endswith(f"Read {path}]")


@pytest.mark.parametrize(
    "written",
    [
        "**/*.ts, {a,b}/*.js",
        "[**/*.ts, {a,b}/*.js]",
        '"**/*.ts", "{a,b}/*.js"',
        "['**/*.ts','{a,b}/*.js',]",
        "- **/*.ts\n- '{a,b}/*.js'",
        "'**\\*.ts,{a,b}\\*.js'",
    ],
)
def test_glob_lists_as_people_write_them(written):
    assert split_globs(written) == ["**/*.ts", "{a,b}/*.js"]


@pytest.mark.parametrize(
    ("globs", "path", "matches"),
    [
        ("src/**/*.py", "src/a.py", True),
        ("src/**/*.py", "lib/src/a.py", False),
        ("src/*.py", "src/a/b.py", False),
        ("./docs/", "docs/a/é b.md", True),
        ("*.{c,{h,hpp}}", "a/b.hpp", True),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        ("v[0-9].txt", "v1.txt", True),
        ("[oops", "o", False),
        ("src/**, !**/*.test.js", "src/a.test.js", False),
        ("*a" * 30 + "b", "a" * 200, False),
    ],
)
def test_globs(globs, path, matches):
    compiled = Globs(split_globs(globs), bare_names_anywhere=True)
    assert (compiled.specificity(path) is not None) is matches


def test_what_is_not_yaml_in_another_tools_file_is_repaired(session, write):
    keys = 'description: "For "shell" work"\nwrapped\nglobs: [id]/*.sh, b/[c]\nalwaysApply: null'
    write(".cursor/rules/odd.mdc", f"---\n{keys}\n---\nODD.")
    assert session.edit("[id]/a.sh").endswith("ODD.")
    write(
        ".claude/skills/pdf/SKILL.md", "---\ndescription: Use when:\n  - merging pdf forms\n---\n"
    )
    assert 'skill "pdf"' in session.prompt(ASK)


def test_a_projects_rule_interrupts_only_once_it_is_trusted(home):
    home.configure("bundled: false\nimports: cursor\ninterrupt: cursor/db\n")
    session = home.session()
    write_file(session.project / ".cursor/rules/db.mdc", "---\nglobs: *.db\n---\nCAREFUL.")
    assert "permissionDecision" not in session.call("Write", {"file_path": "a.db"})
    session.trust()
    assert session.call("Write", {"file_path": "a.db"})["permissionDecision"] == "deny"
