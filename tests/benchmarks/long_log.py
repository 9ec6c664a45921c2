"""Replay, `tune stats` and the hooks, with a million events in the log."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmarks.report import TIME, TWIN
from tests.benchmarks.timing import PATHS, timed
from tests.support.home import Home, eventually
from waysd.learning.weights.labelled import read_labelled

EVENTS = 1_000_000
ROTATION_BYTES = 32 * 1024 * 1024
HOOK_CALLS = 300


def play(home, prompts):
    """The lines that the real engine logs for one session."""
    session = home.session(home.path / "project")
    session.begin()
    for turn, prompt in enumerate(prompts):
        session.reach(20_000 + 3_000 * turn)
        session.prompt(prompt)
        session.edit(PATHS[turn % len(PATHS)])
    return session, (home.state / "events.jsonl").read_bytes()


def write_history(home, session, lines, *, rotated):
    """That session over and over under other ids, and last under its own."""
    log, copies = home.state / "events.jsonl", -(-EVENTS // lines.count(b"\n"))
    pending = bytearray()
    for copy in range(copies):
        # Their times are equal, and a tie for the latest goes to the highest id.
        pending += lines.replace(session.id.encode(), b"00000000-%027d" % copy)
        if rotated and len(pending) > ROTATION_BYTES:
            (home.state / f"events-20260101T{copy:012}Z.jsonl").write_bytes(pending)
            pending.clear()
    log.write_bytes(pending + lines)
    if rotated:  # the daemon compresses and catalogues them, as after any rotation
        home.status()
        eventually((home.state / "archive-sessions.json").exists, 120)


def seconds(home, *command, cwd):
    started = time.perf_counter()
    printed = home.run(*command, "--json", cwd=cwd).stdout
    return time.perf_counter() - started, json.loads(printed)


def hook_medians(homes):
    times = {home: [] for home in homes}
    for _ in range(HOOK_CALLS):
        for home in homes:
            # A new session each time, so that a way fires and is logged.
            payload = home.session(home.path / "project").edit_payload("README.md")
            shell = ["/bin/sh", "-c", home.installed_commands()["PreToolUse"]]
            times[home].append(timed(shell, json.dumps(payload).encode(), home.env))
    return [statistics.median(times[home]) for home in homes]


def run(options, report):
    prompts = [row.prompt for row in read_labelled(options.prompts)][:50]
    report.heading(f"A log of {EVENTS:,} events")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Home(Path(scratch, "full"), WAYS_ROOTS=options.ways) as full,
        Home(Path(scratch, "empty"), WAYS_ROOTS=options.ways) as empty,
    ):
        for home in (full, empty):
            home.hookclient("install")
            home.start()
        session, lines = play(full, prompts)
        for layout, rotated in (("one file", False), ("archives", True)):
            write_history(full, session, lines, rotated=rotated)
            first, replayed = seconds(full, "hookclient", "replay", cwd=session.project)
            again, _ = seconds(full, "hookclient", "replay", cwd=session.project)
            stats, counted = seconds(full, "ways", "tune", "stats", cwd=session.project)
            assert replayed["session"] == session.id
            assert counted["total_events"] >= EVENTS
            report.line(
                f"{layout}: replay {first:.2f} s, again {again:.2f} s; tune stats {stats:.1f} s"
            )
            report.figure(f"Replay, {layout}", first, TIME)
            report.figure(f"ways tune stats, {layout}", stats, TIME)
        with_history, without = hook_medians([full, empty])
        eventually(lambda: len(empty.events(event="way_fired")) >= HOOK_CALLS)
    report.line(f"file hook: {with_history:.1f} ms, and {without:.1f} ms with an empty log")
    report.figure("File hook, full/empty log", with_history / without, TWIN)
