"""Each page's commands, in order, in a scratch home. `claude` and the judge are scripted.

What a `console` block shows after a command must be in its real output, in that order.
"""

import os
import re
import subprocess

import pytest

from scripts import demo
from tests.judge.mock import MockJudge, judgements
from tests.support.home import BIN, Home, Session, write_file, write_way
from tests.support.long_session import write_transcript
from tests.support.manual import PAGES, blocks, shell_lines
from tests.support.plugins import write_matrix, write_plugin
from tests.support.resources import CHECKOUT
from tests.support.stand_in import StandIn
from tests.support.transcripts import Transcript

# By how a line starts.
NOT_RUN = {
    "make ": "CI and `make test-packaging` run the targets",
    "ways route --row": "needs the real Claude Code to call the hook: see tests/claude",
    "uv tool ": "`make test-packaging` runs it",
    "claude ": "`make test-claude` runs it",
    "hookclient --install-completion": "needs a shell: see tests/packaging",
    "waysd --install-completion": "the same",
    "ways --install-completion": "the same",
    "systemctl ": "needs the user's service manager",
    "launchctl ": "needs macOS",
    "cp contrib/local.waysd.plist": "needs macOS",
    "ways tune weights": "takes minutes; it is `make refit`",
}
# These report a failed check, which is their job.
MAY_EXIT_1 = (
    "ways eval . --baseline",  # the scaffold's TODOs are not filled in
)
# What differs from run to run: times, dates, ids and absolute paths.
VARIES = re.compile(
    r"\d\d:\d\d(:\d\d)?|\d{4}-\d\d-\d\d|\b[0-9a-f]{8}[0-9a-f-]*\b|(?<!\S)~?/\S+|[\d.]+ m?s\b"
)


def steady_lines(text):
    return [" ".join(VARIES.sub("*", line).split()) for line in text.splitlines() if line.strip()]


def not_printed(shown, printed):
    """The first line that is shown and not printed in its turn. A page may leave lines out."""
    real = iter(steady_lines(printed))
    return next((line for line in steady_lines(shown) if line not in real), None)


def shown_output(page):
    """Each command of the `console` blocks, and the lines under it."""
    text = "".join(blocks(page, "console")).replace("\\\n", " ")
    return dict(re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE))


def for_readme(home, session):
    for name, text in zip(("tested", "billing"), blocks(PAGES[0], "markdown"), strict=True):
        write_file(session.ways / f"{name}/{name}.md", text)
    past = Transcript(session.project).prompt().edit("cart.py").bash("make test", "4 passed")
    past.bash("git commit -am 'Add a cart'").reply().prompt().edit("cart.py")
    past.bash("git commit -am 'Round the total'").reply()
    past.save(home.path / ".claude/projects" / re.sub(r"[\W_]", "-", str(session.project)))


def for_audit(home, session):
    for_readme(home, session)
    past = Transcript(session.project).prompt().edit("app/cart.py").reply()
    past.save(session.project / "old-sessions")
    draft = (CHECKOUT / "docs/recipes/no-print/no-print.md").read_text()
    write_file(session.project / "no-print.md", draft)


def for_claude_md(home, session):
    project = session.project
    write_file(project / "CLAUDE.md", blocks(page("claude-md"), "markdown")[0])
    write_file(project / "Makefile", "test:\n\tpytest\n")
    for name in ("db/migrations/001.sql", "scripts/deploy.sh"):
        write_file(project / name, "")
    subprocess.run(["git", "init", "-q", project], check=True)
    past = Transcript(project).prompt().reply().using(20_000).prompt().reply().using(120_000)
    past.edit("db/migrations/001.sql").reply().save(home.path / ".claude/projects/-shop")


def for_testing(home, session):
    project = session.project
    write_file(project / ".claude/tests/delivery.yaml", blocks(page("testing"), "yaml")[0])
    home.configure("bundled: false")
    write_way(session.ways, "release", pattern="release")
    write_way(project / "poor", "commits", pattern="gardening")
    words = {"description": "git commits", "vocabulary": "commit forgot file last"}
    write_file(project / "draft.md", write_way(session.ways, "commits", **words).read_text())
    write_way(project / "ways", "audits", pattern="audit")
    write_file(project / "ways/golden-none.jsonl", '{"prompt": "hello"}')
    return {
        "ways test --calibrate --apply": "echo 'semantic_fire_probability: 1' > .claude/ways.yaml",
        "ways test --compare": "rm -f .claude/ways.yaml; cp -r poor/commits .claude/ways",
    }


