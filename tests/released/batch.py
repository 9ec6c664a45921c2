"""Runs many command lines through the installed entry points, for the price of one start."""

import contextlib
import io
import json
import sys
from functools import cache
from importlib.metadata import entry_points

import typer.main

if __name__ == "__main__":
    typer.main.get_command = cache(typer.main.get_command)
    programs, printed = entry_points(group="console_scripts"), []
    for line in json.load(sys.stdin):
        sys.argv = line
        output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        with contextlib.redirect_stdout(output), contextlib.suppress(SystemExit):
            programs[sys.argv[0]].load()()
        printed.append(output.buffer.getvalue().decode())
    print(json.dumps(printed))
