"""The multilingual lane alone, indexed as the daemon would."""

from waysd.engine.frame import Frame, Lane
from waysd.matching.multilingual import MultilingualMatcher

BAR = 0.5


def finished(indexer, matcher, ways):
    job = indexer.job_for(matcher, ways)
    indexer.wait(job, 200, even_if_slow=True)
    assert indexer.fault is None
    assert job.complete
    return job


class Indexed:
    def __init__(self, indexer, ways, language, selective):
        self.index = finished(indexer, MultilingualMatcher(language, selective), ways).index
        self.ids = {way.id for way in ways}

    def scores(self, prompt):
        return self.index.score(Frame(Lane.PROMPT, prompt), self.ids, ())

    def fired(self, prompt):
        return {way for way, s in self.scores(prompt).by_way.items() if s.probability >= BAR}

    def best(self, prompt):
        by_way = self.scores(prompt).by_way
        return max(by_way, key=lambda way: by_way[way].probability)
