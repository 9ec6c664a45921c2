"""Measure, on an idle machine, and exit 1 if a figure is worse than docs/benchmarks.md allows."""

import argparse
import sys
from pathlib import Path

from tests.benchmarks import (
    audit,
    authoring,
    bundled,
    languages,
    learning,
    long_log,
    projects,
    quality,
    release,
    runner,
    scale,
    sections,
    session,
    speed,
    suites,
)
from tests.benchmarks.report import Report
from tests.support import resources

PARTS = {
    "speed": speed.run,
    "release": release.run,
    "session": session.run,
    "scale": scale.run,
    "projects": projects.run,
    "quality": quality.run,
    "bundled": bundled.run,
    "sections": sections.run,
    "learning": learning.run,
    "languages": languages.run,
    "authoring": authoring.run,
    "log": long_log.run,
    "audit": audit.run,
    "runner": runner.run,
    "suites": suites.run,
}

parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
parser.add_argument("--only", choices=PARTS, metavar="PART", help="the same as naming it")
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
release.add_options(parser)
options = parser.parse_args()
chosen = [*options.parts, *filter(None, [options.only])] or list(PARTS)
if unknown := set(chosen) - set(PARTS):
    parser.error(f"there is no part {min(unknown)}: choose from {', '.join(PARTS)}")
data = "ways", "prompts", "bash", "examples", "unseen", "held_out"
options.on_published_data = all(getattr(options, it) == parser.get_default(it) for it in data)
options.ways = options.ways.resolve()
if set(chosen) - {"runner", "projects", "audit"} and not (
    options.ways.is_dir() and options.prompts.is_file()
):
    print(f"Skipped: this {resources.NO_DATA}, or give --ways and --prompts.")
    sys.exit(0)

with resources.leave_real_home():
    resources.fetch_model()
    report = Report(on_published_data=options.on_published_data)
    for name in chosen:
        PARTS[name](options, report)
    sys.exit(report.finish())
