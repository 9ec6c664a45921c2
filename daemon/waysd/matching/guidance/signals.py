"""How much each section has in common with a prompt or a tool call."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from waysd.base.project import relatives
from waysd.engine.evidence import Topic
from waysd.engine.frame import Frame, Lane
from waysd.engine.way import Way
from waysd.engine.words import stems
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.fused.cutting import cut
from waysd.matching.guidance.cues import commands_of, cues_of, identifiers_in, paths_in
from waysd.matching.guidance.repository import NamedPaths, Repository
from waysd.matching.guidance.weights import SIGNALS
from waysd.matching.logistic import Floats
from waysd.matching.text import collapse

_PASSAGE_CHARACTERS, _SHORTEST_TAIL, _MAX_PASSAGES = 350, 60, 24
_COMMAND_CHARACTERS = 300  # a long call is mostly its data
_PROMPT_CHARACTERS = 1_500
_SHORT_PROMPT_CHARACTERS = 300
_HEADING_WEIGHT = 3
_UNKNOWN_WORD_RARITY = 1.5
# The sizes of file that the weights have seen. A smaller one is filled up with unrelated sections.
_FEWEST, _USUAL, _MOST = 15, 30, 80
_UNRELATED_MEANING = 0.15
_USUAL_CHARACTERS = 400
_DEMAND = re.compile(
    r"(?i)\b(?:must|never|always|do not|don't|required|important|critical|before|after|avoid|should"
    r"|ensure|prefer)\b"
)
_BEFORE_COMMIT = re.compile(
    r"(?i)\b(?:pre-?(?:commit|pr\b|push)"
    r"|before (?:every |each |any |you |a )?(?:commit|push|pr\b|creat|open|submit))"
)
_COMMITTING = frozenset({"git commit", "git push", "gh pr"})
_ASKS_TO_COMMIT = re.compile(r"(?i)\b(?:commit|push|pr)\b")


def moment_of(lane: Lane) -> str:
    return "prompt" if lane.is_prose else "command" if lane is Lane.COMMAND else "file"


def passages(ways: Sequence[Way]) -> list[list[str]]:
    """What is embedded of each section."""
    return list(map(_passages, ways, _headings(ways)))


def _passages(way: Way, heading: str) -> list[str]:
    plain = collapse(re.sub(r"[`*|]+", " ", _without_headings(way)))
    starts = range(0, max(len(plain) - _SHORTEST_TAIL, 1), _PASSAGE_CHARACTERS)[:_MAX_PASSAGES]
    return [f"{heading}: {plain[at : at + _PASSAGE_CHARACTERS]}" for at in starts]


def _headings(ways: Sequence[Way]) -> list[str]:
    """Less a file's title, which says nothing of one section."""
    trails = [(way.path, way.section.headings if way.section else ()) for way in ways]
    in_file = Counter(path for path, _ in trails)
    under = Counter((path, trail[:1]) for path, trail in trails)
    titles = {(path, top) for (path, top), count in under.items() if 2 * count > in_file[path]}
    return [" > ".join(((at, it[:1]) in titles and it[1:]) or it) for at, it in trails]


def _without_headings(way: Way) -> str:
    return re.sub(r"(?m)^#+ .*", "", way.body)


@dataclass(frozen=True, slots=True)
class Work:
    """What a frame is about."""

    lane: Lane
    text: str
    gist: str  # of a shell call, only its commands
    paths: frozenset[str]
    commands: frozenset[str] = frozenset()

    @classmethod
    def of(cls, frame: Frame, top: str) -> "Work":
        lane = frame.lane
        if frame.path:
            inside = relatives(frame.path, frame.project, frame.cwd, top)[:1]
            return cls(lane, "".join(inside), "".join(inside), frozenset(inside))
        text = (frame.command or frame.text).replace(f"{top}/", "")
        text = text[: _PROMPT_CHARACTERS if lane.is_prose else _COMMAND_CHARACTERS]
        if lane.is_prose:
            return cls(lane, text, text, paths_in(text))
        commands = commands_of(frame.command)
        return cls(lane, text, " ".join(sorted(commands)), paths_in(text), commands)


class _Postings:
    """For each key, a weight for each section that has it."""

    def __init__(self, sections: Sequence[Mapping[str, float]]) -> None:
        self._size = len(sections)
        self._rows: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for row, weights in enumerate(sections):
            for key, weight in weights.items():
                self._rows[key][row] = weight

    def total(self, keys: Mapping[str, float]) -> Floats:
        sums = [0.0] * self._size
        for key in sorted(keys.keys() & self._rows.keys()):
            for row, weight in self._rows[key].items():
                sums[row] += weight * keys[key]
        return np.array(sums)

    def best(self, keys: Iterable[str]) -> Floats:
        best = np.zeros(self._size)
        for key in keys:
            for row, weight in self._rows.get(key, {}).items():
                best[row] = max(best[row], weight)
        return best


def _shared_out(sections: Sequence[frozenset[str]]) -> list[dict[str, float]]:
    """A cue tells less, the more sections name it."""
    counts = Counter(cue for cues in sections for cue in cues)
    return [{cue: 1 / counts[cue] for cue in cues} for cues in sections]


