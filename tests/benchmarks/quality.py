"""Both matchers through the real engine, each row as a fresh session."""

import functools
from dataclasses import replace
from pathlib import Path

from tests.benchmarks import folds
from tests.benchmarks.metrics import summarise
from tests.benchmarks.report import FAULTS, SHARE, SIZE
from tests.support import workspaces
from tests.support.resources import DATA, PEER_WAYS
from tests.support.workspaces import REFERENCE, fired
from training import weights as shipped_recipe
from waysd.engine.scores import GoAhead
from waysd.learning.weights import training_set
from waysd.learning.weights.fitting import fit
from waysd.learning.weights.labelled import Labelled, read_examples, read_labelled
from waysd.learning.weights.training_set import gather, ways_to_fit_on
from waysd.matching.fused.matcher import FusedMatcher
from waysd.matching.fused.weights import shipped_weights
from waysd.workspace.ranking.fresh import Ranking

UNCOVERED = Path(__file__).with_name("uncovered.jsonl")
WAY_FOLDS = 6
UNCHANGED = "ways unchanged"
RECIPES = {
    UNCHANGED: lambda material: material.way.examples,
    "written examples": training_set.written,
    "written and real examples": training_set.with_must,
}


class Table:
    def __init__(self, report, title):
        self._report, self._has_header = report, False
        report.heading(title)

    def add(self, name, results, *, published=True):
        figures, intervals = summarise(results)
        if not self._has_header:
            self._report.line(" " * 34 + "".join(f"{column:>15}" for column in figures))
            self._has_header = True
        self._report.line(f"{name:<34}" + "".join(f"{value:15.3f}" for value in figures.values()))
        if len({row.source for row, _ in results}) > 1:
            spans = (f"{low:.2f}-{high:.2f}" for low, high in intervals.values())
            self._report.line(f"{'  95%, by source':<34}" + "".join(f"{s:>15}" for s in spans))
        for column in ("precision", "recall") if published else ():
            self._report.figure(name, figures[column], SHARE, column)


class Run:
    def __init__(self, bench, options, sources=()):
        """Only the rows of `sources` are scored. All the others may be learnt from."""
        self.bench, self.folder, self._options = bench, options.ways, options
        self.rows = read_labelled(options.prompts)
        self.scored = [row for row in self.rows if row.source in sources]
        self.written = read_examples(options.examples) if options.examples.is_file() else {}
        self.fused = bench.load(self.folder)
        embedder = self.fused.workspace.job.indexer.embedder  # each prompt is scored many times
        embed = functools.cache(lambda ids, embed=embedder.embed_ids: embed(list(ids)))
        embedder.embed_ids = lambda ids: embed(tuple(ids))
        self.by_source = {it: self.weights(without_source=it) for it in sorted(sources)}

    @functools.cached_property
    def reference(self):
        return self.bench.load(self.folder, REFERENCE)

    @functools.cached_property
    def pairs(self):
        options = self._options
        if options.unseen:
            return None
        if (self.folder, options.prompts) == (PEER_WAYS, DATA / "traffic/prompts.jsonl"):
            return shipped_recipe.gather(DATA)
        return gather(self.folder, options.prompts, options.examples)

    def weights(self, **held_out):
        return fit(self.pairs, **held_out) if self.pairs else shipped_weights()

    def way_folds(self):
        """Each fold's ways, and a matcher whose weights were fitted without them."""
        ways = ways_to_fit_on(self.folder)
        for fold in range(min(WAY_FOLDS, len(ways))):
            weights = self.weights(without_ways=range(fold, len(ways), WAY_FOLDS))
            yield ways[fold::WAY_FOLDS], FusedMatcher(weights)

    def in_threes(self):
        """The ways dealt into corpora of three. Each row's rankings in them all are pooled."""
        pooled = [[] for _ in self.scored]
        for ways, matcher in self.way_folds():
            for three in (ways[at : at + 3] for at in range(0, len(ways), 3)):
                loaded = self.bench.reindex(self.fused, matcher, three, alone=True)
                for found, row in zip(pooled, self.scored, strict=True):
                    found += loaded.prompt(row.prompt).rows
        for found, row in zip(pooled, self.scored, strict=True):
            found.sort(key=lambda ranked: -ranked.probability)
            yield row, Ranking(found, "", 0, GoAhead())

    def cross_validated(self, recipe):
        """Neither the weights nor the examples have seen the source that is being scored."""
        for source, weights in self.by_source.items():
            others = [row for row in self.rows if row.source != source]
            ways = []
            for way in self.fused.workspace.job.ways:
                material = training_set.Material(way, self.written.get(way.id, ()), others, ())
                ways.append(replace(way, examples=tuple(recipe(material))))
            loaded = self.bench.reindex(self.fused, FusedMatcher(weights), ways)
            yield from ((r, loaded.prompt(r.prompt)) for r in self.rows if r.source == source)


