"""The background threads that load the model and build indexes."""

import logging
import threading
import time
import weakref
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from waysd.base import data
from waysd.base.errors import Fault
from waysd.base.reading import FileWatch
from waysd.engine.way import Root, Way
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.embedding.model_files import Model, ModelUnavailableError
from waysd.matching.embedding.vector_cache import VectorCache
from waysd.matching.fused import trained
from waysd.matching.fused.matcher import FusedIndex, FusedMatcher
from waysd.matching.interface import Index, Matcher

_log = logging.getLogger(__name__)
_BATCH = 8
# Up to this much text is embedded in about a second: an edit or two, and worth waiting for.
_SMALL_JOB_CHARACTERS = 8_000
_SMALL_SECTIONS_CHARACTERS = 64_000  # sections are scored all together or not at all
# Learning from more takes a good part of the time that a prompt can wait.
_FEW_EXAMPLES = 1_000
# An index is amended while it differs by no more than this, and then built afresh.
_AMENDED_WAYS, _AMENDED_EXAMPLES = 32, 1_000
_RETRY_SECONDS = 1.0
_THREADS = 3  # one is kept from large builds, so that an edit never waits for one

_Versions = Mapping[Hashable, Way]  # by all that an index is made from


class IndexJob:
    """An index of some ways, which gets better until it is complete."""

    def __init__(
        self, matcher: Matcher, versions: _Versions, indexer: "Indexer", base: "IndexJob | None"
    ) -> None:
        """With a `base`, only the ways that differ from its ways are indexed."""
        self.indexer = indexer
        self.matcher = matcher
        self.versions, self.ways = versions, list(versions.values())
        self.base = base
        self.askers: set[frozenset[Root]] = set()  # the roots of each project that has these ways
        known = base.versions if base else {}
        self.changed = [way for version, way in self.versions.items() if version not in known]
        self.is_large = base is None and _has_many_examples(matcher, self.ways)
        self.index: Index | None = None
        self.built: Index | None = None  # `index`, unless that is still an earlier job's
        self.amended: Index | None = None  # what the base had built when this was last built
        self.fault: Fault | None = None
        self.complete = False
        self.wanted = 0
        self.missing: list[str] = []
        self.vectors: dict[str, Vectors] = {}
        self.stages: list[list[str]] | None = None  # those not yet published
        self.is_due = False  # to be built from the vectors that it has
        self.takes_long = False

    def publish(self, index: Index | None) -> None:
        self.index = self.built = index
        self.fault = index.fault if index else None

    @property
    def is_slow(self) -> bool:
        return self.takes_long or bool(
            self.base and self.base.takes_long and not self.base.complete
        )

    @property
    def total(self) -> int:
        return self.wanted + (self.base.total if self.base else 0)

    @property
    def embedded(self) -> int:
        return self.wanted - len(self.missing) + (self.base.embedded if self.base else 0)

    @property
    def must_build(self) -> bool:
        if self.is_due or self.base is None:
            return self.is_due
        return self.base.built is not self.amended or (self.base.complete and not self.missing)


