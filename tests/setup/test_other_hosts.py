"""`install`, `uninstall` and `doctor` for Codex, Gemini CLI and Copilot CLI."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from tests.support.home import write_file
from waysd.base import json_edit
from waysd.base.errors import UserError
from waysd.cli import install as cli
from waysd.cli.host_option import HostChoice
from waysd.hosts.claude import entries
from waysd.setup import consent, handlers
from waysd.setup.doctor import other_hosts, probe
from waysd.setup.hook_files import CLAUDE, CODEX, COPILOT, GEMINI, HOOK_FILES
from waysd.setup.installer import changes

each_host = pytest.mark.parametrize("host", [CODEX, GEMINI, COPILOT], ids=lambda host: host.name)


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A scratch home for commands that run in this process, with no agent on the PATH."""
    for name in (
        *(host.variable for host in HOOK_FILES.values()),
        "XDG_STATE_HOME",
        "XDG_CONFIG_HOME",
    ):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(user, capsys):
    def command(verb, host=None, **options):
        getattr(cli, verb)(HostChoice(getattr(host, "name", host)) if host else None, **options)
        return " ".join(capsys.readouterr().out.split())

    return command


@pytest.fixture
def project(user):
    (user / "project").mkdir()
    git(user / "project", "init", "-q")
    return user / "project"


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True)


def hooked(folder):
    files = (path for path in folder.rglob("*.json") if ".local" not in path.parts)
    return {str(it.relative_to(folder)) for it in files if b"run_hook.py" in it.read_bytes()}


def theirs(host):
    return {**host.preamble, "hooks": {host.prompt_event: [host.entry("their-logger", 5)]}}


def faults(host, folder):
    findings, _ = other_hosts.examine(host, str(folder), None, is_required=True)
    assert all(found.remedy for found in findings if found.level != "ok")
    return [f"{found.level} {found.message}" for found in findings if found.level != "ok"]


def test_each_host_gets_its_own_form():
    """Any change here makes every user of Codex approve the hooks again."""
    python, folder = f"{sys.prefix}/bin/python", entries.SCRIPT.parent

    def command(rest):
        return (
            f"/bin/sh -c '/usr/bin/perl -ft {folder}/front.pl --python {python} --deadline {rest}"
            f" 2>/dev/null || {python} -I -S {folder}/run_hook.py --deadline {rest}'"
            " 2>/dev/null || true"
        )

    def group(deadline, timeout):
        handler = {"type": "command", "command": command(f"{deadline} --host codex")}
        return [{"hooks": [handler | {"timeout": timeout}]}]

    assert CODEX.our_hooks() == {
        **dict.fromkeys(("SessionStart", "UserPromptSubmit"), group(3, 12)),
        **dict.fromkeys(("PreToolUse", "PostToolUse", "Stop"), group(1, 10)),
    }
    assert GEMINI.our_hooks()["AfterTool"][0]["hooks"] == [
        {
            "name": "ways",
            "type": "command",
            "command": command("1 --host gemini"),
            "timeout": 10_000,
        }
    ]
    bash = command("1 --host copilot --event agentStop")
    assert COPILOT.our_hooks()["agentStop"] == [{"type": "command", "bash": bash, "timeoutSec": 10}]


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish"])
@pytest.mark.parametrize("gone", [None, "bin/python", "lib/python3.12/site-packages/hookclient"])
def test_the_command_outlives_an_upgrade_and_is_silent_once_removed(
    tmp_path, monkeypatch, shell, gone
):
    if not shutil.which(shell):
        pytest.skip(f"there is no {shell}")
    environment, real = tmp_path / "it's a venv", os.path.realpath(sys.executable)
    script = environment / "lib/python3.11/site-packages/hookclient/run_hook.py"
    write_file(script, "import sys; print(*sys.argv[1:])")
    (environment / "bin").mkdir()
    (environment / "bin/python").symlink_to(real)

    def command(version):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "prefix", str(environment))
            patch.setattr(sys, "executable", str(environment / f"bin/python{version}"))
            patch.setattr(entries, "SCRIPT", next(environment.rglob("run_hook.py")))
            return CODEX.command("Stop", 1)

    before = command("3.11")
    (environment / "lib/python3.11").rename(environment / "lib/python3.12")
    assert command("3.12") == before
    assert entries.is_ours(before)
    handler = other_hosts.Handler(None, "Stop", before)
    assert [*map(os.path.isfile, handler.program)] == [True, True]
    if gone:
        (environment / gone).rename(tmp_path / "gone")
    done = subprocess.run(
        [shell, "-c", before],
        capture_output=True,
        text=True,
        env={"HOME": tmp_path, "PATH": os.environ["PATH"]},
    )
    printed = "" if gone else "--deadline 1 --host codex\n"
    assert (done.returncode, done.stdout, done.stderr) == (0, printed, "")


