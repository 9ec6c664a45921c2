"""`make bench`. Every speed target is a ratio within this one run; run it on an idle machine."""

import argparse
import sys
from pathlib import Path

from tests.benchmarks import (
    authoring,
    bundled,
    languages,
    learning,
    long_log,
    quality,
    runner,
    scale,
    speed,
    suites,
)
from tests.benchmarks.report import Report
from tests.support import resources

SUITES = {
    "speed": speed.run,
    "scale": scale.run,
    "quality": quality.run,
    "bundled": bundled.run,
    "learning": learning.run,
    "languages": languages.run,
    "authoring": authoring.run,
    "log": long_log.run,
    "runner": runner.run,
    "suites": suites.run,
}

parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
parser.add_argument("--only", choices=SUITES, help="one suite")
parser.add_argument("--ways", type=Path, default=resources.PEER_WAYS, help="a folder of ways")
for option, default, shape in (
    ("--prompts", "traffic/prompts.jsonl", "prompt, source, must, ok"),
    ("--bash", "traffic/bash.jsonl", "command, description, source, must, ok"),
    ("--examples", "peer-ways-examples.jsonl", "way, prompt, kind"),
):
    parser.add_argument(
        option, type=Path, default=resources.DATA / default, help=f"rows of {shape}"
    )
parser.add_argument(
    "--unseen", action="store_true", help="the shipped weights never saw these rows: do not refit"
)
bundled.add_options(parser)
options = parser.parse_args()
options.ways = options.ways.resolve()
if options.only != "runner" and not (options.ways.is_dir() and options.prompts.is_file()):
    print(f"Skipped: this {resources.NO_DATA}, or give --ways and --prompts.")
    sys.exit(0)

with resources.leave_real_home():
    resources.fetch_model()
    report = Report()
    for name, suite in SUITES.items():
        if options.only in (None, name):
            suite(options, report)
    sys.exit(report.finish())
