"""The installed hook command beside a bare interpreter, and a cold start beside its floor."""

import statistics
import sys
import time
from collections import defaultdict

from tests.benchmarks.report import RATIO, SIZE, TIME
from tests.benchmarks.timing import BARE, HOOKS, Caller, installed, megabytes, p95, timed
from tests.support.resources import MODEL_DIR
from waysd.learning.weights.labelled import read_labelled
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.model_files import english_model

COLD_STARTS = 7
# The least that any daemon on these libraries must do before its first match.
FLOOR = f"""
import os
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
import fastapi, httptools, numpy, onnxruntime, orjson, pydantic, re2, ruamel.yaml, Stemmer
import tokenizers, tree_sitter, tree_sitter_bash, uvicorn, uvloop
onnxruntime.InferenceSession({str(MODEL_DIR / "onnx/model.onnx")!r})
tokenizers.Tokenizer.from_file({str(MODEL_DIR / "tokenizer.json")!r})
os._exit(0)
"""


def measure(home, prompts):
    """The cases take turns, so that a slow moment of the machine hits them all alike."""
    caller, times = Caller(home), defaultdict(list)
    embedder = Embedder(english_model(), MODEL_DIR, threads=1)
    for turn, prompt in enumerate(prompts):
        times["bare interpreter"].append(timed(BARE, b"", home.env))
        started = time.perf_counter()
        embedder.embed([prompt])
        times["one embedding"].append(1000 * (time.perf_counter() - started))
        for case, payload in caller.payloads(turn, prompt).items():
            times[case].append(caller.milliseconds(payload))
    return times


def cold_start(home, prompt):
    """From a hook's call with no daemon until one of its calls brings a match by meaning."""
    home.hookclient("stop")
    started, session = time.perf_counter(), home.session(home.path / "project")
    while True:
        session.prompt(prompt)
        seconds = time.perf_counter() - started
        if any(e["trigger"].startswith("semantic") for e in session.events(event="way_fired")):
            return 1000 * seconds
        assert seconds < 60


def run(options, report):
    prompts = [row.prompt for row in read_labelled(options.prompts)]
    with installed(options.ways) as home:
        health = home.start()
        times = measure(home, prompts)
        assert home.events(event="way_fired", trigger="file") or options.ways.name != "peer-ways"
        memory = megabytes(health["pid"])
        surfaces = {event.get("surface") for event in home.events(event="way_fired")}
        prompt = next(prompt for prompt in prompts if prompt in surfaces)  # it fires by meaning
        floor = [sys.executable, "-I", "-c", FLOOR]
        starts = [
            (cold_start(home, prompt), timed(floor, b"", home.env)) for _ in range(COLD_STARTS)
        ]

    size, matcher = health["corpus"]["size"], health["matcher"]["name"]
    report.heading(f"Speed: {size} ways, the {matcher} matcher, {len(prompts)} calls of each kind")
    medians = {case: statistics.median(values) for case, values in times.items()}
    bare = medians["bare interpreter"]
    for case, values in times.items():
        ratio = f"{medians[case] / bare:5.2f} x bare"
        report.line(
            f"{case:<18} median {medians[case]:6.1f} ms  {ratio}   p95 {p95(values):6.1f} ms"
        )
    start, least = map(statistics.median, zip(*starts, strict=True))
    report.line(f"cold start         {start:.0f} ms; imports and model alone {least:.0f} ms")
    report.line(f"daemon memory      {memory:.0f} MB resident, after these calls")
    for case in HOOKS:
        report.figure(f"{case.capitalize()}/bare", medians[case] / bare, RATIO)
    report.figure("Prompt hook p95/bare", p95(times["prompt hook"]) / bare, TIME)
    floor = bare + medians["one embedding"]
    report.figure("Prompt hook/(bare + embedding)", medians["prompt hook"] / floor, RATIO)
    report.figure("Cold start/(imports + model)", start / least, RATIO)
    report.figure("Memory in use", memory, SIZE)
