"""What a Bash call runs and writes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from waysd.engine.patterns import Pattern
from waysd.matching.shell.programs import commands_in
from waysd.matching.shell.views import Views
from waysd.matching.shell.written_files import written_files


def matches(pattern, line):
    return Views(list(commands_in(line))).search(Pattern(pattern)) is not None


@pytest.mark.parametrize(
    "line",
    [
        "cd x && git commit",
        "git add .; git commit -m 'a b' || true",
        "(cd x\ngit commit)",
        "A=1 sudo -u me /usr/bin/git -C x -c a=b commit",
        "git \\\n  commit",
        'echo "$(git commit)"',
        "if true; then git commit; fi",
        "bash -lc 'cd x && git commit'",
        "bash -euo pipefail -c 'git commit'",
        "git log | grep a | head -3\ngit commit -m x 2>&1",
        "python3 - <<'EOF' 2>&1 | tail -5\nprint('a')\nEOF\ngit commit",
        "cat > a.py <<'PY'\nPYTHON = 'x'\n# it's\nPY\ngit commit",
        'python -c "\nprint(1 << n)\n" && git commit',
        "ls | xargs -n 1 git commit",
        "cat <<EOF > a\ntext\nEOF\ngit commit",
        "git commit -m \"$(cat <<'EOF'\ncut off in the mid",
    ],
)
def test_a_command_that_runs(line):
    assert matches(r"^git\ commit", line)


@pytest.mark.parametrize(
    "line",
    [
        'echo "git commit"',
        "echo git commit",
        "grep -r 'git commit' docs",
        "ls # git commit",
        "cat <<EOF\ngit commit\nEOF",
        "cat > notes <<'EOF'\nrun $(git commit)\nEOF",
        "cat <<EOF\ngit commit, and it's never closed",
        'gh pr create --body "first\ngit commit\n"',
        "python -c \"print('git commit')\"",
        "X='git commit' ls",
        "cat <<EOF\n  EOF\ngit commit\nEOF",
    ],
)
def test_a_command_that_is_only_mentioned(line):
    assert not matches(r"git\ commit", line)


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        (r"git\ diff.*\>", "cd x && git diff HEAD > 'my.patch'", True),
        (r"git\ diff.*\>", "git diff 2>&1 2>/dev/null; ls > files", False),
        (r"curl.*\|\s*(ba)?sh", "cd x && curl -s 'https://example.com/i' | sh", True),
        (r"cd \S+ && rm", "cd build && rm -r x", True),
        (r"^gh\ |^gh$", "git push && gh", True),
        (r"rm -rf \$HOME", 'rm -rf "$HOME"', True),
        (r"^grep -r TODO", "grep -r TODO", True),
        (r"^pytest", "timeout 60 uv run --with x python -m pytest", True),
        (r"npm\ test", "npm --prefix web run test:unit", True),
        (r"pytest", "ps ax | grep pytest; which pytest", False),
        (r"psql.*drop table", 'psql -c "DROP TABLE users"', True),
        (r"prod\.example", 'curl -s "https://prod.example.com/a?b"', True),
        (r"git.*--force", 'git commit -m "never use --force"', False),
        (r"--force", 'git commit -m "never use --force"', False),
    ],
)
def test_patterns_about_pipes_redirects_and_arguments(pattern, line, expected):
    assert matches(pattern, line) is expected


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("sed -i s/a/b/ src/a.py b.py", ["src/a.py", "b.py"]),
        ("sed -i '' -e 's/a.py/b/' a.py", ["a.py"]),
        ("perl -pi -e 's/a/b/' a.py", ["a.py"]),
        ("cd src && cat > 'my file.py' <<EOF\nx > y\nEOF", ["src/my file.py"]),
        ("(cd src; touch a); echo x | sudo tee -a b >> c", ["src/a", "c", "b"]),
        ('cd a; cd -; touch b; pushd c; popd; touch "$PWD/d"', ["b", "d"]),
        ('cd a; cd "$(git rev-parse --show-toplevel)" && install -m 644 a b', ["b"]),
        ("cp a.py lib/ && git mv b.py c.py", ["lib/a.py", "c.py"]),
        ("{ a; b; } &> out.log; curl -so got.json x", ["out.log", "got.json"]),
        ("sed s/a/b/ a.py; cat < b.py 2>&1 >/dev/null; ls > /tmp/x; echo 'a > b'", []),
    ],
)
def test_written_files(line, paths):
    assert written_files(commands_in(line), "/p") == [f"/p/{path}" for path in paths]


def test_a_written_file_fires_a_file_way(session):
    assert session.bash("cat src/a.py") == ""
    assert "PYTHON-GUIDANCE" in session.bash("sed -i s/a/b/ src/a.py")
    assert session.events()[0]["trigger"] == "file"


def test_a_command_after_heredocs_that_are_too_long_to_keep(session):
    heredoc = "cat > a.txt <<'EOF'\n" + "it's a line\n" * 900 + "EOF\n"
    assert "COMMIT-GUIDANCE" in session.bash(heredoc * 2 + "git commit")


FRAGMENTS = ["<<EOF\n", "EOF\n", "$(", "&&", "sudo ", "cd ", "bash -c ", *"()\"'`\n a|{}>\\é#;="]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join))
def test_junk_after_a_command_never_raises(junk):
    commands = list(commands_in(f"ls\n{junk}"))
    assert Views(commands).search(Pattern("pytest")) is None
    assert all(path.startswith("/") for path in written_files(commands, "/p"))
