"""The `ways` command run in this process, which spares a test the start of an interpreter."""

import contextlib

from typer.testing import CliRunner

from waysd.cli.app import app


def ways_in(home, *arguments, expect=0):
    """The result has `stdout` and `stderr`. A UserError is raised, not printed."""
    with contextlib.chdir(home.path):
        done = CliRunner().invoke(
            app, list(map(str, arguments)), env=home.env, catch_exceptions=False
        )
    assert done.exit_code == expect, done.output
    return done
