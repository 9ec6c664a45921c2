"""What a Bash call runs and writes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.home import write_file
from waysd.engine.patterns import Pattern
from waysd.matching.shell.changed_files import changed_files
from waysd.matching.shell.folders import located
from waysd.matching.shell.powershell import as_posix
from waysd.matching.shell.programs import commands_in
from waysd.matching.shell.views import Views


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
        "bash <<'EOF'\ngit commit -m x\nEOF",
        "sh -s -- a <<EOF\ngit commit -m x\nEOF",
        "bash -euo pipefail <<-EOF 2>&1 | tail\n\tgit commit\n\tEOF",
        "cd x && cat <<'EOF' | sudo bash\ngit commit -m x\nEOF",
        "docker exec -i web sh <<EOF\ngit commit\nEOF",
        'bash <<< "git commit -m x"',
        'cd x && bash 2>&1 <<< "git commit -m x"',
        "echo 'git commit -m x' | sh",
        "echo git commit | tee log | bash -",
        r"printf '%s\n' 'cd x' 'git commit' | bash",
        r"printf 'cd x\ngit commit\n' | zsh",
        'c="git commit"; eval "$c"',
        'G="git -C x"; $G commit',
        r"find . -name .git -execdir git commit \;",
        "bash <(echo 'git commit')",
        "sh < <(echo cd x; echo git commit)",
        ". <(printf 'git commit')",
        "echo git commit | source /dev/stdin",
        "echo git commit | sudo -u me -i",
        "c=git; c+=' commit'; $c",
        "rtk git commit -m x",
        "rtk proxy git commit",
        "sudo --user me timeout --signal KILL 5 git commit",
        "env --unset X uv run --package web xargs -a list git commit",
        "mise exec -- git commit",
        "mise -C x x node@22 -- git commit",
        "direnv exec . git commit",
        "direnv exec web git commit",
        "flock -w 5 x.lock git commit",
        "flock x.lock -c 'git commit'",
        "stdbuf -oL git commit",
        "aws-vault exec prod -- git commit",
        "nix develop .#ci -c git commit",
        "su me -c 'git commit'",
        "uv --directory x run git commit",
        "sudo env A=1 nice nohup time rtk git commit",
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
        "echo 'git commit' | grep bash",
        "echo 'git commit' | bash other.sh",
        "bash -n <<EOF\ngit commit\nEOF",
        "which sh; cat <<EOF\ngit commit\nEOF",
        "cat <<< 'git commit'",
        "echo 'git commit' | sudo -v",
        "echo 'git commit' | bash --version",
        "echo 'git commit' | source other.sh",
        "bash other.sh <(echo 'git commit')",
        "rtk grep git commit",
        "grep bash -c 'git commit'",
        "c='git commit'",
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
        ("cp a.py lib/ && git mv b.py c.py", ["lib/a.py", "c.py", "b.py"]),
        ("{ a; b; } &> out.log; curl -so got.json x", ["out.log", "got.json"]),
        ("sed s/a/b/ a.py; cat < b.py 2>&1 >/dev/null; ls > /tmp/x; echo 'a > b'", []),
    ],
)
def test_changed_files(line, paths):
    assert changed_files(commands_in(line), "/p") == [f"/p/{path}" for path in paths]


PATCH = "--- a/src/api/a.ts\n+++ b/src/api/a.ts\n@@ -1 +1 @@\n-a\n+b\n"


@pytest.fixture
def tree(tmp_path):
    for name in ("src/api/a.ts", "src/api/notes.md", "lib/b.ts", "node_modules/x/c.ts"):
        write_file(tmp_path / name, "a\n")
    write_file(tmp_path / "p.diff", PATCH)
    return tmp_path


def changed_in(tree, line):
    found = changed_files(commands_in(line), str(tree))
    return {path.removeprefix(f"{tree}/") for path in found}


@pytest.mark.parametrize(
    "line",
    [
        "f=src/api/a.ts; echo x > $f",
        'export d=src; f="${d}/api/a.js"; (f=other); touch "${f%.js}.ts"',
        'for f in src/api/*.ts; do sed -i s/a/b/ "$f"; done',
        "touch src/*/a.{ts,ts}",
        "find src/api -name '*.ts' -exec sed -i s/a/b/ {} +",
        "find . -name '*.ts' -not -path './lib/*' -delete",
        r"""find src -name '*.ts' -exec sh -c 'echo x > "$1"' _ {} \;""",
        "find src -name '*.ts' -print0 | sort -z | xargs -0 sed -i s/a/b/",
        "ls src/api/*.ts | xargs -I % rm %",
        """find src -name '*.ts' | while read -r f; do echo "$f"; rm "$f"; done""",
        "rm $(find src -name '*.ts')",
        "git apply p.diff",
        "patch -p1 < p.diff",
        "cat p.diff | git apply",
        f"git apply <<'EOF'\n{PATCH}EOF",
        f"cat > /dev/shm/new.diff <<'EOF'\n{PATCH}EOF\ngit apply /dev/shm/new.diff",
        """python -c "open('src/api/a.ts','w').write(open('lib/b.ts').read())" """,
        "python3 - <<'EOF'\np = Path('src/api/a.ts')\np.write_text(p.read_text())\nEOF",
        """node -e "require('fs').writeFileSync('src/api/a.ts', 'x')" """,
        "bash <<'EOF'\ncd src\necho x > api/a.ts\nEOF",
        "(cd src; sh <<EOF ) && cd lib\nrm api/a.ts\nEOF",
        "f=src/api; f+=/a.ts; rm $f",
        'all=(src/api/a.ts); all+=(src/api/a.ts); rm "${all[@]}"',
        """d=src; rm "$d"'/api/a.ts'""",
        """python -c "open(os.path.join('src', 'api', 'a.ts'), 'w')" """,
        "python3 - <<E\nd = Path('src') / 'api'  # it's here\n(d / 'a.ts').write_text('')\nE",
        "rm -f src/api/a.ts",
        r"find . -type f | grep '\.ts$' | grep -v -e lib/ | xargs rm",
        "find src -type f -not -name '*.md' -name '*.*' -delete",
        'all="src/api/a.ts src/api/a.ts"; rm $all; for f in $all; do rm "$f"; done',
        "git checkout main src/api/a.ts",
        "black -l 100 src/api/a.ts",
        "ssh host sh -c 'rm lib/b.ts'; sh -c 'rm src/api/a.ts'",
        "git -C src rm api/a.ts",
        "git restore --source HEAD src/api/a.ts",
        "cp -t src/api other/a.ts",
        "truncate -s 0 src/api/a.ts",
        "npx prettier --write src/api/a.ts",
    ],
)
def test_a_file_is_changed_however_it_is_reached(tree, line):
    assert changed_in(tree, line) == {"src/api/a.ts"}


@pytest.mark.parametrize(
    "line",
    [
        "f=src/api/a.ts; cat $f; sed s/a/b/ $f",
        "find src -name '*.ts' -exec grep a {} +",
        "find src | xargs wc -l",
        "isort --check-only src; isort -c src; git restore -S lib/b.ts; rsync -avn lib/ src/",
        "ssh host bash <<EOF\nrm src/api/a.ts\nEOF",
        "python3 - <<EOF\n# open('src/api/a.ts', 'w')\nEOF",
        "git apply --check p.diff; git rm --cached src/api/a.ts; git mv -n lib/b.ts src",
        "git restore --staged src/api/a.ts; git checkout main; ruff format --check src",
        """python -c "print(open('src/api/a.ts').read(), open('lib/b.ts', 'rb'))" """,
        """python3 - <<E\nprint("open('src/api/a.ts', 'w')")\nE""",
        "python3 - <<E\ns = '''\nopen('src/api/a.ts', 'w')\n'''\nE",
        """python -c "open(os.path.join(unknown, 'a.ts'), 'w')" """,
        "python3 tool.py <<EOF\nopen('src/api/a.ts', 'w')\nEOF",
        "cat <<EOF\nrm src/api/a.ts\nEOF",
    ],
)
def test_a_file_that_is_only_read_is_not_changed(tree, line):
    assert changed_in(tree, line) == set()


@pytest.mark.parametrize("tests", ["-type d -empty", "-regex '.*orig'", "-mtime +30", "-type l"])
def test_a_find_that_may_spare_any_file_names_none(tree, tests):
    assert changed_in(tree, f"find . {tests} -delete") == {"..."}


@pytest.mark.parametrize("setting", ["f=lib/b.ts;", "ls lib/* | while read f; do"])
@pytest.mark.parametrize("use", ["rm '$f'", "echo > '$f'", r"rm \$f", r'rm "\$f"'])
def test_a_quoted_variable_is_only_text(tree, setting, use):
    assert changed_in(tree, f"{setting} {use}" + "; done" * setting.endswith("do")) == {"$f"}


def test_a_find_for_folders_names_no_files(tree):
    assert changed_in(tree, "find src -type d -exec rmdir {} +") == {"src/api"}


def test_quoted_text_keeps_its_angle_brackets():
    assert commands_in("grep '<<< a'")[0].words[1].text == "<<< a"


def test_a_move_changes_both_ends_and_a_folder_stands_for_its_files(tree):
    assert changed_in(tree, "mv src/api/a.ts lib/") == {"src/api/a.ts", "lib/a.ts"}
    assert changed_in(tree, "git mv lib new") == {"lib", "lib/b.ts", "new", "new/b.ts"}
    assert changed_in(tree, "cp -r lib src") == {"src/lib", "src/lib/b.ts"}
    assert changed_in(tree, "rm -rf lib node_modules") == {"lib", "lib/b.ts", "node_modules"}


def test_what_a_call_stands_for_is_bounded(tree):
    doubling = "a={a,b}{a,b}{a,b}{a,b}{a,b}{a,b};" + ("rm " + "$a$a " * 40 + ";") * 199
    assert sum(len(step.arguments) for step in located(commands_in(doubling), "/p")) < 12_000
    assert changed_in(tree, "git apply <<E\n" + "--- a" * 50_000 + "\nE") == set()


def test_commands_come_in_order_with_their_operators_and_folders():
    line = "cd a && bash <<EOF || git -C c push\ncd b; make | tee log\nEOF\nls"
    steps = located(commands_in(line), "/p")
    assert [(step.command.joiner, step.name, step.folder.path) for step in steps] == [
        (";", "cd", "/p"),
        ("&&", "bash", "/p/a"),
        (";", "cd", "/p/a"),
        (";", "make", "/p/a/b"),
        ("|", "tee", "/p/a/b"),
        ("||", "git", "/p/a/c"),
        (";", "ls", "/p/a"),
    ]


@pytest.mark.parametrize(
    ("line", "commits", "paths"),
    [
        ("git add .; if ($?) { & git.exe `\n commit -m 'it''s' }", True, set()),
        ("$out = git commit -m @'\nrm a\n'@ 2>$null", True, set()),
        ('Write-Host "say `"git commit`"" # git commit', False, set()),
        (r"Set-Location src; 'x' | Out-File -Encoding utf8 api\a.ts", False, {"src/api/a.ts"}),
        (r"Set-Content -Value x -Path .\lib\b.ts; Get-Content p.diff", False, {"lib/b.ts"}),
        (r"Move-Item -Destination b.ts -Path lib\b.ts", False, {"b.ts", "lib/b.ts"}),
        (r"Remove-Item -Recurse lib; Remove-Item src -WhatIf", False, {"lib", "lib/b.ts"}),
    ],
)
def test_powershell(tree, line, commits, paths):
    assert matches("^git commit", as_posix(line)) is commits
    assert changed_in(tree, as_posix(line)) == paths


def test_a_written_file_fires_a_file_way(session):
    assert session.bash("cat src/a.py") == ""
    assert "PYTHON-GUIDANCE" in session.bash("sed -i s/a/b/ src/a.py")
    assert session.events()[0]["trigger"] == "file"


def test_a_command_after_heredocs_that_are_too_long_to_keep(session):
    heredoc = "cat > a.txt <<'EOF'\n" + "it's a line\n" * 900 + "EOF\n"
    assert "COMMIT-GUIDANCE" in session.bash(heredoc * 2 + "git commit")


FRAGMENTS = [
    "<<EOF\n",
    "EOF\n",
    "$(",
    "&&",
    "sudo ",
    "cd ",
    "bash -c ",
    "find ",
    "-exec ",
    "xargs ",
    "mv ",
    "patch ",
    "printf ",
    "f=",
    "$f",
    "<<<",
    "sh ",
    *"()\"'`\n a|{}>\\é#;=",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join))
def test_junk_after_a_command_never_raises(junk):
    commands = list(commands_in(f"ls\n{junk}"))
    assert Views(commands).search(Pattern("pytest")) is None
    assert all(path.startswith("/") for path in changed_files(commands, "/p"))
