"""Ten times the ways, a huge transcript, a busy daemon, and a long life."""

import json
import re
import shutil
import statistics
import tempfile
import threading
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import psutil

from tests.benchmarks.report import RATIO, SIZE, TIME
from tests.benchmarks.timing import HOOKS, Caller, installed, megabytes, p95
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root
from waysd.learning.weights.labelled import read_labelled

WAYS = 1_000
TRANSCRIPT_BYTES = 200 * 1024 * 1024
CALLS = 200
OTHER_SESSIONS = 8
FRAMES = 20_000
PROJECTS = 10
IDLE_SECONDS = 30
_MATCH_KEYS = re.compile(r"^(description|vocabulary|pattern|commands|files):(.*)", re.MULTILINE)


def shifted(text, places):
    """Other words of the same shape. Escapes and classes are left, so a regex stays one."""

    def shift(found):
        return chr(97 + (ord(found[0]) - 97 + places) % 26) if len(found[0]) == 1 else found[0]

    return re.sub(r"\\.|\[[^\]]*\]|\(\?\w+[:)]|[a-z]", shift, text)


def write_many_ways(original, folder):
    """The given ways, and copies with their bodies and with other aliases and triggers."""
    shutil.copytree(original, folder, copy_function=shutil.copyfile)
    ways = merge([scan_root(Root("extra", str(original)))]).ways.values()
    described = [way for way in ways if way.alias and not way.state_trigger]
    for number, way in zip(range(WAYS - len(ways)), cycle(described), strict=False):
        places = 1 + number // len(described)
        opening, body = Path(way.path).read_text().split("\n---", 1)
        opening = _MATCH_KEYS.sub(lambda key, n=places: f"{key[1]}:{shifted(key[2], n)}", opening)
        path = folder.parent / "copies" / shifted(way.id, places) / "way.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{opening}\n---{body}")
    return f"{folder}:{folder.parent / 'copies'}"


def write_long_transcript(path):
    result = {"type": "tool_result", "content": "a line of output\n" * 3_000}
    rows = [
        {"type": "assistant", "message": {"usage": {"input_tokens": 9_000}}},
        {"type": "user", "message": {"content": [result]}},
    ]
    block = "".join(json.dumps(row) + "\n" for row in rows)
    path.write_text(block * (TRANSCRIPT_BYTES // len(block) + 1))
    return path


def compare(report, name, usual, large, prompts):
    times = defaultdict(list)
    for turn, prompt in enumerate(prompts):
        for caller in (usual, large):
            for case, payload in caller.payloads(turn, prompt).items():
                times[case, caller].append(caller.milliseconds(payload))
    for case in HOOKS:
        before, after = (statistics.median(times[case, caller]) for caller in (usual, large))
        report.line(f"{case:<12} {after:5.1f} ms with {name}, and {before:5.1f} ms without")
        report.figure(f"With {name}", after / before, RATIO, case.lower())


def tool_hooks(caller, while_true=lambda: True):
    times = []
    for turn in range(CALLS):
        payloads = caller.payloads(turn, "")
        taken = [caller.milliseconds(payloads[case]) for case in HOOKS[:2]]
        if not while_true():
            break
        times += taken
    return times


def beside_other_sessions(home, prompts):
    stop = threading.Event()

    def chat(number):
        caller = Caller(home)
        stop.wait(number / OTHER_SESSIONS)
        for turn, prompt in enumerate(cycle(prompts[number::OTHER_SESSIONS])):
            spent = caller.milliseconds(caller.payloads(turn, prompt)["prompt hook"])
            if stop.wait(1 - spent / 1000):
                return

    others = [threading.Thread(target=chat, args=[n]) for n in range(OTHER_SESSIONS)]
    for other in others:
        other.start()
    try:
        return tool_hooks(Caller(home))
    finally:
        stop.set()
        for other in others:
            other.join()


def while_indexing(ways, scratch):
    with installed(ways, XDG_CACHE_HOME=scratch / "empty-cache") as home:
        home.session().begin()
        with home.client() as api:
            times = tool_hooks(Caller(home), lambda: api.get("/health").json()["index"]["building"])
    assert len(times) >= 40, "the index was built too soon to measure anything"
    return times


def memory_over_time(home, pid, prompts):
    """After each quarter of the frames."""
    readings, texts = [], cycle(prompts)
    with home.client() as api:
        for frame in range(FRAMES):
            if frame % 25 == 0:
                session = home.session(home.path / f"project-{frame // 25 % PROJECTS}")
            payload = (
                session.payload("UserPromptSubmit", prompt=f"{next(texts)} {frame}")
                if frame % 5 == 0
                else session.edit_payload(f"src/{frame}.py")
                if frame % 2
                else session.payload(
                    "PreToolUse", tool_name="Bash", tool_input={"command": f"git commit -m {frame}"}
                )
            )
            assert "x-ways-ignored" not in api.post("/v1/hook", json=payload).headers
            if (frame + 1) % (FRAMES // 4) == 0:
                readings.append(megabytes(pid))
    return readings


def idle_percent(pid):
    process = psutil.Process(pid)
    time.sleep(6)  # for the chores that follow work
    return process.cpu_percent(IDLE_SECONDS)


def run(options, report):
    prompts = [row.prompt for row in read_labelled(options.prompts)]
    with tempfile.TemporaryDirectory() as at, installed(options.ways) as home:
        scratch, health = Path(at), home.start()
        report.heading(f"Scale, against {health['corpus']['size']} ways")
        with installed(write_many_ways(options.ways, scratch / "ways")) as many:
            large = many.start()
            assert large["corpus"]["size"] >= WAYS
            compare(report, f"{WAYS:,} ways", Caller(home), Caller(many), prompts[:CALLS])
            memory = megabytes(large["pid"])
        report.figure(f"Memory with {WAYS:,} ways", memory, SIZE)
        long = Caller(home, write_long_transcript(scratch / "long.jsonl"))
        compare(report, "a 200 MB transcript", Caller(home), long, prompts[CALLS : 2 * CALLS])

        idle = statistics.median(tool_hooks(Caller(home)))
        for name, times in {
            "the index builds": while_indexing(options.ways, scratch),
            f"{OTHER_SESSIONS} sessions send prompts": beside_other_sessions(home, prompts),
        }.items():
            report.line(
                f"tool hooks while {name}: p95 {p95(times):.1f} ms; idle median {idle:.1f} ms"
            )
            report.figure(f"Tool hook p95 while {name}/idle median", p95(times) / idle, TIME)

        readings = memory_over_time(home, health["pid"], prompts)
        listed = ", ".join(f"{reading:.0f}" for reading in readings)
        report.line(f"memory after each quarter of {FRAMES:,} frames: {listed} MB")
        report.figure("Memory in use", readings[-1], SIZE)
        report.figure("Memory, end/halfway", readings[-1] / readings[1], SIZE)
        report.figure("Idle CPU, of a core", idle_percent(health["pid"]), TIME)