class Indexer:
    def __init__(self, model: Model, model_folder: Path) -> None:
        self.model = model
        self.model_folder = model_folder
        # A job lives as long as a project uses it, so one that an edit outdates is abandoned.
        self._jobs: weakref.WeakValueDictionary[Hashable, IndexJob] = weakref.WeakValueDictionary()
        self._progress = threading.Condition()
        self._opening = threading.Lock()
        self._model_watch = FileWatch()
        self._closing = False
        self._busy: set[IndexJob] = set()
        self._has_model = False  # a thread is loading it, or embedding with it
        self.embedder: Embedder | None = None
        self.fault: Fault | None = None
        self.texts_embedded = 0
        self._threads = [
            threading.Thread(target=self._work, name="indexer", daemon=True)
            for _ in range(_THREADS)
        ]
        for thread in self._threads:
            thread.start()

    def job_for(self, matcher: Matcher, ways: Sequence[Way]) -> IndexJob:
        with self._progress:
            job = self._job(matcher, ways)
            self._progress.notify_all()
        return job

    def _job(self, matcher: Matcher, ways: Sequence[Way]) -> IndexJob:
        versions, roots = _versions(ways), frozenset(way.root for way in ways)
        key = matcher, tuple(versions)
        if (job := self._jobs.get(key)) is None:
            others = [other for other in self._jobs.values() if other.matcher == matcher]
            job = IndexJob(matcher, versions, self, self._base(matcher, versions, others))
            self._jobs[key] = job
            # The index from before an edit serves until there is a new one.
            for other in others:
                if other.index and roots in other.askers:
                    job.index, job.takes_long = other.index, job.is_large
        job.askers.add(roots)
        return job

    def _base(
        self, matcher: Matcher, versions: _Versions, others: Sequence[IndexJob]
    ) -> IndexJob | None:
        """A large index of nearly these ways: of those that projects share, or an earlier one."""
        ways = list(versions.values())
        if not _has_many_examples(matcher, ways):
            return None
        own = {way.root for way in ways if way.root.project}

        def suits(job: IndexJob) -> bool:
            # A dropped way leaves a trace, so it must not be another project's.
            foreign = any(w.root.project for at, w in job.versions.items() if at not in versions)
            if foreign and not any(own & roots for roots in job.askers):
                return False
            return job.is_large and not job.fault and _near(job.versions, versions)

        if near := list(filter(suits, others)):
            return min(near, key=lambda job: len(job.versions.keys() ^ versions.keys()))
        bundled = [way for way in ways if way.root.name == "bundled"]
        for part in (bundled, [way for way in ways if not way.root.project]):
            if _has_many_examples(matcher, part) and _near(_versions(part), versions):
                job = self._job(matcher, part)
                if suits(job.base or job):
                    return job.base or job
        return None

    def wait(self, job: IndexJob, seconds: float, *, even_if_slow: bool = False) -> None:
        """Give a job time to complete, unless there is no hope of that."""
        self.retry_if_model_changed()
        with self._progress:
            self._progress.wait_for(
                lambda: job.complete or self.fault or (job.is_slow and not even_if_slow), seconds
            )

    def retry_if_model_changed(self) -> None:
        """A failed load is tried again only when the files are no longer the same."""
        with self._progress:
            if self.fault and self._model_watch.changed():
                self.fault = None
                self._progress.notify_all()

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        """A loaded model still reads its file. If that is spoilt, the block is given up."""
        try:
            yield
        except ModelUnavailableError as error:
            if not self.fault:
                self._watch_model()
                self._fail(error)

    def close(self) -> None:
        with self._progress:
            self._closing = True
            self._progress.notify_all()
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        caches: list[VectorCache] = []  # a connection serves one thread
        while self._step(caches):
            pass
        for cache in caches:
            cache.close()

    def _next(self) -> IndexJob | None:
        may_build_large = sum(job.is_large for job in self._busy) < _THREADS - 1

        def is_ready(job: IndexJob) -> bool:
            if job.stages is None or job.must_build:
                return may_build_large or not job.is_large
            return bool(job.missing) and not self._has_model

        waiting = (job for job in self._jobs.values() if not (job.complete or job in self._busy))
        # Least work first, so that one project's edit never waits for another's cold build.
        return min(filter(is_ready, waiting), key=lambda job: len(job.missing), default=None)

    def _step(self, caches: list[VectorCache]) -> bool:
        with self._progress:
            job = self._next() if self.embedder and not self.fault else None
            if self._closing:
                return False
            if job is None and (self.embedder or self.fault or self._has_model):
                # A model that arrives is loaded then, and not when a prompt already needs it.
                if not self._progress.wait(_RETRY_SECONDS if self.fault else None):
                    self.retry_if_model_changed()
                return True
            takes_model = job is None or not (job.stages is None or job.must_build)
            self._has_model |= takes_model
            self._busy.update(filter(None, [job]))
        if job is None or self.embedder is None:
            self._load_model()
        else:
            try:
                with self._opening:
                    caches[:] = caches or [VectorCache(self.embedder.model)]
                if takes_model or job.stages is None:
                    with self.noting_damage():
                        self._gather(job, self.embedder, caches[0])
                else:
                    _build(job, self.embedder)
            except Exception as error:
                _log.exception("an index could not be built")
                job.fault = Fault(f"the index could not be built: {error!r}", "see daemon.log")
                job.complete = True
        with self._progress:
            self._has_model &= not takes_model
            self._busy -= {job}
            self._progress.notify_all()
        return True

    def _watch_model(self) -> None:
        watch = FileWatch()
        for path in self.model.paths:
            watch.add(str(self.model_folder / path))
        if self.model.adapter:
            watch.add(str(self.model.adapter))
            watch.add(str(data.fitted(trained.FILE)))
        self._model_watch = watch

    def _fail(self, error: ModelUnavailableError) -> None:
        _log.warning("matching by meaning is off: %s", error)
        self.fault = Fault(error.reason, error.remedy)

    def _load_model(self) -> None:
        self._watch_model()
        started = time.monotonic()
        try:
            embedder = Embedder(self.model, self.model_folder)
            trained.trained_with(embedder.model)  # the bundled ways would score worse without it
            self.embedder = embedder
            _log.info("loaded %s in %.1f s", self.model.name, time.monotonic() - started)
        except ModelUnavailableError as error:
            self._fail(error)

    def _gather(self, job: IndexJob, embedder: Embedder, cache: VectorCache) -> None:
        is_first_step = job.stages is None
        if job.stages is None:
            job.stages = job.matcher.stages(job.changed)
            wanted = list(dict.fromkeys(text for stage in job.stages for text in stage))
            job.vectors = cache.get(wanted)
            job.missing = [text for text in wanted if text not in job.vectors]
            job.wanted = len(wanted)
        else:
            # Another job may have embedded some of them since.
            vectors, new = cache.get_or_embed(job.missing[:_BATCH], embedder)
            job.vectors |= vectors
            job.missing = job.missing[_BATCH:]
            self.texts_embedded += new

        stage_finished = False
        while job.stages and all(text in job.vectors for text in reversed(job.stages[0])):
            del job.stages[0]
            stage_finished = True
        has_sections = any(way.section for way in job.changed)
        small = _SMALL_SECTIONS_CHARACTERS if has_sections else _SMALL_JOB_CHARACTERS
        job.takes_long |= sum(map(len, job.missing)) > small
        # Many new ways must not silence those whose vectors are there already.
        job.is_due = not job.missing or (job.takes_long and (is_first_step or stage_finished))


