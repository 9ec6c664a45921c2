"""The multilingual lane through the real daemon. It needs `make test-multilingual` to have run."""

import statistics
import tempfile
import time

import psutil

from tests.benchmarks.report import FAULTS, HITS
from tests.multilingual import prompts
from tests.multilingual.peers import copy_translated_peer_ways
from tests.support.home import Home
from tests.support.resources import CACHE, PEER_LOCALES

MODEL_DIR = CACHE / "multilingual"


def ask(api, prompt):
    started = time.perf_counter()
    ranking = api.post("/v1/match", json={"prompt": prompt}).json()["ranking"]
    fired = {row["way"] for row in ranking if row["fired"]}
    return ranking[0]["way"], fired, 1000 * (time.perf_counter() - started)


def run(options, report):
    report.heading("Other languages, on the peer ways with their sidecars")
    if not (MODEL_DIR.is_dir() and PEER_LOCALES.is_dir()):
        report.line("Skipped: it needs the peer locales, and `make test-multilingual` first.")
        return
    with tempfile.TemporaryDirectory() as scratch, Home(scratch) as home, home.client() as api:
        copy_translated_peer_ways(home.ways)
        for matcher in ("fused", "reference"):
            for language in prompts.LANGUAGES:
                home.configure(
                    f"bundled: false\nmatcher: {matcher}\nlanguage: {language}\n"
                    f"multilingual_model_dir: {MODEL_DIR}\n"
                )
                pid = home.start()["pid"]
                asked = {way: ask(api, text) for way, text in prompts.related(language).items()}
                unrelated = [ask(api, text)[1] for text in prompts.unrelated(language)]
                row = f"{matcher.capitalize()}, {language}"
                first = sum(way == best for way, (best, _, _) in asked.items())
                fires = sum(way in fired for way, (_, fired, _) in asked.items())
                others = sum(len(fired - {way}) for way, (_, fired, _) in asked.items())
                report.figure(row, first, HITS, "right way first")
                report.figure(row, fires, HITS, "right way fires")
                report.figure(row, others, FAULTS, "other fires")
                report.figure(row, sum(not fired for fired in unrelated), HITS, "silent")
                median = statistics.median(ms for _, _, ms in asked.values())
                report.line(f"{row}: median {median:.0f} ms")
        report.line(f"daemon memory {psutil.Process(pid).memory_info().rss / 1e6:.0f} MB resident")
