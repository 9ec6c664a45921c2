"""Between the user, the project and the folders above it, whose settings hold."""

import contextlib
import json
import subprocess

import pytest

from tests.support.direct import DirectSession
from tests.support.home import hook_output, write_file, write_way
from tests.support.sample_ways import sample_home
from waysd.base import project as projects
from waysd.workspace import switches

USERS = "disabled_domains: [itops]\nways: {quiet: false}\ninterrupt: [push, commits]\n"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with sample_home(tmp_path_factory.mktemp("whose")) as home:
        write_way(home.ways, "safety/push", commands="git push")
        write_way(home.ways, "zebra", pattern="zebra", pattern_strict="true", refire="frequent")
        for way in ("itops/pager", "zoo/quiet"):
            write_way(home.ways, way, files="txt")
        home.start()
        with home.client() as api:
            yield home, api


@pytest.fixture
def new(running, monkeypatch):
    """Makes a session, in a new project or in the given folder."""
    home, api = running
    home.configure("bundled: false\n" + USERS)
    monkeypatch.setenv("HOME", str(home.path))

    def session(folder=None):
        made = DirectSession(home, api)
        made.project = folder or made.project
        made.project.mkdir(parents=True, exist_ok=True)
        return made

    yield session
    switches.location().unlink(missing_ok=True)


def told(session, prompt="hello"):
    reply = session.post(session.payload("UserPromptSubmit", prompt=prompt))
    return json.loads(reply or "{}").get("systemMessage", "")


def is_stored(session, **fields):
    word = f"okapi{session.id[:8]}"
    session.prompt(f"zebra {word}", **fields)
    session.call("Bash", {"command": f"git push {word}"}, **fields)
    session.stored()
    files = (path for path in session.home.state.iterdir() if path.is_file())
    return any(word.encode() in path.read_bytes() for path in files)


def is_stopped(session, command="git push --force", **fields):
    return "BODY OF safety/push" in reason(session, command, **fields)


def reason(session, command, **fields):
    return session.call("Bash", {"command": command}, **fields).get("permissionDecisionReason", "")


@contextlib.contextmanager
def trusting(session):
    listed = write_file(session.home.path / ".claude/trusted-project-macros", f"{session.project}")
    yield
    listed.unlink()


@pytest.fixture
def checkouts(tmp_path):
    """A repository, and a worktree of it outside its folder."""
    main, linked = tmp_path / "main", tmp_path / "linked"
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "-C", main]
    main.mkdir()
    for arguments in (
        ["init"],
        ["commit", "--allow-empty", "-m", "a"],
        ["worktree", "add", linked],
    ):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return main, linked


def test_a_worktree_knows_its_top_and_its_main_checkout(checkouts, tmp_path):
    main, linked = map(str, checkouts)
    (tmp_path / "alias").symlink_to(linked)
    found = projects.resolve(f"{tmp_path}/alias/", f"{linked}/a/b")
    assert (found.top, found.main) == (linked, main)
    assert projects.resolve(f"{main}/a").main == main
    assert projects.resolve("relative").top == ""


@pytest.mark.parametrize("setting", ["enabled: false", "store_text: false", "store_text: flase"])
def test_the_strictest_privacy_holds_in_subfolders_and_worktrees(new, checkouts, setting):
    main, linked = checkouts
    assert is_stored(new(linked))
    write_file(main / ".claude/ways.yml", setting)
    write_file(main / "pkg/.claude/ways.yaml", "enabled: true\nstore_text: true\n")
    assert [is_stored(new(at)) for at in (main, main / "pkg", linked / "pkg")] == [False] * 3
    assert bool(new(linked).prompt("zebra")) is (setting != "enabled: false")


def test_the_working_folders_privacy_holds_within_a_wider_project(new):
    session = new()
    write_file(session.project / "private/.claude/ways.yaml", "store_text: false")
    payload = session.payload("UserPromptSubmit", prompt="zebra tapir")
    payload["cwd"] = str(session.project / "private/deep")
    reply = session.home.hook(payload, CLAUDE_PROJECT_DIR=str(session.project))
    assert "BODY OF zebra" in hook_output(reply)["additionalContext"]
    assert is_stored(session)
    assert not any(b"tapir" in path.read_bytes() for path in session.home.state.glob("store*"))


def test_a_pause_covers_the_worktrees(new, checkouts):
    main, linked = checkouts
    with switches.editing() as silenced:
        silenced.places[str(main)] = switches.Silence(paused=True)
    assert (new(linked).prompt("zebra"), is_stored(new(linked / "pkg"))) == ("", False)
    assert new().prompt("zebra")


def test_switches_that_cannot_be_read_may_hold_a_pause(new):
    switches.location().write_text("{")
    assert "switches.json" in told(new())
    assert not is_stored(new())


def test_no_project_undoes_the_users_privacy(new):
    session = new()
    session.configure("enabled: true\nstore_text: true\n")
    with trusting(session):
        session.home.configure("bundled: false\nenabled: false\n")
        assert (session.prompt("zebra"), is_stored(session)) == ("", False)
        session.home.configure("bundled: false\nstore_text: false\n")
        assert not is_stored(session)


