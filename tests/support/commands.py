"""The `ways` command run in this process, which spares a test the start of an interpreter."""

import contextlib
from functools import cache
from unittest import mock

import typer.main
from typer.testing import CliRunner

from waysd.cli.app import app

# The runner would build every command again for each call, which is most of its cost.
_built_once = cache(typer.main.get_command)


def ways_in(home, *arguments, expect=0):
    """The result has `stdout` and `stderr`. A UserError is raised, not printed."""
    with contextlib.chdir(home.path), mock.patch("typer.testing._get_command", _built_once):
        done = CliRunner().invoke(
            app, list(map(str, arguments)), env=home.env, catch_exceptions=False
        )
    assert done.exit_code == expect, done.output
    return done
