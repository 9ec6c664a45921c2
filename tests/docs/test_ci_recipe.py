"""The manual's CI recipe, on a fresh machine. `make test-packaging` covers its first step."""

import os
import subprocess

from tests.support.home import BIN, Home, write_file
from tests.support.manual import PAGES, blocks
from tests.support.resources import CHECKOUT
from waysd.base.yaml_edit import parse_mapping

CASE = "- id: refund\n  description: money\n  context: {}\n  expected_skills: [billing]\n"


def test_it_passes_a_sound_project_and_fails_a_faulty_one(tmp_path):
    steps = parse_mapping(blocks(CHECKOUT / "docs/team.md", "yaml")[-1])["jobs"]["ways"]["steps"]
    install, *commands = [step["run"] for step in steps if "run" in step]
    assert install.startswith("pipx install")
    project = tmp_path / "shop"
    way = write_file(project / ".claude/ways/billing/billing.md", blocks(PAGES[0], "markdown")[-1])
    suite = project / ".claude/tests/billing.yaml"
    write_file(suite, CASE.format("round the tax on the invoice refund to cents"))

    with Home(tmp_path / "home") as home:

        def first_to_fail(lines):
            env = home.env | {"PATH": f"{BIN}:{os.defpath}", "CI": "true"}
            for line in lines:
                if subprocess.run(["sh", "-c", line], cwd=project, env=env).returncode:
                    return line
            return ""

        home.hookclient("install", "--team", cwd=project)
        assert first_to_fail(commands) == ""
        assert "<testcase" in (project / "ways.xml").read_text()
        assert not (home.state / "daemon.log").exists()
        write_file(suite, CASE.format("what time is it"))
        assert first_to_fail(commands[-1:]).startswith("ways test")
        write_file(way, way.read_text().replace("/billing/", "(unclosed"))
        assert first_to_fail(commands[1:]).startswith("ways author lint")
