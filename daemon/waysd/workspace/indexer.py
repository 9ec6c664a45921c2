"""The background thread that loads the model and builds indexes."""

import logging
import threading
import time
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

from waysd.base.errors import Fault
from waysd.base.reading import FileWatch
from waysd.engine.way import Way
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.embedding.model_files import Model, ModelUnavailableError
from waysd.matching.embedding.vector_cache import VectorCache
from waysd.matching.interface import Index, Matcher

_log = logging.getLogger(__name__)
_BATCH = 8
# Up to this much text is embedded in about a second: an edit or two, and worth waiting for.
_SMALL_JOB_CHARACTERS = 8_000
# Learning from more takes a good part of the time that a prompt can wait.
_FEW_EXAMPLES = 1_000


class IndexJob:
    """An index of some ways, which gets better until it is complete."""

    def __init__(self, matcher: Matcher, ways: Sequence[Way], indexer: "Indexer") -> None:
        self.indexer = indexer
        self.matcher = matcher
        self.ways = ways
        self.index: Index | None = None
        self.fault: Fault | None = None
        self.complete = False
        self.total = 0
        self.missing: list[str] = []
        self.vectors: dict[str, Vectors] = {}
        self.stages: list[list[str]] | None = None  # those not yet published
        self.is_slow = False

    @property
    def embedded(self) -> int:
        return self.total - len(self.missing)


class Indexer:
    def __init__(self, model: Model, model_folder: Path) -> None:
        self.model = model
        self.model_folder = model_folder
        # A job lives as long as a project uses it, so one that an edit outdates is abandoned.
        self._jobs: weakref.WeakValueDictionary[Hashable, IndexJob] = weakref.WeakValueDictionary()
        self._progress = threading.Condition()
        self._model_watch = FileWatch()
        self._closing = False
        self._cache: VectorCache | None = None
        self.embedder: Embedder | None = None
        self.fault: Fault | None = None
        self.texts_embedded = 0
        self._thread = threading.Thread(target=self._work, name="indexer", daemon=True)
        self._thread.start()

    def job_for(self, matcher: Matcher, ways: Sequence[Way]) -> IndexJob:
        key = matcher, tuple((way.id, way.digest, way.examples, way.locales) for way in ways)
        with self._progress:
            job = self._jobs.setdefault(key, IndexJob(matcher, ways, self))
            self._progress.notify_all()
        return job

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

    def close(self) -> None:
        with self._progress:
            self._closing = True
            self._progress.notify_all()
        self._thread.join()

    def _work(self) -> None:
        while self._step():
            pass
        if self._cache:
            self._cache.close()

    def _pending(self) -> list[IndexJob]:
        return [job for job in self._jobs.values() if not job.complete]

    def _step(self) -> bool:
        with self._progress:
            self._progress.wait_for(
                lambda: self._closing or (self._pending() if self.embedder else not self.fault)
            )
            if self._closing:
                return False
            # Least work first, so that one project's edit never waits for another's cold build.
            job = min(self._pending(), key=lambda job: len(job.missing), default=None)
        if self.embedder is None or self._cache is None:
            self._load_model()
        elif job:
            try:
                self._advance(job, self.embedder, self._cache)
            except Exception as error:
                _log.exception("an index could not be built")
                job.fault = Fault(f"the index could not be built: {error!r}", "see daemon.log")
                job.complete = True
        with self._progress:
            self._progress.notify_all()
        return True

    def _load_model(self) -> None:
        self._model_watch = FileWatch()
        for path in self.model.paths:
            self._model_watch.add(str(self.model_folder / path))
        started = time.monotonic()
        try:
            self.embedder = Embedder(self.model, self.model_folder)
            self._cache = VectorCache(self.embedder.model)
            _log.info("loaded %s in %.1f s", self.model.name, time.monotonic() - started)
        except ModelUnavailableError as error:
            _log.warning("matching by meaning is off: %s", error)
            self.fault = Fault(error.reason, error.remedy)

    def _advance(self, job: IndexJob, embedder: Embedder, cache: VectorCache) -> None:
        is_first_step = job.stages is None
        if job.stages is None:
            job.stages = job.matcher.stages(job.ways)
            wanted = list(dict.fromkeys(text for stage in job.stages for text in stage))
            job.vectors = cache.get(wanted)
            job.missing = [text for text in wanted if text not in job.vectors]
            job.total = len(wanted)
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
        is_slow = job.is_slow or sum(map(len, job.missing)) > _SMALL_JOB_CHARACTERS
        # Many new ways must not silence those whose vectors are there already.
        if not job.missing or (is_slow and (is_first_step or stage_finished)):
            ready = [way for way in job.ways if way.alias in job.vectors]
            if job.index is None and sum(len(way.examples) for way in ready) > _FEW_EXAMPLES:
                # A prompt that cannot wait for the lessons is still matched on the ways' own text.
                untaught = [replace(way, examples=()) for way in ready]
                job.index = job.matcher.build(untaught, job.vectors, embedder)
            job.index = job.matcher.build(ready, job.vectors, embedder)
            job.fault = job.index.fault if job.index else None
        job.is_slow = is_slow
        if not job.missing:
            job.vectors = {}
            job.complete = True
