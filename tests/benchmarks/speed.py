"""The installed hook command beside a bare interpreter, and the daemon's memory."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict

import psutil

from tests.support.home import Home
from tests.support.resources import MODEL_DIR
from waysd.embedding.embedder import Embedder
from waysd.embedding.model_files import english_model
from waysd.evaluation.labelled import read_labelled

BARE = [sys.executable, "-I", "-S", "-c", "pass"]
PATHS = ["src/app.py", "README.md", "web/index.css", "data/input.csv"]
COMMANDS = ["ls -la", "cd api && git commit -m x", "pytest -q 2>&1 | tail", "grep -rn TODO src"]
CALLS_PER_SESSION = 20


def timed(arguments, stdin, environment):
    started = time.perf_counter()
    subprocess.run(arguments, input=stdin, env=environment, stdout=subprocess.PIPE, check=True)
    return 1000 * (time.perf_counter() - started)


def measure(home, prompts):
    """The cases take turns, so that a slow moment of the machine hits them all alike."""
    commands, times = home.installed_commands(), defaultdict(list)
    embedders = {
        "one embedding": Embedder(english_model(), MODEL_DIR, threads=1),
        "  on two threads": Embedder(english_model(), MODEL_DIR, threads=2),
    }
    for turn, prompt in enumerate(prompts):
        if turn % CALLS_PER_SESSION == 0:
            session = home.session(home.path / "project")
            session.begin()
        session.reach(20_000 + 2_000 * (turn % CALLS_PER_SESSION))
        bash = {"tool_name": "Bash", "tool_input": {"command": COMMANDS[turn % len(COMMANDS)]}}
        times["bare interpreter"].append(timed(BARE, b"", home.env))
        for case, embedder in embedders.items():
            started = time.perf_counter()
            embedder.embed([prompt])
            times[case].append(1000 * (time.perf_counter() - started))
        for case, payload in {
            "file hook": session.edit_payload(PATHS[turn % len(PATHS)]),
            "Bash hook": session.payload("PreToolUse", **bash),
            "prompt hook": session.payload("UserPromptSubmit", prompt=prompt),
        }.items():
            # Through the shell, as Claude Code runs it. The bare interpreter is spared that.
            shell = ["/bin/sh", "-c", commands[payload["hook_event_name"]]]
            times[case].append(timed(shell, json.dumps(payload).encode(), home.env))
    return times


def run(options, report):
    prompts = [row.prompt for row in read_labelled(options.prompts)]
    with tempfile.TemporaryDirectory() as scratch, Home(scratch, WAYS_ROOTS=options.ways) as home:
        home.hookclient("install")
        health = home.start()
        times = measure(home, prompts)
        # A hook that fails is quick too.
        assert not (home.state / "hook.log").exists(), (home.state / "hook.log").read_text()
        assert home.events(event="way_fired", trigger="file") or options.ways.name != "peer-ways"
        megabytes = psutil.Process(health["pid"]).memory_info().rss / 1e6

    size, matcher = health["corpus"]["size"], health["matcher"]["name"]
    report.heading(f"Speed: {size} ways, the {matcher} matcher, {len(prompts)} calls of each kind")
    medians = {case: statistics.median(values) for case, values in times.items()}
    bare = medians["bare interpreter"]
    for case, values in times.items():
        p95 = statistics.quantiles(values, n=20)[-1]
        ratio = f"{medians[case] / bare:5.2f} x bare"
        report.line(f"{case:<18} median {medians[case]:6.1f} ms  {ratio}   p95 {p95:6.1f} ms")
    report.line(f"daemon memory      {megabytes:.0f} MB resident, after these calls")
    report.target("file hook / bare interpreter", medians["file hook"] / bare, at_most=1.8)
    floor = bare + medians["one embedding"]
    report.target("prompt hook / (bare + embedding)", medians["prompt hook"] / floor, at_most=1.3)
    report.target("daemon memory in MB", megabytes, at_most=400)
