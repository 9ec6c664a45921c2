"""`ways author match` with a warm daemon, as a whole command. `suites` times `ways test`."""

import json
import statistics
import tempfile
import time

from tests.benchmarks.report import TIME
from tests.support.home import Home
from waysd.learning.weights.labelled import read_labelled

RUNS = 20


def run(options, report):
    prompts = [row.prompt for row in read_labelled(options.prompts) if row.prompt.strip()][:RUNS]
    times, ranked = [], 0
    with tempfile.TemporaryDirectory() as scratch, Home(scratch, WAYS_ROOTS=options.ways) as home:
        size = home.start()["corpus"]["size"]
        for prompt in prompts:
            started = time.perf_counter()
            done = home.run("ways", "author", "match", "--json", "--", prompt)
            times.append(time.perf_counter() - started)
            ranked += len(json.loads(done.stdout)["ranking"])
    assert ranked  # a command that scores nothing is quick too

    report.heading(f"Authoring: {size} ways, a warm daemon")
    report.line(f"ways author match: median {statistics.median(times):.2f} s of {len(times)} runs")
    report.figure("ways author match, the slowest of 20", max(times), TIME)
