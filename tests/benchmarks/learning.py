"""What labels teach, through the import, the refit and its guards, and how long a refit takes."""

import itertools
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from hookclient import paths, process
from tests.benchmarks import folds
from tests.benchmarks.quality import Run, Table, sources_of
from tests.benchmarks.report import TIME
from tests.support import workspaces
from tests.support.home import BIN, Home, write_file
from waysd.learning import importing
from waysd.learning.learner import Learner
from waysd.learning.weights.labelled import read_labelled
from waysd.matching.fused.matcher import FusedMatcher
from waysd.record.store import Store

SIZES = {"0": 0, "50": 50, "200": 200, "All": None}
FLIPPED_SHARE = 0.1
TIMED_PROMPTS = 5000


def flipped(rows, ways, chance):
    """In a tenth of the rows, the ways needed are called wrong, and a wrong one needed."""
    spoiled = set(chance.sample(range(len(rows)), round(FLIPPED_SHARE * len(rows))))
    for at, row in enumerate(rows):
        if at in spoiled:
            wrong = chance.choice([way for way in ways if way not in row.must | row.ok])
            row = row.model_copy(update={"must": frozenset([wrong]), "ok": frozenset()})
        yield row


def held_out(run, store, size, *, spoil):
    """Neither the labels, the weights nor the encoder have seen the source that is being scored."""
    results, states, ways = [], Counter(), run.fused.workspace.job.ways
    for source, weights in run.by_source.items():
        chance = random.Random(source)
        rows = [row for row in run.rows if row.source != source]
        rows = chance.sample(rows, len(rows))[:size]
        rows = list(flipped(rows, [way.id for way in ways], chance)) if spoil else rows
        workspace = run.bench.reindex(run.fused, FusedMatcher(weights), ways).workspace
        learner = Learner(store, lambda project, workspace=workspace: workspace)
        if rows:
            importing.keep(rows, source, workspace, learner.labels)
            states[learner.refit().state.value] += 1
        learnt = run.bench.library.workspace(workspace.place.project).learnt
        loaded = workspaces.Loaded(replace(workspace, learnt=learnt))
        results += [(row, loaded.prompt(row.prompt)) for row in run.rows if row.source == source]
        learner.forget(learner.labels.read())
    return results, states


def points(options, sources):
    process.make_private_dir(paths.run_dir())
    with workspaces.bench() as bench, closing(Store(Path(paths.store()))) as store:
        run = Run(bench, options, sources)
        return {
            (spoil, name): [held_out(run, store, size, spoil=spoil)]
            for spoil, (name, size) in itertools.product((False, True), SIZES.items())
        }


def curve(options, report):
    sources = sources_of(options)
    table = Table(report, f"Learning: labelled prompts of the other {len(sources) - 1} sources")
    for (spoil, name), parts in folds.joined(folds.across(points, options, sources)).items():
        table.add(
            f"{name} labels{', a tenth flipped' * spoil}",
            [pair for results, _ in parts for pair in results],
            published=not (spoil and name == "0"),
        )
        if states := sum((states for _, states in parts), Counter()):
            report.line("  fits: " + ", ".join(f"{n} {state}" for state, n in states.items()))


def many_rows(rows):
    """Each is a real prompt with a few words of another, so no two have the same vector."""
    chance, made = random.Random(0), {}
    while len(made) < TIMED_PROMPTS:
        row, other = chance.choice(rows), chance.choice(rows)
        prompt = f"{' '.join(other.prompt.split()[:3])} {len(made)}: {row.prompt}"
        made[prompt] = row.model_copy(update={"prompt": prompt}).model_dump(mode="json")
    return list(made.values())


def speed(options, report):
    """The slower case: with a fit in force, which is measured on the same folds."""
    rows = many_rows(read_labelled(options.prompts))
    with tempfile.TemporaryDirectory() as scratch, Home(scratch, WAYS_ROOTS=options.ways) as home:

        def command(part):
            file = write_file(home.path / "rows.jsonl", "\n".join(map(json.dumps, part)))
            return [BIN / "ways", "learn", "--json", "--from", file]

        home.start()
        quietly = {"env": home.env, "cwd": home.path, "stdout": subprocess.PIPE}
        subprocess.run(command(rows), **quietly)  # embeds them
        home.run("ways", "learn", "undo", expect=None)
        subprocess.run(command(rows[: -len(rows) // 10]), **quietly)
        arguments, hooks, started = command(rows), [], time.perf_counter()
        with subprocess.Popen(arguments, **quietly) as refit:
            while refit.poll() is None:
                asked, session = time.perf_counter(), home.session(home.path / "project")
                payload = session.payload("UserPromptSubmit", prompt="commit these changes")
                home.hook(payload, deadline=3)
                hooks.append(time.perf_counter() - asked)
                time.sleep(0.2)
            seconds, fit = time.perf_counter() - started, json.load(refit.stdout)
        log = home.state / "hook.log"
        unanswered = len(log.read_text().splitlines()) if log.exists() else 0

    assert sum(root["prompts"] for root in fit["roots"]) == len(rows)
    report.heading(f"A refit over {len(rows)} labelled prompts, embedded before")
    report.line(f"`ways learn --from` took {seconds:.1f} s in all, and the fit was {fit['state']}")
    median, slowest = 1000 * statistics.median(hooks), 1000 * max(hooks)
    report.line(
        f"{len(hooks)} prompt hooks meanwhile: median {median:.0f} ms, most {slowest:.0f} ms"
    )
    report.figure(f"A refit over {TIMED_PROMPTS:,} embedded prompts", seconds, TIME)
    assert not unanswered, f"{unanswered} hooks went unanswered during the refit"


def run(options, report):
    curve(options, report)
    speed(options, report)
