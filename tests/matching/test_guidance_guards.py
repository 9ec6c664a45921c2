from tests.support.home import write_file
from waysd.matching.guidance.cues import cues_of
from waysd.matching.guidance.repository import Repository


def test_a_manifest_is_not_read_through_a_link_out_of_the_project(tmp_path):
    write_file(tmp_path / "elsewhere.json", '{"scripts": {"lint": "x"}}')
    (top := tmp_path / "project").mkdir()
    (top / "package.json").symlink_to(tmp_path / "elsewhere.json")

    found, _ = Repository(str(top)).checked(cues_of("Run `npm run lint` and `npm run docs`."))

    assert found.commands == {"npm lint", "npm docs"}


def test_a_fence_that_is_never_closed_runs_to_the_end():
    assert cues_of("~" * 100_000 + "sh\nmake lint\n").commands == {"make lint"}
