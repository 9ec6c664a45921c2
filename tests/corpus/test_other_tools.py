"""Skills, Claude rules, Cursor rules and Copilot instructions, read in place."""

import json

import pytest

from tests.support.home import write_file
from waysd.corpus.roots import merge, roots_for, scan_root
from waysd.engine.globs import ClaudeGlobs, CopilotGlobs, Globs, split_globs
from waysd.engine.rendering import render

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
    rule("manual", "description:\nglobs:\nalwaysApply: false")
    assert session.begin() == ""
    assert session.prompt("update the helm chart for the kubernetes pod").endswith("RULE all.")
    assert session.edit("a.txt") == ""
    assert session.edit("sub/Makefile").endswith("RULE web/shell.")
    assert warm.session(session.project).edit("a.txt").endswith("RULE all.")
    warnings = [w for w in warm.status()["corpus"]["warnings"] if str(session.project) in w["file"]]
    assert [(w["file"][-9:], w["line"]) for w in warnings] == [("anual.mdc", 2)]


def test_copilot_instructions(warm, session, write):
    write(
        ".github/instructions/go.instructions.md", "---\napplyTo: '*.go,cmd/**/*.{c,h}'\n---\nGO."
    )
    write(".github/copilot-instructions.md", "ALWAYS.")
    assert session.begin().endswith("ALWAYS.")
    assert session.edit("pkg/a.h") == ""
    assert warm.session(session.project).edit("pkg/a.go").endswith("GO.")
    assert session.edit("cmd/a.h").endswith("GO.")
    write("CLAUDE.md", "See @.github/copilot-instructions.md")
    assert warm.session(session.project).begin() == ""


def test_an_oversized_file_leads_with_its_most_relevant_section(session, write):
    topics = ("Logging", "Payments", "Routing", "Caching")
    body = "".join(
        f"## {t}\n```sh\n# a comment\n```\n{f'On {t.lower()} code. ' * 200}\n" for t in topics
    )
    path = write(".cursor/rules/big.mdc", f"---\nglobs: *.go\n---\n{body}")
    found = session.edit("internal/payments/refund.go")
    assert found.index("## Payments") < found.index("## Logging")
    assert "## Caching" not in found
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
        ("src/api", "src/api/v1/a.ts", True),
        ("src/api", "src/apis/a.ts", False),
        ("src/*", "src/a/b.py", False),
        ("src/**, !src/gen", "src/gen/a.py", False),
        ("src/**/*.ts lib/**/*.ts", "lib/a.ts", True),
        ("'src/**' 'lib/**'", "lib/a.ts", True),
        ("src/** !**/*.md", "src/a.md", False),
        ("docs/My Notes/*.md", "docs/My Notes/a.md", True),
        ("docs/My Notes/*.md", "Notes/a.md", False),
        ("docs/v1.x notes/*.md", "docs/v1.x notes/a.md", True),
        ("docs/v1.x notes/*.md", "notes/a.md", False),
        ("docs/Node.js notes/*.md", "docs/Node.js notes/a.md", True),
        ("README.md notes/*.md", "notes/a.md", True),
        ("**/* copy.js", "a.js", False),
        ("*.{ts, tsx}", "a.tsx", True),
        ("src/**/*.@(ts|tsx)", "src/api/a.tsx", True),
        ("*.ts?(x)", "a.ts", True),
        ("v+([0-9]).txt", "v12.txt", True),
        ("!(*.test).ts", "src/a.ts", True),
        ("!(*.test).ts", "src/a.test.ts", False),
        ("src/!(gen)/**", "src/gen/a.ts", False),
        ("app/(shop)/[user-id]/*", "app/(shop)/[user-id]/a", True),
        ("a[!x]b", "a/b", False),
        ("+(+(a))b", "a" * 200, False),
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


@pytest.mark.parametrize(
    ("dialect", "globs", "taken", "left"),
    [
        (ClaudeGlobs, "src/api", "SRC/api/a.py", "pkg/src/api/a.py"),
        (ClaudeGlobs, "src/*", "src/api/a.py", "src"),
        (ClaudeGlobs, "api/**", "pkg/api/a.py", "apis/a.py"),
        (ClaudeGlobs, "{a/b,c}/**", "x/c/d", "x/a/b/d"),
        (ClaudeGlobs, "*.py, !test_*, test_a.py", "test_a.py", "test_b.py"),
        (ClaudeGlobs, r'"app/\\[id\\]/**"', "app/[id]/a", "app/i/a"),
        (CopilotGlobs, "src/*.py", "pkg/src/a.py", "src/a/b.py"),
        (CopilotGlobs, "*.{ts, tsx}", "src/a.tsx", "a.js"),
        (CopilotGlobs, "docs/Node.js notes/*.md", "docs/Node.js notes/a.md", "notes/a.md"),
        (ClaudeGlobs, "docs/v1.x notes/*.md", "docs/v1.x notes/a.md", "notes/a.md"),
        (CopilotGlobs, "/*.py", "a.py", "src/a.py"),
    ],
)
def test_globs_mean_what_they_do_in_their_tool(dialect, globs, taken, left):
    compiled = dialect(split_globs(globs))
    assert compiled.specificity(taken) is not None
    assert compiled.specificity(left) is None
    assert compiled.faults == []