@each_host
@pytest.mark.parametrize("is_edited", [False, True])
def test_only_our_entries_come_and_go(run, user, host, is_edited):
    original = json.dumps(theirs(host), indent="\t").replace("\n", "\r\n").encode()
    write_file(host.user_path, "").write_bytes(original)
    assert "run_hook.py" in run("install", host, dry_run=True)
    assert host.user_path.read_bytes() == original

    assert host.user_trust in run("install", host)
    once = host.user_path.read_bytes()
    assert handlers.take_out(json.loads(once), entries.is_ours) == (theirs(host), host.our_hooks())
    assert "already" in run("install", host)
    assert host.user_path.read_bytes() == once
    assert [path.read_bytes() for path in user.rglob("*.backup.json")] == [original]
    assert not [*user.rglob("SKILL.md")]

    edit = (b"their-logger", b"renamed" if is_edited else b"their-logger")
    host.user_path.write_bytes(once.replace(*edit))
    run("uninstall", host)
    assert host.user_path.read_bytes() == original.replace(*edit)


COMMENTED = """// mine
{
  /* "hooks": {}, */
  "url": "http://example.com/*", // not a comment
  "hooks": {
    "enabled": true,
    "AfterAgent": [ // none yet
    ] // it's "empty"
  } // the last
} /* end */
"""


def test_geminis_comments_stay_where_they_are(run):
    write_file(GEMINI.user_path, COMMENTED)
    run("install", GEMINI)
    installed = GEMINI.user_path.read_text()
    rest = iter(installed)
    assert all(character in rest for character in COMMENTED), "more than insertions"
    hooks = json.loads(json_edit.uncommented(installed))["hooks"]
    assert hooks == {"enabled": True} | GEMINI.our_hooks()

    GEMINI.user_path.write_text(installed.replace('"name"', '// why\n"name"', 1))
    run("uninstall", GEMINI)
    left = GEMINI.user_path.read_text()
    assert json.loads(json_edit.uncommented(left))["hooks"] == {"enabled": True}
    for comment in (
        "// mine",
        '/* "hooks"',
        "// not a",
        "// none yet",
        "// why",
        "// it's",
        "/* end",
    ):
        assert left.count(comment) == 1


def test_a_renewal_moves_none_of_the_users_hooks(run):
    run("install", CODEX)
    older = json.loads(CODEX.user_path.read_text().replace("--deadline 3", "--deadline 2"))
    write_file(CODEX.user_path, json.dumps(handlers.put_in(older, theirs(CODEX)["hooks"])))
    assert "/hooks" in run("install", CODEX)
    event = CODEX.prompt_event
    expected = CODEX.our_hooks()[event] + theirs(CODEX)["hooks"][event]
    assert json.loads(CODEX.user_path.read_text())["hooks"][event] == expected


def test_the_hosts_variables_are_followed_and_remembered(run, user, monkeypatch):
    with monkeypatch.context() as patch:
        for host in HOOK_FILES.values():
            patch.setenv(host.variable, str(user / host.name))
        run("install", "all")
    assert hooked(user) == {
        "claude/settings.json",
        "codex/hooks.json",
        "gemini/.gemini/settings.json",
        "copilot/hooks/ways.json",
    }
    follow(run("uninstall"), run)
    assert hooked(user) == set()


def follow(printed, run):
    """Run each command that `uninstall` printed."""
    for command in re.findall(r"`hookclient uninstall(.*?)`", printed):
        words = shlex.split(command)
        options = dict(zip(words[::2], words[1::2], strict=True))
        host = options.pop("--host", None)
        run("uninstall", host, **{key[2:]: Path(value) for key, value in options.items()})