def sources_of(options):
    return {row.source for row in read_labelled(options.prompts)}


def fused_rows(options, sources):
    with workspaces.bench() as bench:
        run = Run(bench, options, sources)
        if options.unchanged:
            return {UNCHANGED: list(run.cross_validated(RECIPES[UNCHANGED]))}
        results = {name: list(run.cross_validated(recipe)) for name, recipe in RECIPES.items()}
        return results | {"in corpora of three ways": list(run.in_threes())}


def prompts(options, report):
    sources = sources_of(options)
    results = folds.joined(folds.across(fused_rows, options, sources))
    table = Table(report, f"Prompts: {len(results[UNCHANGED])} from {len(sources)} sources")
    for name, found in results.items():
        table.add(f"Fused, {name}", found)
    tokens = max(ranking.tokens for _, ranking in results[UNCHANGED])
    report.figure("Most tokens embedded for a prompt", tokens, SIZE, "fused")
    return table


def reference(run, table):
    table.add("Reference", [(row, run.reference.prompt(row.prompt)) for row in run.rows])
    with_reply = [(row, run.reference.prompt(row.prompt, row.previous)) for row in run.rows]
    table.add("Reference, with the last reply", with_reply)


def ranking(run, report):
    """The weights that rank a way's prompts were fitted without that way."""
    reference, fused = [], []
    for ways, matcher in run.way_folds():
        loaded = run.bench.reindex(run.fused, matcher, run.fused.workspace.job.ways)
        written = ((way.id, example) for way in ways for example in run.written.get(way.id, ()))
        for row in (Labelled(prompt=e.prompt, must={way}) for way, e in written if e.relevant):
            reference.append((row, run.reference.prompt(row.prompt)))
            fused.append((row, loaded.prompt(row.prompt)))
    report.heading(f"Ranking {len(fused)} written prompts, ways unchanged")
    for name, results in (("reference", reference), ("fused", fused)):
        figures, _ = summarise(results)
        report.line(f"{name:<12}top-1 {figures['top-1']:.3f}   recall@3 {figures['recall@3']:.3f}")
        report.figure("Top-1 on 824 written prompts", figures["top-1"], SHARE, name)


def uncovered(run, report):
    rows = read_labelled(UNCOVERED)
    report.heading(f"{len(rows)} prompts that no way covers, on which nothing was fitted")
    for name, loaded in (("reference", run.reference), ("fused", run.fused)):
        noisy = {row.prompt: fires for row in rows if (fires := fired(loaded.prompt(row.prompt)))}
        report.figure("Fires on 120 uncovered prompts", len(noisy), FAULTS, name)
    for prompt, fires in noisy.items():
        report.line(f"  {', '.join(sorted(fires))}: {prompt[:80]}")


def bash(run, rows, report):
    table = Table(report, f"Bash: {len(rows)} calls")
    for name, loaded in {
        "Reference, with its semantic lane": run.reference,
        "Fused, semantic_bash: true": run.bench.load(run.folder, "semantic_bash: true\n"),
        "Default": run.fused,
    }.items():
        table.add(name, [(r, loaded.bash(r.command, r.description)) for r in rows])


def run(options, report):
    table = prompts(options, report)
    if options.unchanged:
        return
    with workspaces.bench() as bench:
        shared = Run(bench, options)
        reference(shared, table)
        if shared.written:
            ranking(shared, report)
        uncovered(shared, report)
        if options.bash.is_file():
            bash(shared, read_labelled(options.bash), report)