def for_replay(home, session):
    home.configure("bundled: false")  # or editing a bundled way would change what the page shows
    write_way(session.ways, "commits", pattern="commit", pattern_strict="true")
    write_way(session.ways, "exports", "Stream the rows.", pattern="csv", pattern_strict="true")
    session.prompt("the export times out on big accounts")
    session.prompt("commit this")
    past = write_file(home.path / ".claude/projects/-home-me-shop/7f3c9a12.jsonl", "")
    calls = [("Bash", {"command": "git commit"})]
    write_transcript(past, session.project, ["commit this"], calls, hours=1, turns=20)
    edit = "sed -i.old 's/csv/csv|export/' ../try/exports/exports.md; rm ../try/exports/*.old"
    return {"ways replay --against ../try": edit}


def for_learning(home, session):
    session.id = "3f2a" + session.id
    for number in range(11):
        session.bash(f"ls {number}")
    session.prompt("hello there")
    session.prompt("commit this")


def for_judge(home, session):
    home.judge.script = [
        {"answer": judgements('<guidance id="g1">\na\n<guidance id="g2">\nb', {"b": 0.1})}
    ]
    write_file(home.ways.parent / "keys/anthropic", "made-up").chmod(0o600)
    write_file(
        home.ways.parent / "agent.yaml",
        f"profiles:\n  anthropic:\n    base_url: {home.judge.url}\n",
    )


def for_routing(home, session):
    project = session.project
    write_plugin(project, "deploy", "rollback", "s3")
    for name in ("prompts.tsv", "my.tsv"):
        write_file(project / name, blocks(page("routing"), "")[0])
    write_way(session.ways, "billing", pattern="discount")
    write_matrix(session.ways / "prompts.tsv", ("N01", "NONE", "hello"))
    home.claude.script(
        {"when": "You compare two answers", "text": '{"A": [], "B": []}'},
        {"when": "push this build", "skills": ["kit:deploy"]},
        {"when": "staging broke", "skills": ["kit:rollback"]},
        {"when": "set up a bucket", "skills": ["kit:s3"]},
    )
    write_file(home.path / ".gitconfig", "[user]\nname = t\nemail = t@example.com\n")
    git = "git init -q; git add -A; git commit -qm x; git update-ref refs/remotes/origin/main HEAD"
    return {"ways route --plugin-dir . --record": git}


def for_evals(home, session):
    write_way(home.ways, "delivery/commits", pattern="commit")


def for_monitoring(home, session):
    (session.project / "contrib").symlink_to(CHECKOUT / "contrib")


def page(name):
    return CHECKOUT / f"docs/{name}.md"


@pytest.mark.parametrize("page", [p for p in PAGES if shell_lines(p)], ids=lambda page: page.stem)
def test_the_commands_work(page, tmp_path_factory):
    lines = [line for line in shell_lines(page) if not line.startswith(tuple(NOT_RUN))]
    with Home(tmp_path_factory.mktemp("h")) as home, MockJudge() as home.judge:
        home.claude = StandIn(home.path / "bin")
        session = Session(home, home.path / "shop")
        home.start()
        # A page's preparation may return commands to put before some of its lines.
        prepare = globals().get(f"for_{page.stem.lower().replace('-', '_')}")
        before = (prepare(home, session) if prepare else None) or {}
        script = ""
        for line in lines:
            script += "".join(
                f"{first}\n" for start, first in before.items() if line.startswith(start)
            )
            script += f"{line}\nprintf '\\nexit %s\\n' $?\n"
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=session.project,
            env=home.env
            | {"PATH": f"{home.path}/bin:{BIN}:{os.defpath}", "OUT_DIR": f"{home.path}/out"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    outputs = re.split(r"^exit (\d+)\n", done.stdout, flags=re.MULTILINE)
    shown, failures = shown_output(page), []
    for line, printed, code in zip(lines, outputs[:-1:2], outputs[1::2], strict=True):
        if int(code) > line.startswith(MAY_EXIT_1) or "Traceback" in printed:
            failures.append(f"$ {line}\n{printed[-600:]}exit {code}")
        elif absent := not_printed(shown.pop(line, ""), printed):
            failures.append(f"$ {line}\n{printed}but the page shows: {absent}")
    assert not failures, "\n".join(failures)
    assert not [line for line, text in shown.items() if text.strip()], "shown, but never run"


def test_the_readme_shows_what_the_demo_prints(tmp_path):
    with Home(tmp_path / "home") as home:
        home.start()
        demo.play(home.path, home.env)
        home.hookclient("stop")
        printed = home.hookclient("replay")
    assert not_printed(blocks(PAGES[0], "")[0], printed) is None, printed


def test_only_times_ids_and_paths_may_differ():
    printed = "1 09:00:00 7f3c9a12 /tmp/a fired 0.71\n2 held\n"
    assert not_printed("1  18:10:35  00ab34cd  ~/shop  fired 0.71", printed) is None
    assert not_printed("1 09:00:00 7f3c9a12 /tmp/a fired 0.72", printed)
    assert not_printed("2 held\n1 09:00:00 7f3c9a12 /tmp/a fired 0.71", printed)
