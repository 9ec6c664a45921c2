"""How long an author waits, with a warm daemon: whole commands, from start to exit."""

import json
import statistics
import tempfile
import time

from tests.support.home import Home, write_file
from waysd.evaluation.labelled import read_labelled

MATCHES, CASES = 20, 200


def timed(home, *arguments):
    started = time.perf_counter()
    done = home.run("ways", *arguments, expect=None)
    seconds = time.perf_counter() - started
    assert done.stdout, done.stderr  # a command that fails is quick too
    return seconds, json.loads(done.stdout)


def suite_of(rows):
    cases = [
        {"id": f"c{number}", "description": "traffic", "context": row.prompt}
        | {"expected_skills": sorted(row.must)}
        for number, row in enumerate(rows)
    ]
    return json.dumps(cases, indent=1, ensure_ascii=False)


def run(options, report):
    rows = read_labelled(options.prompts)
    with tempfile.TemporaryDirectory() as scratch, Home(scratch, WAYS_ROOTS=options.ways) as home:
        size = home.start()["corpus"]["size"]
        matches = [timed(home, "author", "match", "--json", "--", r.prompt) for r in rows[:MATCHES]]
        assert any(found["ranking"] for _, found in matches)
        suite = write_file(home.path / "traffic.yaml", suite_of(rows[:CASES]))
        for_suite, result = timed(home, "test", "--suite", suite, "--json")
        assert len(result["results"]) == len(rows[:CASES])

    times = [seconds for seconds, _ in matches]
    report.heading(f"Authoring: {size} ways, a warm daemon")
    report.line(f"ways author match  median {statistics.median(times):.2f} s of {len(times)} runs")
    report.line(f"ways test          {for_suite:.2f} s for {len(result['results'])} cases")
    report.target("the slowest `ways author match`, in seconds", max(times), at_most=1)
    report.target("that `ways test` run, in seconds", for_suite, at_most=10)
