"""One project's fault is not another's health."""

import json

from tests.support.home import eventually, write_file


def test_a_missing_model_and_a_broken_way_show_only_in_their_project(home, tmp_path):
    home.configure(f"multilingual_model_dir: {tmp_path}/absent\n")
    home.start()
    spanish, other = home.session(), home.session()
    spanish.configure("language: es\n")
    write_file(spanish.project / ".claude/ways/broken/broken.md", "---\npattern: (\n---\nx\n")
    spanish.prompt("hola")

    def status(session):
        return json.loads(home.hookclient("status", "--json", cwd=session.project, expect=None))

    eventually(lambda: status(spanish)["status"] == "degraded")
    assert status(spanish)["corpus"]["errors"]
    assert (status(other)["status"], status(other)["corpus"]["errors"]) == ("ok", [])
    assert home.hookclient("status", "--probe", cwd=other.project).strip() == "ok"

    def doctor(**where):
        return home.hookclient("doctor", "--json", expect=None, **where)

    assert "broken.md" in doctor(cwd=spanish.project)
    for elsewhere in (doctor(cwd=other.project), doctor()):
        assert "broken.md" not in elsewhere
        assert "multilingual" not in elsewhere