def test_the_fixed_start_of_each_glob_is_known():
    globs = Globs(["src/api", "lib/a*/b", "*.py", "{a,b}/c", "app/[id]/x", "!gen/**"])
    assert list(globs.fixed_prefixes.values()) == ["src/api", "lib", "app"]


@pytest.fixture
def imported(tmp_path):
    """The files lie in the project `p`, or the Claude folder `c`."""

    def read(files, **options):
        for name, text in files.items():
            write_file(tmp_path / name, text if isinstance(text, str) else json.dumps(text))
        kinds = ("skills", "claude-rules", "cursor", "copilot")
        roots = roots_for(f"{tmp_path}/p", f"{tmp_path}/c", bundled=False, imports=kinds, listed="")
        return merge([scan_root(root) for root in roots if root.name in kinds], **options)

    return read


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        (".cursor/rules/bare.mdc", "", "never fires"),
        (".cursor/rules/a.md", "globs: *.py", "must end in `.mdc`"),
        (".cursor/rules/a.mdc", "globs: ../lib/**", "stays inside"),
        (".cursor/rules/a.mdc", "globs: !*.md", "exclusion alone"),
        (".github/instructions/bare.instructions.md", "", "never fires"),
        (".github/instructions/a.md", "applyTo: a", "must end in `.instructions.md`"),
        (".github/instructions/a.instructions.md", "applyTo: *.@(c|h)", "no extglobs"),
        (".claude/skills/pdf/forms/SKILL.md", "description: a", "a skill must be"),
        (".claude/skills/pdf.md", "description: a", "a skill must be"),
        (".claude/rules/a.md", "paths: ./src/**", "leave out"),
        (".claude/rules/a.md", "paths: a/*.c b/*.c", "not by spaces"),
        (".claude/rules/a.md", "paths: src/[a", "unclosed"),
        (".claude/rules/a.md", "paths: app/[id]/**", "in brackets"),
        (".claude/rules/a.md", "paths: " + "{a/,b}" * 40, "longer than"),
        (".claude/rules/a.md", "paths: src/**, !src/gen/**", "excludes nothing"),
        (".claude/rules/a.md", "paths: src/**, !*.test.ts", "excludes nothing"),
        (".claude/rules/a.md", "globs: *.py", "use `paths`"),
        (".claude/settings.json", "", "is not known"),
    ],
)
def test_what_can_never_fire_is_reported(imported, name, keys, cause):
    corpus = imported({f"p/{name}": f"---\n{keys}\n---\nUse tabs." if keys else "Use tabs."})
    assert corpus.problems
    assert all(p.file.endswith(name) and cause in p.message for p in corpus.problems)


@pytest.mark.parametrize("glob", ["**", "**/*", "*", "*.py, **"])
def test_copilot_instructions_for_every_file_come_at_the_start(imported, glob):
    text = f"---\napplyTo: '{glob}'\ndescription: naming\n---\nNAMES."
    corpus = imported({"p/.github/instructions/a.instructions.md": text})
    assert corpus.ways["copilot/a"].state_trigger == "session-start"


def test_an_excerpt_fills_its_room(imported):
    rules = "".join(f"## Rule {n}\n{'Keep it short. ' * 33}\n\n" for n in range(21))
    text = f"---\napplyTo: db/**\n---\nFor the db.\n\n{rules}"
    corpus = imported({"p/.github/instructions/a.instructions.md": text})
    assert 7_400 < len(render(corpus.ways["copilot/a"], subject="db/a.sql")) <= 8_000


def test_comments_are_left_out_but_not_from_code(imported):
    kept = "Use `<!-- a -->`.\n````html\n```\n<!-- b -->\n````\n"
    text = f"---\npaths: db/**\n---\n<!-- Retired:\n```\ndrop it. -->\n{kept}<!-- c -->\nEnd."
    assert imported({"p/.claude/rules/a.md": text}).ways["claude-rules/a"].body == kept + "End."


@pytest.mark.parametrize("state", ["off", "user-invocable-only"])
def test_a_skill_that_claude_code_hides_is_not_suggested(session, write, state):
    write(".claude/skills/pdf-forms/SKILL.md", SKILL.format(more=""))
    write(".claude/settings.json", json.dumps({"skillOverrides": {"pdf-forms": state}}))
    assert session.prompt(ASK) == ""
    write(".claude/settings.local.json", json.dumps({"skillOverrides": {"pdf-forms": "name-only"}}))
    assert session.prompt(ASK).endswith("invoke it with the Skill tool.")


def test_claude_codes_switches_add_up_but_spare_the_users_interrupts(imported, tmp_path):
    rule = "---\npaths: db/**\n---\nRULE."
    rules = ("c/rules/a", "c/rules/guard", "p/.claude/rules/old one", "p/.claude/rules/kept")
    files = {f"{name}.md": rule for name in rules} | {
        "c/skills/pdf/SKILL.md": SKILL.format(more=""),
        "c/skills/other/SKILL.md": "Something else.",
        "c/settings.json": {
            "claudeMdExcludes": ["**/rules/old one.md"],
            "skillOverrides": {"other": "off"},
        },
        "p/.claude/settings.json": {
            "claudeMdExcludes": [f"{tmp_path}/c/rules/**"],
            "skillOverrides": {"pdf-forms": "off", "other": "on"},
        },
    }
    corpus = imported(files, guarded=lambda way_id: way_id.endswith("guard"))
    assert list(corpus.ways) == ["claude-rules/guard", "claude-rules/kept", "skills/other"]
