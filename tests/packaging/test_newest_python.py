"""A cross-section of the suite on the newest Python. `make test` covers the checkout's own."""

from tests.packaging.user import tool
from tests.support.home import BIN
from tests.support.resources import CHECKOUT

# Between them they use every compiled dependency, the daemon, the hook and both commands.
CROSS_SECTION = [
    "tests/engine/test_decide.py",
    "tests/corpus/test_way_files.py",
    "tests/matching/test_shell.py",
    "tests/server/test_routes.py",
    "tests/hosts/claude/test_plugin.py",
    "tests/testing/evals/test_graders.py",
]


def test_a_cross_section_of_the_suite(newest_python, tmp_path):
    tool(BIN / "uv", "venv", "--python", newest_python, tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    what = "-c", "constraints.txt", "-e", ".[evals]", "pytest", "pytest-timeout", "hypothesis"
    tool(BIN / "uv", "pip", "install", "--python", python, *what, cwd=CHECKOUT)
    options = "-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "t"
    assert " passed" in tool(python, "-m", "pytest", *options, *CROSS_SECTION, cwd=CHECKOUT)
