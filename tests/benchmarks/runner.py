"""`ways route` on 40 rows, beside the same 40 calls of `claude -p` made bare.

Both run the real Claude Code against a mock that answers at once, so the difference is ours.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.report import TIME
from tests.claude import rig
from tests.support import offline
from tests.support.plugins import write_matrix, write_plugin
from tests.support.resources import CHECKOUT
from tests.support.sample_ways import sample_home
from waysd.hosts.claude.call import ClaudeCall

ROWS, BATCH, ROUNDS = 40, 5, 1
NO_CLAUDE = "needs Claude Code, which `make bench` installs if npm is there"


def run(options, report):
    report.heading(f"The runner: {ROWS} rows, {BATCH} at a time, {ROUNDS} round")
    claude = os.environ.get("WAYS_TEST_CLAUDE", "")
    if not os.path.isfile(claude):
        return report.line(f"Skipped: this {NO_CLAUDE}.")
    if subprocess.run("unshare -rn true", shell=True, capture_output=True).returncode:
        return report.line("Skipped: this needs Linux, and leave to make a network namespace.")
    # In a process of its own, which can give up the network.
    command = [sys.executable, "-m", __name__, claude, str(ROWS), str(ROUNDS)]
    printed = subprocess.run(command, cwd=CHECKOUT, stdout=subprocess.PIPE, check=True).stdout
    for kind, times in json.loads(printed).items():
        bare, routed = (statistics.median(times[case]) for case in ("bare", "routed"))
        report.line(
            f"{kind:<7} bare {bare:5.1f} s ({min(times['bare']):.1f}-{max(times['bare']):.1f})   "
            f"ways route {routed:5.1f} s   {routed / bare:.2f} x bare   "
            f"{1000 * (routed - bare) / ROWS:+.0f} ms a row"
        )
        report.figure(f"ways route on {kind}/bare calls", routed / bare, TIME)
    return report.line("A run of ways also starts its own daemon, and runs two hooks in each call.")


def answer(body):
    offered = "kit:commits" in (text := json.dumps(body["messages"])) and "tool_result" not in text
    return {"tools": [{"name": "Skill", "input": {"skill": "kit:commits"}}]} if offered else {}


def measure(claude, folder, count, rounds):
    home, plugin = sample_home(folder / "home"), write_plugin(folder / "kit", "commits")
    rows = [(f"P{n}", "commits", f"write the commit message for change {n}") for n in range(count)]
    matrix = write_matrix(folder / "prompts.tsv", *rows)
    kinds = {
        "skills": (["--plugin-dir", plugin], {"skills": True, "plugin_dir": str(plugin)}),
        "ways": (["--ways", home.ways], {}),
    }
    times = {kind: {"bare": [], "routed": []} for kind in kinds}
    with rig.hosted(claude, home.path, answer) as api:

        def bare(kind):
            def call(row):
                arguments = ClaudeCall(
                    row[2], hooks={}, on_stdin=False, **kinds[kind][1]
                ).arguments()
                quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
                subprocess.run([claude, *arguments], env=api.env, cwd=folder, check=True, **quiet)

            with ThreadPoolExecutor(BATCH) as pool:
                list(pool.map(call, rows))

        def routed(kind):
            options = *kinds[kind][0], "--batch", BATCH, "--out-dir", folder / "out"
            home.run("ways", "route", matrix, *options, **api.env)

        for turn in range(rounds):
            for kind in kinds:
                for case in (routed, bare) if turn % 2 else (bare, routed):
                    before, started = len(api.bodies), time.perf_counter()
                    case(kind)
                    times[kind][case.__name__].append(time.perf_counter() - started)
                    assert len(api.bodies) - before == count * (2 if kind == "skills" else 1)
    return times


if __name__ == "__main__":
    offline.isolate()
    with tempfile.TemporaryDirectory() as scratch:
        program = os.path.abspath(sys.argv[1])
        print(json.dumps(measure(program, Path(scratch), *map(int, sys.argv[2:]))))
