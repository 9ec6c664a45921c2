"""An older daemon is replaced once, and a newer one never."""

from hookclient import __version__
from tests.support.fake_daemon import fake_daemon, reply
from tests.support.home import eventually, guidance
from tests.support.releases import other_release


def test_two_client_versions_cause_one_restart_and_keep_cooldowns(home, tmp_path):
    newer = other_release(tmp_path / "newer", "99.0.0")
    assert home.start()["version"] == __version__
    session = home.session()
    replies = []
    for call in range(50):
        replies.append(
            guidance(home.hook(session.edit_payload("a.py"), newer if call % 2 else None))
        )
        if call == 25:
            eventually(lambda: home.status().get("version") == "99.0.0")
    assert [bool(text) for text in replies] == [True] + [False] * 49
    assert home.start()["version"] == "99.0.0"
    assert len(home.daemons_started()) == 2
    assert "PYTHON-GUIDANCE" in home.session().edit("a.py")


def test_a_daemon_that_always_says_it_is_old_causes_no_storm(home):
    # With the lock's place taken, each process that is spawned fails and says so.
    (home.state / "run").mkdir(mode=0o700, parents=True)
    (home.state / "run/daemon.lock").mkdir()
    with fake_daemon(home, lambda connection, _: connection.sendall(reply(b"{}", "0.0.1"))):
        for _ in range(30):
            assert home.hook(home.session().edit_payload("a.py")) == "{}"
    log = home.state / "daemon.log"
    eventually(log.read_text)
    assert log.read_text().count("cannot start") == 1
    (home.state / "run/daemon.lock").rmdir()


def test_a_daemon_makes_way_for_code_that_was_pulled(home, tmp_path):
    command = other_release(tmp_path / "checkout", "99.0.0")
    assert home.hook(home.session().edit_payload("a.py"), command)
    with (tmp_path / "checkout/lib/hookclient/paths.py").open("a") as file:
        file.write("# pulled\n")
    eventually(lambda: home.status()["status"] == "stopped")
    assert "PYTHON-GUIDANCE" in home.hook(home.session().edit_payload("a.py"), command)