@pytest.mark.parametrize("host", [None, "all"])
def test_uninstall_leaves_a_projects_files_unless_they_are_named(run, user, project, host):
    run("install")
    run("install", settings=project / ".claude/settings.json")
    git(project, "add", ".")
    run("install", project=project)
    run("uninstall", host)
    assert hooked(user) == {"project/.claude/settings.json", "project/.claude/settings.local.json"}
    assert not git(project, "diff")


def test_uninstall_undoes_the_same_install_and_points_to_the_rest(run, user, project):
    run("install", "all")
    run("install", "all", project=project)
    assert len(hooked(user)) == 8
    assert "-" in run("uninstall", dry_run=True)
    assert f"uninstall --host codex --project {project}`" in run("uninstall", CODEX)
    assert len(hooked(user)) == 7
    write_file(COPILOT.user_path, COPILOT.user_path.read_text() + "\n")
    printed = run("uninstall")
    assert len(hooked(user)) == 6
    follow(printed, run)
    assert hooked(user) == set()
    assert not [*user.rglob("ways.json"), *user.rglob("SKILL.md")]


def test_a_receipt_from_before_hosts_is_claude_codes(run, user):
    file = write_file(user / "own.json", json.dumps({"hooks": CLAUDE.our_hooks()}))
    receipt = {"settings": str(file), "installed": file.read_text(), "original": "{ }"}
    write_file(changes.receipt_path(file), json.dumps({"version": 1, "taken_over": {}} | receipt))
    follow(run("uninstall"), run)
    assert file.read_text() == "{ }"


def test_one_bad_file_stops_an_install_whole_and_no_other_uninstall(run, user):
    write_file(GEMINI.user_path, '{"a": 1,}')
    with pytest.raises(UserError, match=r"\.gemini/settings.json was left as it is.*comma"):
        run("install", "all")
    assert hooked(user) == set()
    run("uninstall", "all")  # it holds none of ours, so it is no concern of ours

    GEMINI.user_path.unlink()
    run("install", "all")
    write_file(GEMINI.user_path, GEMINI.user_path.read_text() + "}")
    with pytest.raises(UserError, match=r"\.gemini/settings.json"):
        run("uninstall", "all")
    assert hooked(user) == {".gemini/settings.json"}


def test_a_projects_hooks_stay_out_of_git_until_they_are_removed(run, user, project):
    (folder := project / "app [new]").mkdir()
    run("install", COPILOT)
    printed = run("install", "all", project=folder)
    assert all(host.project_trust in printed for host in HOOK_FILES.values())
    assert printed.count("starts two") == 1
    assert (len(hooked(folder)), git(project, "status", "--porcelain")) == (4, "")
    run("uninstall", "all", project=folder)
    assert hooked(user) == {".copilot/hooks/ways.json"}
    write_file(folder / GEMINI.project_file, "{}")
    assert ".gemini/settings.json" in git(project, "status", "--porcelain", "-uall")


def test_a_committed_file_gets_no_path_of_this_machine(run, user, project):
    file = write_file(project / GEMINI.project_file, "{}")
    git(project, "add", ".")
    with pytest.raises(UserError, match="git tracks"):
        run("install", "all", project=project)
    assert hooked(user) == set()
    assert "do not commit" in run("install", GEMINI, settings=file)


def test_a_plain_install_mentions_the_agents_that_it_finds(run, user):
    assert "here too" not in run("install")
    write_file(user / "bin/codex", "", executable=True)
    write_file(user / ".gemini/oauth.txt", "")
    printed = run("install")
    assert [host.name for host in HOOK_FILES.values() if f"--host {host.name}`" in printed] == [
        "codex",
        "gemini",
    ]
    assert hooked(user) == {".claude/settings.json"}
    run("install", CODEX)
    assert "--host codex" not in run("install")


def test_options_that_do_not_go_together(run, user, project):
    for verb in ("install", "uninstall"):
        with pytest.raises(typer.BadParameter, match="Each teammate"):
            run(verb, CODEX, for_team=True, project=project)
        with pytest.raises(typer.BadParameter, match="one host"):
            run(verb, "all", settings=user / "a.json")
    assert os.listdir(project) == [".git"]