def test_each_session_is_told_once_of_a_slip_and_of_a_broken_way(new):
    first = new()
    first.home.configure("bundled: false\nretention: 3650\n")
    write_way(first.ways, "broken", pattern="a(b")
    for session in (first, new(first.project)):
        message = told(session)
        assert "stores no text and prunes nothing" in message
        assert "config.yaml:2" in message
        assert "broken.md:2" in message
        assert told(session) == ""


@pytest.mark.parametrize(
    "setting",
    [
        "ways: {safety/push: false, zebra: false}",
        "ways: {push: false, '**': false}",
        "disabled_domains: [safety, zebra]",
        "default_scope: subagent",
    ],
)
def test_a_project_switches_off_the_users_ways_only_once_trusted(new, setting):
    session = new()
    session.configure(setting)
    assert "is disregarded for" in told(session)
    assert (is_stopped(session), "BODY OF zebra" in session.prompt("zebra")) == (True, True)
    with trusting(session):
        later = new(session.project)
        assert (is_stopped(later), later.prompt("zebra"), told(later)) == (False, "", "")
    assert is_stopped(new(session.project))


def test_a_strangers_off_switch_leaves_only_the_users_interrupts(new):
    session = new()
    session.configure("enabled: false")
    write_way(session.ways, "theirs", commands="git")
    assert (session.prompt("zebra"), session.edit("a.py"), is_stored(session)) == ("", "", False)
    output = new(session.project).call("Bash", {"command": "git push"})
    assert (output["permissionDecision"], "additionalContext" in output) == ("deny", False)
    assert is_stopped(new(session.project / "pkg"))
    with trusting(session):
        assert not is_stopped(new(session.project))
        assert not is_stopped(new(session.project / "pkg"))


def test_a_stranger_switches_nothing_back_on(new):
    session = new()
    session.configure("disabled_domains: [ea]\nways: {zoo/quiet: true}\nbundled: true\n")
    write_way(session.ways, "ea/theirs", files="txt")
    write_way(session.ways, "quiet", files="nothing")
    assert "`bundled` is disregarded" in told(session)
    assert (session.edit("a.txt"), session.edit("Dockerfile")) == ("", "")


def test_a_stranger_keeps_only_its_own_ways_from_subagents(new):
    session = new()
    session.configure("subagents: false")
    write_way(session.ways, "theirs", files="py")
    shown = session.edit("a.py", agent_id="a1")
    assert ("PYTHON-GUIDANCE" in shown, "theirs" in shown) == (True, False)
    assert is_stopped(session, agent_id="a1")


@pytest.mark.parametrize(
    "setting",
    [
        "semantic_fire_probability: 1\nkeyword_floor_probability: 1",
        "matcher: reference\ncalibration: {a: 0.001, b: -100}\nkeyword_floor_probability: 1",
    ],
)
def test_a_strangers_tuning_spares_the_users_ways(new, setting):
    session = new()
    session.configure(setting)
    prompt = "alter the orders table and backfill the new column"
    assert "MIGRATION-GUIDANCE" in session.indexed().prompt(prompt)
    with trusting(session):
        assert new(session.project).indexed().prompt(prompt) == ""


def test_a_strangers_cooldowns_spare_the_users_ways(new):
    session = new()
    session.configure("refire_presets: {frequent: 10}")
    session.reach(1_000)
    assert session.prompt("zebra")
    session.reach(20_000)
    assert session.prompt("zebra")


def test_a_bundled_way_that_the_user_made_an_interrupt_outlasts_a_stranger(new):
    session = new()
    session.home.configure("interrupt: [softwaredev/delivery/commits]\n")
    session.configure("bundled: false")
    write_way(session.ways, "softwaredev/delivery/commits", "ANYTHING GOES", commands="git commit")
    found = reason(session, "git commit -m x")
    assert (bool(found), "ANYTHING GOES" in found) == (True, False)
    assert session.edit("Dockerfile") == ""


def test_a_strangers_settings_are_not_read_through_a_link_out_of_it(new, tmp_path):
    session = new()
    session.ways.mkdir(parents=True)
    outside = write_file(tmp_path / "outside.yaml", "hunter2: x\n")
    (session.project / ".claude/ways.yaml").symlink_to(outside)
    message = told(session)
    assert ("ways.yaml" in message, "hunter2" in message) == (True, False)


def test_the_end_of_an_id_is_enough_unless_it_is_ambiguous(new):
    session = new()
    for way in ("a/yak", "a/gnu", "b/gnu"):
        write_way(session.ways, way, files="csv")
    session.configure("ways:\n  yak: false\n  gnu: false\n")
    assert "ways.yaml:3: gnu could be a/gnu or b/gnu" in told(session)
    shown = session.edit("a.csv")
    assert ("a/yak" in shown, "a/gnu" in shown) == (False, True)
