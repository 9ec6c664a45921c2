import json

from typer.testing import CliRunner

from tests.support.direct import hookclient
from waysd.base.data import RECIPES
from waysd.cli.app import app


def test_every_recipe_is_listed_with_what_it_says():
    listed = json.loads(hookclient("author", "recipes", "--json"))["recipes"]
    assert [each["name"] for each in listed] == sorted(path.name for path in RECIPES.iterdir())
    assert all(each["description"] for each in listed)


def test_a_recipe_is_copied_with_its_tests_and_never_over_anything(tmp_path):
    command = ["author", "recipes", "no-print", "--project", str(tmp_path)]
    hookclient(*command)
    folder = tmp_path / ".claude/ways/no-print"
    assert sorted(path.name for path in folder.iterdir()) == ["no-print.md", "no-print.steps.yaml"]
    (folder / "no-print.md").write_text("mine")
    assert CliRunner().invoke(app, command).exit_code == 1
    assert (folder / "no-print.md").read_text() == "mine"


def test_an_unknown_name_is_refused_with_the_nearest(tmp_path):
    done = CliRunner().invoke(app, ["author", "recipes", "noprint", "--project", str(tmp_path)])
    assert (done.exception.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "`no-print`" in str(done.exception)
