"""Measure, on an idle machine, and exit 1 if a figure is worse than docs/benchmarks.md allows."""

import argparse
import sys
from pathlib import Path

from tests.benchmarks import (
    audit,
    authoring,
    bundled,
    first_minute,
    languages,
    learning,
    long_log,
    projects,
    quality,
    release,
    runner,
    scale,
    sections,
    sessions,
    speed,
    suites,
    waiting,
)
from tests.benchmarks.report import Report
from tests.support import resources
from waysd.base.errors import UserError

PARTS = {
    "speed": speed.run,
    "first-minute": first_minute.run,
    "release": release.run,
    "waiting": waiting.run,
    "scale": scale.run,
    "projects": projects.run,
    "sessions": sessions.run,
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
parser.add_argument(
    "parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all but bundled"
)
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
parser.add_argument(
    "--unchanged", action="store_true", help="quality: only the row of ways unchanged"
)
sessions.add_options(parser)
bundled.add_options(parser)
release.add_options(parser)
options = parser.parse_args()
chosen = [*options.parts, *filter(None, [options.only])] or [it for it in PARTS if it != "bundled"]
if unknown := set(chosen) - set(PARTS):
    parser.error(f"there is no part {min(unknown)}: choose from {', '.join(PARTS)}")
data = "ways", "prompts", "bash", "examples", "unseen", "sessions", "limit"
options.sessions, options.prompts = options.sessions.resolve(), options.prompts.resolve()
options.on_published_data = all(getattr(options, it) == parser.get_default(it) for it in data)
# The encoder has seen no one else's prompts.
options.needs_folds = options.prompts == parser.get_default("prompts") and not options.unseen
options.ways = options.ways.resolve()
if options.sessions != sessions.PUBLISHED and not options.sessions.is_file():
    parser.error(f"--sessions: there is no file {options.sessions}")
if options.limit is not None and options.limit < 1:
    parser.error("--limit must be 1 or more")
if set(chosen) - {"first-minute", "runner", "projects", "audit", "sessions"} and not (
    options.ways.is_dir() and options.prompts.is_file()
):
    print(f"Skipped: this {resources.NO_DATA}, or give --ways and --prompts.")
    sys.exit(0)

with resources.leave_real_home():
    resources.fetch_model()
    report = Report(on_published_data=options.on_published_data)
    try:
        for name in chosen:
            PARTS[name](options, report)
    except UserError as error:
        sys.exit(str(error))
    sys.exit(report.finish())
