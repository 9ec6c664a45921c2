"""What many projects, and edits to a huge one, cost the others."""

import json
import random
import shutil
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np

from tests.benchmarks.report import TIME
from tests.benchmarks.timing import HOOKS, Caller, installed, megabytes
from tests.support import resources
from tests.support.home import eventually, write_file, write_way
from waysd.matching.embedding import model_files
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.embedding.vector_cache import VectorCache
from waysd.matching.fused.passages import as_prompt, ordinary_prompts, unit

PROJECTS, OWN_WAYS = 50, 3
HUGE_WAYS, EXAMPLES = 100, 30_000
CALLS = 40
SUBJECTS = ["tuning pianos", "pruning roses", "brewing cider", "shearing sheep", "glazing pottery"]


def phrases(seed):
    chance = random.Random(seed)
    words = sorted({word for it in ordinary_prompts() for word in it.split() if word.isalpha()})
    while True:
        yield " ".join(chance.sample(words, 10))


def write_ways(session, count, examples, text):
    """Returns the examples' prompts."""
    root, written = session.project / ".claude/ways", []
    for number in range(count):
        name = f"own{number}"
        write_way(root, name, next(text), description=next(text), vocabulary=next(text))
        prompts = [next(text) for _ in range(examples)]
        rows = "".join(json.dumps({"prompt": it, "relevant": True}) + "\n" for it in prompts)
        write_file(root / name / f"{name}.examples.jsonl", rows)
        written += prompts
    return written


def invent_vectors(prompts, cache):
    """Embedding them would take minutes, and what is measured does not depend on their values."""
    model, chance = (
        Embedder(*model_files.locate("en", folder=resources.MODEL_DIR)).model,
        np.random.default_rng(0),
    )
    inventor = mock.Mock(
        embed=lambda texts: unit(chance.normal(size=(len(texts), model.dimensions)))
    )
    with (
        mock.patch.dict("os.environ", XDG_CACHE_HOME=str(cache)),
        closing(VectorCache(model)) as to,
    ):
        to.get_or_embed([as_prompt(prompt)[0] for prompt in prompts], inventor)


def visit(api, session):
    def is_indexed():
        report = api.get("/health", params={"project": str(session.project)}).json()
        return report["index"]["complete"]

    eventually(is_indexed, 600)
    api.post("/v1/hook", json=session.payload("UserPromptSubmit", prompt="commit this"))


def added_megabytes(home, api, pid, text):
    readings = []
    for _ in range(1 + PROJECTS):
        session = home.session()
        write_ways(session, OWN_WAYS, 5, text)
        visit(api, session)
        readings.append(megabytes(pid))
    return readings[-1] - readings[0]


def seconds_to_hold(home, project, subject):
    """From saving a way to the hook that gives it on its new subject."""
    started = time.perf_counter()
    write_way(project / ".claude/ways", "own0", "EDITED", description=subject, vocabulary=subject)
    path = project / ".claude/ways/own0/own0.examples.jsonl"
    with path.open("a") as examples:
        examples.write(json.dumps({"prompt": f"help with {subject}", "relevant": True}) + "\n")
    while "EDITED" not in home.session(project).prompt(f"help with {subject}"):
        assert time.perf_counter() - started < 60, "the edit never held"
    return time.perf_counter() - started


def medians(caller):
    turns = [
        caller.payloads(turn, prompt) for turn, prompt in enumerate(ordinary_prompts()[:CALLS])
    ]
    times = [[caller.milliseconds(turn[case]) for case in HOOKS] for turn in turns]
    return np.median(times, axis=0)


def medians_during_edits(home, caller, project, text):
    stop = threading.Event()

    def edit():
        while not stop.wait(0.2):
            write_way(project / ".claude/ways", "own1", description=next(text), vocabulary="x")
            home.session(project).prompt("commit this")

    editor = threading.Thread(target=edit)
    editor.start()
    try:
        return medians(caller)
    finally:
        stop.set()
        editor.join()


def run(options, report):
    report.heading("Many projects, and a huge one")
    text = phrases(0)
    with tempfile.TemporaryDirectory() as cache:
        if (resources.CACHE / "waysd").is_dir():
            shutil.copytree(resources.CACHE / "waysd", Path(cache, "waysd"))
        with installed("", XDG_CACHE_HOME=cache) as home:
            pid, huge, caller = home.start()["pid"], home.session(), Caller(home)
            with home.client() as api:
                added = added_megabytes(home, api, pid, text)
                report.line(f"{PROJECTS} more projects add {added:.0f} MB")
                report.figure("Memory added by 50 projects", added, TIME)
                invent_vectors(write_ways(huge, HUGE_WAYS, EXAMPLES // HUGE_WAYS, text), cache)
                visit(api, huge)
            held = [seconds_to_hold(home, huge.project, subject) for subject in SUBJECTS]
            report.line(f"Edits held after {', '.join(f'{it:.2f}' for it in held)} s")
            report.figure("An edit holds, with 30,000 examples", statistics.median(held), TIME)
            idle, busy = medians(caller), medians_during_edits(home, caller, huge.project, text)
            for case, before, after in zip(HOOKS, idle, busy, strict=True):
                report.line(f"{case:<12} {after:5.1f} ms during edits, and {before:5.1f} ms idle")
            report.figure("Another project's slowest hook meanwhile/idle", max(busy / idle), TIME)