class Signals:
    def __init__(
        self,
        ways: Sequence[Way],
        vectors: Mapping[str, Vectors],
        embedder: Embedder,
        repository: Repository,
    ) -> None:
        self.ids = [way.id for way in ways]
        self._embedder, self._common_words = embedder, repository.common_words
        texts = passages(ways)
        self._vectors = np.array([vectors[text] for each in texts for text in each])
        self._starts = np.cumsum([0, *map(len, texts[:-1])])

        headings = list(map(stems, _headings(ways)))
        counts = [
            Counter(stems(_without_headings(way)) + _HEADING_WEIGHT * heading)
            for way, heading in zip(ways, headings, strict=True)
        ]
        size = max(len(ways), _FEWEST)
        spread = Counter(word for each in counts for word in each)
        self._rarity = {word: math.log((size + 1) / (n + 0.5)) for word, n in spread.items()}
        self._words = _Postings([self._unit(each) for each in counts])
        self._headings = _Postings([self._shares(set(heading)) for heading in headings])

        cues = [cues_of(way.body) for way in ways]
        commands = _shared_out([each.commands | each.lone_words for each in cues])
        self._commands = _Postings(commands)
        self._headed_commands = _Postings(
            [
                {command: 1.0 for command in named if not set(heading).isdisjoint(stems(command))}
                for named, heading in zip(commands, headings, strict=True)
            ]
        )
        self._identifiers = _Postings(_shared_out([each.identifiers for each in cues]))
        self._index_paths([each.paths for each in cues], repository)

        self._before_commit = np.array([bool(_BEFORE_COMMIT.search(way.body)) for way in ways])
        self._constant = {
            "demands": np.log1p([len(_DEMAND.findall(way.body)) for way in ways]),
            "size": np.log(np.clip([len(way.body) for way in ways], 50, 5000) / _USUAL_CHARACTERS),
            "sections": np.full(len(ways), math.log(min(size, _MOST) / _USUAL)),
        }

    def _index_paths(self, paths: Sequence[frozenset[str]], repository: Repository) -> None:
        """A path tells less, the more files it stands for. One that names none may yet be made."""
        named = frozenset().union(*paths)
        counts, files = repository.counts(named), max(len(repository.files), 100)
        self._named_paths, self._real_paths = NamedPaths(named), set(counts)
        narrowness = {path: 1 - math.log(counts[path] or 1, files) for path in named}
        self._paths = _Postings(
            [{p: narrowness[p] * n**0.5 for p, n in each.items()} for each in _shared_out(paths)]
        )

    def _unit(self, counts: Mapping[str, int]) -> dict[str, float]:
        weights = {
            word: (1 + math.log(count)) * self._rarity.get(word, _UNKNOWN_WORD_RARITY)
            for word, count in counts.items()
        }
        length = math.hypot(*weights.values()) or 1
        return {word: weight / length for word, weight in weights.items()}

    def _shares(self, words: set[str]) -> dict[str, float]:
        total = math.fsum(self._rarity[word] for word in words)
        return {word: self._rarity[word] / total for word in words}

    def _likeness(self, text: str) -> Floats:
        return self._words.total(self._unit(Counter(stems(text))))

    def topic(self, prompt: str) -> Topic:
        [asked] = self._embedder.embed([cut(prompt).embedded])  # as for ways, so it is done once
        meaning = np.maximum.reduceat(self._vectors @ asked, self._starts)
        pairs = zip(self.ids, meaning, self._likeness(prompt[:_PROMPT_CHARACTERS]), strict=True)
        return {way: (round(float(a), 3), round(float(b), 3)) for way, a, b in pairs}

    def table(self, work: Work, topic: Topic) -> Floats:
        """Sections by SIGNALS."""
        pairs = (topic.get(it, (_UNRELATED_MEANING, 0.0)) for it in self.ids)
        meaning, words = zip(*pairs, strict=True)
        usual = fmean([*meaning, *[_UNRELATED_MEANING] * (_FEWEST - len(meaning))])
        is_on_file = moment_of(work.lane) == "file"
        paths = {named for path in work.paths for named in self._named_paths.naming(path)}
        folders = set(stems(work.text.rpartition("/")[0])) if is_on_file else set()
        is_short = work.lane.is_prose and len(work.text) < _SHORT_PROMPT_CHARACTERS
        commits = work.commands & _COMMITTING or (is_short and _ASKS_TO_COMMIT.search(work.text))
        commands = self._commands.best(work.commands)
        identifiers = self._identifiers.total(dict.fromkeys(identifiers_in(work.text), 1))
        likeness = self._likeness(work.text)
        columns: dict[str, ArrayLike] = {
            **self._constant,
            "meaning": meaning,
            "meaning_lead": [each - usual for each in meaning],
            "prompt_words": words,
            "words": likeness if work.gist == work.text else self._likeness(work.gist),
            "all_words": likeness,
            "heading": self._headings.total(dict.fromkeys(stems(work.gist), 1)),
            "path": self._paths.best(paths if is_on_file else paths & self._real_paths),
            "identifiers": np.minimum(identifiers, 2),
            "command": commands,
            "any_command": commands > 0,
            "command_in_heading": self._headed_commands.best(work.commands),
            "before_commit": self._before_commit * bool(commits),
            "folder_in_heading": self._headings.best(folders - self._common_words) > 0,
            "edit": work.lane is Lane.FILE,
        }
        table = np.empty((len(self.ids), len(SIGNALS)))
        for column, name in enumerate(SIGNALS):
            table[:, column] = columns[name]
        return table
