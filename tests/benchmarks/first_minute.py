"""On a new machine, how soon after the model's arrival the bundled ways match by meaning."""

import shutil
import tempfile
import time
from pathlib import Path

from tests.benchmarks.report import TIME
from tests.support.home import Home, eventually
from tests.support.resources import MODEL_DIR

PROMPT = "the process dies after about a minute with no output"
WAY = "softwaredev/environment/debugging"


def seconds_to_match(scratch, *, is_running):
    model, download = scratch / "model", shutil.copytree(MODEL_DIR, scratch / "download")
    with Home(scratch / "home", WAYS_MODEL_DIR=model, XDG_CACHE_HOME=scratch / "cache") as home:
        if is_running:
            home.start(expect=1)
        download.rename(model)
        arrived = time.perf_counter()
        if is_running:  # a request would prompt it to look for the model
            eventually(lambda: "] loaded " in (home.state / "daemon.log").read_text())
        assert home.start()["index"]["complete"]
        session = home.session()
        session.prompt(PROMPT)
        seconds = time.perf_counter() - arrived
        assert session.events(event="way_fired", way=WAY, trigger="semantic:fused:en")
    return seconds


def run(options, report):
    report.heading("From the model's arrival to a fire by meaning, with a complete index")
    for case, is_running in (("running", True), ("not started", False)):
        with tempfile.TemporaryDirectory() as scratch:
            seconds = seconds_to_match(Path(scratch), is_running=is_running)
        report.line(f"daemon {case}: {seconds:.1f} s")
        report.figure(f"First match, daemon {case}", seconds, TIME, on_any_data=True)