@pytest.mark.parametrize(
    ("host", "old", "new", "level", "words"),
    [
        (CODEX, '"Stop"', '"Other"', "error", "lacks Stop"),
        (CODEX, '{\n  "hooks"', '\ufeff{"hooks"', "error", "byte-order mark"),
        (CODEX, '{\n  "hooks"', '// mine\n{"hooks"', "error", "line 1 has a comment"),
        (GEMINI, '"timeout": 10000', '"timeout": 10', "warning", "not as this installation"),
        (GEMINI, '{\n  "hooks"', '{"hooksConfig": {"enabled": false}, "hooks"', "error", "enabled"),
        (
            GEMINI,
            '{\n  "hooks"',
            '{"hooksConfig": {"disabled": ["ways"]}, "hooks"',
            "error",
            "`ways`",
        ),
        (COPILOT, '"version": 1,', '"version": 1, "disableAllHooks": true,', "error", "disableAll"),
        (COPILOT, '"version": 1,', "", "error", "lacks version"),
        (COPILOT, sys.prefix, "/moved", "error", "has gone"),
    ],
)
def test_doctor_names_each_fault(run, user, host, old, new, level, words):
    run("install", host)
    assert faults(host, user) == []
    write_file(host.user_path, host.user_path.read_text().replace(old, new))
    assert any(fault.startswith(level) and words in fault for fault in faults(host, user))


def test_the_hash_is_the_one_that_codex_records():
    handler = {"type": "command", "command": 'echo café "a/b"', "timeout": 5}
    assert (
        consent.codex_hash("UserPromptSubmit", handler)
        == "sha256:ed2e808aab5b27f49ff7238e73a39ffdaeffc2e43e960a2c5788d01bf0465c7d"
    )


def test_doctor_reads_codexs_approvals_and_install_writes_none(run, user):
    config = write_file(CODEX.folder / "config.toml", "")
    run("install", CODEX)
    assert config.read_text() == ""
    (fault,) = faults(CODEX, user)
    assert "no record that you trust" in fault
    approvals = "".join(
        f'[hooks.state."{CODEX.user_path}:{event}:0:0"]\n'
        f'trusted_hash = "{consent.codex_hash(event, handler)}"\n'
        for event, _, handler in handlers.each(CODEX.our_hooks())
    )
    config.write_text(approvals)
    assert faults(CODEX, user) == []
    assert "type /hooks" not in run("install", CODEX)
    for more, words in (
        ("enabled = false", "no record"),
        ("[features]\nhooks = false", "features"),
    ):
        config.write_text(approvals + more)
        (fault,) = faults(CODEX, user)
        assert words in fault


def test_doctor_looks_at_a_project_as_each_host_does(run, user, project):
    (project / "src").mkdir()
    config = write_file(COPILOT.folder / "config.json", "{}")
    run("install", "all", project=project)
    assert faults(GEMINI, project) == []
    assert "ours are not in" in faults(GEMINI, project / "src")[0]
    assert "no record that you trust" in faults(COPILOT, project / "src")[0]
    config.write_text(f'// managed\n{{"trustedFolders": ["{project}"]}}')
    assert faults(COPILOT, project / "src") == []

    file = project / COPILOT.project_file
    write_file(file, file.read_text().replace(sys.prefix, "./theirs"))
    found = other_hosts.examine(COPILOT, str(project), None, is_required=True)[1]
    assert probe.command_to_try(found) is None

    run("install", "all")
    assert faults(GEMINI, project) == []
    assert any("starts two hooks" in fault for fault in faults(COPILOT, project))


def test_doctor_sends_each_hosts_prompt_and_needs_no_claude_code(home):
    home.hookclient("install", "--host", "all")
    home.hookclient("uninstall", "--host", "claude")
    findings = json.loads(home.hookclient("doctor", "--json"))["findings"]
    frames = [found for found in findings if found["check"] == "frame"]
    assert [found["level"] for found in frames] == ["ok"] * 3
    assert home.events() == []

    payload = GEMINI.prompt_payload("real") | {"cwd": str(home.path), "prompt": "hello"}
    home.hook(payload, GEMINI.command("BeforeAgent", 20))
    printed = home.hookclient("doctor", "--host", "claude", expect=1)
    assert "ours are not in" in printed
    assert printed.count("last called") == printed.count("Gemini CLI last called") == 1