def _build(job: IndexJob, embedder: Embedder) -> None:
    ready = [way for way in job.changed if way.section or way.alias in job.vectors]
    is_last = not job.missing and (job.base is None or job.base.complete)
    job.is_due = False
    if job.base:
        job.amended, job.fault = job.base.built, job.base.fault
        kept = [way for version, way in job.versions.items() if version in job.base.versions]
        if isinstance(job.amended, FusedIndex) and not job.fault:
            job.publish(job.amended.amended(kept, ready, job.vectors))
    else:
        if job.index is None and _has_many_examples(job.matcher, ready):
            # A prompt that cannot wait for the lessons is still matched on the ways' own text.
            untaught = [replace(way, examples=()) for way in ready]
            job.publish(job.matcher.build(untaught, job.vectors, embedder))
        built = job.matcher.build(ready, job.vectors, embedder)
        if built or is_last:
            job.publish(built)
    if is_last:
        job.vectors = {}
        job.complete = True


def _versions(ways: Sequence[Way]) -> _Versions:
    return {(way.id, way.digest, hash(way.examples), way.locales): way for way in ways}


def _has_many_examples(matcher: Matcher, ways: Sequence[Way]) -> bool:
    """To learn from, which only the fused matcher does."""
    relevant = any(example.relevant for way in ways for example in way.examples)
    count = sum(len(way.examples) for way in ways)
    return isinstance(matcher, FusedMatcher) and relevant and count > _FEW_EXAMPLES


def _near(base: _Versions, wanted: _Versions) -> bool:
    old = [way for version, way in base.items() if version not in wanted]
    new = [way for version, way in wanted.items() if version not in base]
    if not 0 < len({way.id for way in old + new}) <= _AMENDED_WAYS:
        return False
    before, after = ({(way.id, it) for way in ways for it in way.examples} for ways in (old, new))
    return len(before ^ after) <= _AMENDED_EXAMPLES
