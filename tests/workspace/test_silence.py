import json


def test_mute_and_pause_for_a_project_and_everywhere(home):
    home.start()
    here, there = home.path / "here", home.path / "there"

    def fires(project):
        return bool(home.session(project).edit("a.py"))

    assert (fires(here), fires(there)) == (True, True)
    for off, on in ((["mute", "python"], ["unmute", "python"]), (["pause"], ["resume"])):
        home.hookclient(*off, "--project", here)
        assert (fires(here), fires(here / "inner"), fires(there)) == (False, False, True)
        home.hookclient(*off)
        assert "everywhere" in home.hookclient(*on, "--project", here)
        assert (fires(here), fires(there)) == (False, False)
        assert "Nothing is paused or muted" in home.hookclient(*on)
        assert fires(here)

    assert "delivery/commits is muted" in home.hookclient("mute", "commits")
    assert "Did you mean python" in home.run("hookclient", "mute", "pyton").stderr


def test_a_pause_stores_no_text_and_misses_no_compaction(home):
    session = home.session()
    assert session.edit("a.py")
    home.hookclient("pause")
    session.prompt("something private")
    session.begin("compact")
    home.hookclient("resume")
    assert session.edit("a.py")
    assert "private" not in home.hookclient("replay")


def test_ways_off_silences_one_session(warm, session):
    assert warm.hook(session.edit_payload("a.py"), WAYS_OFF="1") == ""
    assert session.edit("a.py")


def test_a_switches_file_from_a_newer_version_is_not_overwritten(home):
    home.state.mkdir(mode=0o700, parents=True)
    path = home.state / "switches.json"
    path.write_text(json.dumps({"version": 99}))
    assert "format version" in home.run("hookclient", "pause", expect=1).stderr
    assert json.loads(path.read_text()) == {"version": 99}
