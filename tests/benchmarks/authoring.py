"""How long an author waits, with a warm daemon: whole commands, from start to exit."""

import json
import statistics
import tempfile
import time

from tests.support.home import Home, write_file
from waysd.evaluation.labelled import read_labelled

MATCHES, CASES = 20, 200


def seconds(home, *arguments, expect=0):
    started = time.perf_counter()
    done = home.run("ways", *arguments, "--json", expect=expect)
    return time.perf_counter() - started, json.loads(done.stdout)


def run(options, report):
    rows = read_labelled(options.prompts)
    with tempfile.TemporaryDirectory() as scratch, Home(scratch, WAYS_ROOTS=options.ways) as home:
        size = home.start()["corpus"]["size"]
        matches = [seconds(home, "author", "match", "--", row.prompt) for row in rows[:MATCHES]]
    report.heading(f"Authoring: {size} ways, a warm daemon")
