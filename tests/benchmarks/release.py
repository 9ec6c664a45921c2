"""This checkout beside another revision, each with its own packages, hook and daemon."""

import functools
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.report import SIZE, TWIN
from tests.benchmarks.timing import HOOKS, Caller, installed, megabytes
from tests.released.record import Release
from tests.support.resources import CHECKOUT
from waysd.learning.weights.labelled import read_labelled

RELEASED = "d5279d1"
CALLS = 300


def add_options(parser):
    parser.add_argument(
        "--against",
        metavar="REVISION",
        help="release, waiting: in place of the last release; sessions: a row for it",
    )


def commit_of(revision):
    command = "git", "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}"
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True).stdout.strip()


def set_up(commit, folder):
    """On this interpreter, whose start is most of a hook's time."""
    for command in (
        ("git", "clone", "--quiet", "--shared", "--no-checkout", CHECKOUT, "."),
        ("git", "checkout", "--quiet", "--detach", commit),
        (sys.executable, "-m", "venv", "--without-pip", ".venv"),
        ("make", "--silent", "setup"),
    ):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def hook_medians(homes, prompts):
    """They take turns, and turns to go first, so that the machine's moods hit both alike."""
    callers, times = [Caller(home) for home in homes], defaultdict(list)
    for turn, prompt in enumerate(prompts):
        for caller in callers[:: -1 if turn % 2 else 1]:
            for case, payload in caller.payloads(turn, prompt).items():
                times[case, caller].append(caller.milliseconds(payload))
    return {case: [statistics.median(times[case, caller]) for caller in callers] for case in HOOKS}


def run(options, report):
    against = options.against or RELEASED
    report.heading(f"This checkout against {against}")
    if not (commit := commit_of(against)):
        report.line(f"Skipped: this repository's history has no {against}.")
        return

    def compare(what, before, after, unit, kind):
        report.line(f"{what:<14}{before:6.1f} {unit} then, {after:6.1f} {unit} now")
        report.figure("Now / then", after / before, kind, what, on_any_data=True)

    prompts = [row.prompt for row in read_labelled(options.prompts)][:CALLS]
    with tempfile.TemporaryDirectory() as folder:
        set_up(commit, folder)
        earlier = functools.partial(Release, checkout=Path(folder))
        with installed(options.ways, earlier) as then, installed(options.ways) as now:
            pids = []
            for home in (then, now):
                home.start()  # a daemon that had to embed the ways would hold more memory
                home.hookclient("stop")
                pids.append(home.start()["pid"])
            for case, medians in hook_medians((then, now), prompts).items():
                compare(case.lower(), *medians, "ms", TWIN)
            compare("memory", *map(megabytes, pids), "MB", SIZE)
            assert all(home.events(event="way_fired") for home in (then, now))
