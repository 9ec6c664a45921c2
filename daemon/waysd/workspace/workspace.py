"""One project's ways and settings, and the step from a frame to evidence."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from waysd.base.errors import Fault, Problem, UserError
from waysd.base.project import Project
from waysd.corpus.roots import Corpus
from waysd.corpus.scan import Scan
from waysd.engine.evidence import ABOUT_TEXT, Evidence, Facts, Topic
from waysd.engine.frame import Frame
from waysd.engine.habits import USUAL
from waysd.engine.lanes import Lane, Meaning
from waysd.engine.rules.values import Rule
from waysd.engine.scores import RegexHit, Scores
from waysd.engine.settings import Settings
from waysd.engine.way import Kind, Root, Way
from waysd.matching.guidance.matcher import SectionIndex, SectionMatcher
from waysd.matching.identifiers import vouched
from waysd.matching.language import is_foreign
from waysd.matching.shell.reads import files_shown
from waysd.matching.text import is_machine_made
from waysd.matching.triggers import Triggers
from waysd.workspace.eligibility import Eligibility, Roster
from waysd.workspace.go_ahead import with_offer
from waysd.workspace.indexer import Indexer, IndexJob
from waysd.workspace.learnt import NOTHING, Learnt, Teacher
from waysd.workspace.settings.layers import SettingsFile
from waysd.workspace.settings.reading import Layer
from waysd.workspace.switches import Silence
from waysd.workspace.team import Team, left_to_host
from waysd.workspace.variant import IN_FORCE, Variant

AGENT = frozenset({"agent"})
DECIDING_SETTINGS = {
    *("enabled", "bundled", "disabled_domains", "ways", "default_scope"),
    *("matcher", "semantic_bash", "semantic_fire_probability"),
}
_UNANNOUNCED_SECONDS = 2.0
SECTION_LANES = (Lane.PROMPT, Lane.TASK, Lane.COMMAND, Lane.FILE, Lane.READ)


@dataclass(frozen=True, slots=True)
class Place:
    resolved: Project  # empty: the shared ways alone
    claude_dir: str
    variant: Variant = IN_FORCE
    files: tuple[SettingsFile, ...] = ()  # the session's folders may add to the project's

    @property
    def project(self) -> str:
        return self.resolved.top


@dataclass(frozen=True, eq=False)
class Workspace:
    place: Place
    layers: tuple[Layer, ...]
    scans: tuple[Scan, ...]
    settings: Settings
    corpus: Corpus
    job: IndexJob
    multilingual_job: IndexJob | None
    learnt: Learnt = NOTHING
    # Under a variant, the installed ways. An edit of one is tried with what that one was taught.
    installed: Mapping[str, Way] | None = None
    trusted_folders: frozenset[str] = frozenset()  # of the project's
    misnamed: tuple[Problem, ...] = ()  # ids in the settings that are not those of one way
    disregarded: tuple[Problem, ...] = ()  # settings of an untrusted project
    unread_roots: tuple[Problem, ...] = ()
    # With the encoder that the sections' weights were fitted with, whatever the matcher.
    section_indexer: Callable[[], Indexer] = field(kw_only=True)
    section_job: IndexJob | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if sections := [way for way in self.corpus.ways.values() if way.section]:
            job = self.section_indexer().job_for(SectionMatcher(self.place.project), sections)
            object.__setattr__(self, "section_job", job)

    @property
    def trusted(self) -> bool:
        """Said of the project's top."""
        return self.place.project in self.trusted_folders

    def trusts(self, root: Root) -> bool:
        return not root.project or root.project in self.trusted_folders

    def problems(self) -> list[Problem]:
        presets = self.settings.refire_presets
        return [
            *(problem for layer in self.layers for problem in layer.problems),
            *self.misnamed,
            *self.unread_roots,
            *self.disregarded,
            *self.corpus.problems,
            *(
                Problem(way.path, way.refire_line, f"unknown preset `{way.refire}`; 0.15 is used")
                for way in self.corpus.ways.values()
                if isinstance(way.refire, str) and way.refire not in presets
            ),
        ]

    @cached_property
    def doubts(self) -> list[Problem]:
        """While there is one, no text is stored."""
        return [problem for layer in self.layers for problem in layer.doubts]

    @cached_property
    def losses(self) -> list[Problem]:
        """The other problems by which something that was written does not hold."""
        errors = [problem for problem in self.problems() if not problem.is_warning]
        doubts = set(self.doubts)
        return [each for each in dict.fromkeys([*errors, *self.disregarded]) if each not in doubts]

    @cached_property
    def only_interrupts(self) -> bool:
        """An untrusted project has switched ways off, which leaves the user's interrupts."""
        settings = self.settings
        is_off_here = settings.users_own.enabled and not settings.enabled
        return is_off_here and any(map(settings.is_users_interrupt, self.corpus.ways.values()))

    @property
    def jobs(self) -> list[IndexJob]:
        return [job for job in (self.job, self.multilingual_job, self.section_job) if job]

    @property
    def faults(self) -> list[Fault]:
        return [fault for job in self.jobs for fault in (job.indexer.fault, job.fault) if fault]

    @property
    def is_indexed(self) -> bool:
        return all(job.complete for job in self.jobs)

    @property
    def fit(self) -> int | None:
        """The number of the fit that has a say in these ways' scores."""
        return self._teacher.fit if self.settings.matcher == "fused" else None

    @cached_property
    def _teacher(self) -> Teacher:
        installed = self.installed or {}
        return Teacher(
            self.learnt, [installed.get(at, way) for at, way in self.corpus.ways.items()]
        )

    @property
    def index_state(self) -> str:
        is_read = not any(scan.is_pending for scan in self.scans)
        if is_read and self.is_indexed and not self.faults:
            return "complete"
        return "partial" if self.job.index else "none"

    @cached_property
    def changed_settings(self) -> dict[str, Any]:
        """Those that decide whether a way may fire and how high it must score, as JSON."""
        return self.settings.model_dump(
            mode="json", include=DECIDING_SETTINGS, exclude_defaults=True
        )

    @cached_property
    def broken_files(self) -> list[str]:
        return sorted({each.file for each in self.corpus.problems if not each.is_warning})[:20]

    def wait_for_index(self, seconds: float, *, even_if_slow: bool = False) -> None:
        give_up = time.monotonic() + seconds
        for job in self.jobs:
            job.indexer.wait(job, give_up - time.monotonic(), even_if_slow=even_if_slow)

    def wait_for_sections(self, frame: Frame, seconds: float) -> None:
        """A call has no second chance, and a nested file is first read when one reaches it."""
        if (job := self.section_job) and not job.complete and frame.lane in SECTION_LANES:
            job.indexer.wait(job, seconds)

    @cached_property
    def listens_to_tools(self) -> bool:
        """Whether anything could fire on the quiet lanes."""
        return bool(self.corpus.postchecks) or any(w.tool_name for w in self.corpus.ways.values())

    @cached_property
    def has_macros(self) -> bool:
        return any(way.macro for way in self.corpus.ways.values())

    @cached_property
    def rules(self) -> list[Rule]:
        return [way.rule for way in self.corpus.ways.values() if way.rule]

    @cached_property
    def read_ways(self) -> frozenset[str]:
        """Those that a read can fire. Claude Code loads its own rules; Copilot's are for edits."""
        return frozenset(
            way.id
            for way in self.corpus.ways.values()
            if (way.paths and way.kind in (Kind.WAY, Kind.CURSOR_RULE))
            or way.tool_name
            or (way.section and not way.section.is_overview)
            if not (way.rule or way.interrupt or way.id in self.settings.interrupt)
        )

    def on_reading(self, frame: Frame) -> frozenset[str]:
        return self.read_ways if frame.habits.loads_rules else self._read_ways_and_rules

    @cached_property
    def _claude_rules(self) -> list[Way]:
        return [way for way in self.corpus.ways.values() if way.kind is Kind.CLAUDE_RULE]

    @cached_property
    def _read_ways_and_rules(self) -> frozenset[str]:
        rules = (way for way in self._claude_rules if way.paths)
        return self.read_ways | {way.id for way in rules if way.id not in self.settings.interrupt}

    def ignores(self, frame: Frame) -> bool:
        if frame.lane is Lane.POST_TOOL and frame.habits.has_mute_events:
            return False
        if frame.lane is Lane.READ:
            return not self.on_reading(frame)
        if frame.lane is Lane.STOP:
            return not any(rule.before_stop for rule in self.rules)
        if frame.lane is Lane.POST_TOOL and (not frame.tool or not self.listens_to_tools):
            return not any(rule.output for rule in self.rules)  # a batch names no tool
        return frame.lane.rules.quiet and not self.listens_to_tools

    def uses_index(self, frame: Frame) -> bool:
        meaning = Meaning.NONE if self.only_interrupts else frame.lane.rules.meaning
        if meaning in (Meaning.NONE, Meaning.PROSE):
            return meaning is Meaning.PROSE
        return self.settings.reads_bash_as_prose and (
            meaning is Meaning.OPTIONAL or any(check.alias for check in self.corpus.checks.values())
        )

    def examine(
        self,
        frame: Frame,
        silence: Silence,
        scopes: frozenset[str] = AGENT,
        facts: Facts | None = None,
        scores: Scores | None = None,
        topic: Topic | None = None,
    ) -> Evidence:
        """Every caller that wants to know what matches comes through here.

        `topic` is that of the prompt that led to a tool call.
        """
        lane, rules, facts = frame.lane, frame.lane.rules, facts or Facts()
        ways = self._ways.eligible(silence, scopes, facts, frame.project)
        if frame.habits is not USUAL or self._claude_rules:
            ways = list(filter(frame.habits.has_use_for, ways))
        if self.only_interrupts:
            hits = Triggers(frame, facts=facts).hits(ways) if rules.interrupts else {}
            hits = {way: hit for way, hit in hits.items() if hit.on_the_act}
            return Evidence(lane, [way for way in ways if way.id in hits or way.rule], hits)
        if lane is Lane.READ:
            ways = [way for way in ways if way.section or way.id in self.on_reading(frame)]
        if lane.is_prose and "trigger" not in rules.triggers:
            ways = [way for way in ways if not way.state_trigger]
        is_blank = lane.is_prose and not frame.text.strip()
        if not rules.subject or is_blank or (rules.submitted and is_machine_made(frame.text)):
            return Evidence(lane, ways)
        triggers = Triggers(frame, on_descriptions=self.settings.reads_bash_as_prose, facts=facts)
        covers = self._team.covers(facts, frame.project) if ways else []
        unheard = self._team.unheard(covers, ways, silence) if ways else []
        if lane is Lane.READ:
            unheard = [way for way in unheard if way.section or way.id in self.on_reading(frame)]
        matched = [*ways, *unheard] if unheard else ways
        hits = triggers.hits(matched)
        if lane is Lane.COMMAND and frame.habits.reads_by_shell:
            hits = self._hits_by_reading(frame, matched, facts) | hits
        has_checks = rules.checks or (lane is Lane.POST_TOOL and frame.habits.has_mute_events)
        checks = self._checks.eligible(silence, scopes, facts, frame.project) if has_checks else ()
        are_given = scores is not None
        if scores is None:
            scores = self._score(frame, matched, hits) if self.uses_index(frame) else Scores()
        subject = " ".join([frame.text, frame.command, frame.path.removeprefix(frame.project)])
        check_hits = triggers.hits(checks) if rules.checks else {}
        found = Evidence(lane, ways, hits, scores, checks, check_hits, subject=subject)
        if covers or unheard:
            hosted = left_to_host(covers, frame, triggers)
            found = replace(found, covers=covers, unheard=unheard, left_to_host=hosted)
        if self.section_job and lane in SECTION_LANES:
            with self.section_job.indexer.noting_damage():
                found = self._with_sections(found, frame, self.section_job, facts, topic or {})
        if not lane.is_prose:
            return found
        look_up = partial(self._corrections, frame.text)
        found = replace(found, corrected=facts.ask("corrections", look_up))

        def as_typed(offer: Frame) -> Evidence:
            its_facts = Facts(facts.ask("of the offer", dict))
            return self.examine(offer, silence, scopes, its_facts, Scores() if are_given else None)

        return with_offer(found, frame, self.settings, as_typed)

    def _hits_by_reading(
        self, frame: Frame, ways: Sequence[Way], facts: Facts
    ) -> dict[str, RegexHit]:
        """As if the files that a command shows were read with a tool."""
        wanted = [way for way in ways if way.paths and way.id in self.on_reading(frame)]
        find = partial(files_shown, frame.command, frame.cwd, frame.project)
        if not (wanted and (paths := facts.ask(f"{ABOUT_TEXT}shown", find))):
            return {}
        read = replace(
            frame, lane=Lane.READ, text="", typed="", path=paths[0], other_paths=(*paths[1:],)
        )
        return Triggers(read, facts=Facts(facts.ask(f"{ABOUT_TEXT}reading", dict))).hits(wanted)

    def _corrections(self, prompt: str) -> dict[str, bool]:
        with self.job.indexer.noting_damage():
            return self._teacher.corrections(prompt, self.job.indexer.embedder)
        return self._teacher.corrections(prompt, None)

    def _with_sections(
        self, found: Evidence, frame: Frame, job: IndexJob, facts: Facts, topic: Topic
    ) -> Evidence:
        index, is_prompt = job.index, frame.lane.is_prose
        was_ready = facts.ask("sections indexed", lambda: index is not None)
        if not (was_ready and isinstance(index, SectionIndex)):
            return replace(found, topic={} if is_prompt else None)
        topic = index.topic(frame.text) if is_prompt else topic
        sections = {way.id for way in (*found.ways, *found.unheard) if way.section}
        own = index.scores(frame, sections, topic)
        scores = replace(found.scores, by_way={**found.scores.by_way, **own})
        return replace(found, scores=scores, topic=topic if is_prompt else None)

    def _score(self, frame: Frame, ways: Sequence[Way], hits: Mapping[str, RegexHit]) -> Scores:
        scored: Collection[str] = {w.id for w in ways if frame.lane.is_prose or not w.state_trigger}
        keywords = [way for way, hit in hits.items() if hit.needs_floor]
        english = self._teacher.taught(self.job.index)
        other = self.multilingual_job.index if self.multilingual_job else None
        if frame.lane.rules.meaning is Meaning.FOR_CHECKS:
            other = None
        elif other and self.settings.matcher == "fused":
            # One model or the other: two would double both the time and the wrong fires.
            english, other = (None, other) if is_foreign(frame.text) else (english, None)
        scores = Scores()
        if english:
            with self.job.indexer.noting_damage():
                scores = english.score(frame, scored, keywords)
        if other:
            second = other.score(frame, scored, keywords)
            surface, tokens = scores.surface or second.surface, scores.tokens + second.tokens
            scores = replace(scores, surface=surface, tokens=tokens, multilingual=second)
        for way in (self.corpus.ways[name] for name in keywords):
            unscored = way.alias and scores.keyword_support(way.id) is None
            if unscored and (stand_in := self.job.matcher.stand_in(way, frame)):
                scores = replace(scores, by_way={**scores.by_way, way.id: stand_in})
            if self.settings.matcher == "fused":
                scores = vouched(scores, way, frame.text, self.job.indexer.embedder)
        return scores

    @cached_property
    def bundled(self) -> list[Way]:
        """With those that others replace."""
        return [way for scan in self.scans if scan.root.name == "bundled" for way in scan.ways]

    @cached_property
    def _team(self) -> Team:
        return Team(self.corpus, self.bundled, self.settings, self.place.project)

    @cached_property
    def _ways(self) -> Roster:
        return Roster(self.corpus.ways.values(), Eligibility(self.settings, self.place.project))

    @cached_property
    def _checks(self) -> Roster:
        return Roster(self.corpus.checks.values(), Eligibility(self.settings, self.place.project))


def indexing_progress(workspace: Workspace, seconds: float = 0.2) -> tuple[int, int] | None:
    """After waiting that long at most: the texts embedded and their total, or None once done."""
    workspace.wait_for_index(seconds, even_if_slow=True)
    if fault := next(iter(workspace.faults), None):
        raise UserError(f"ways cannot be scored: {fault.reason}; {fault.remedy}")
    if workspace.is_indexed:
        return None
    return sum(job.embedded for job in workspace.jobs), sum(job.total for job in workspace.jobs)


def wait_until_indexed(workspace: Workspace) -> None:
    if progress := indexing_progress(workspace, _UNANNOUNCED_SECONDS):
        from waysd.base.terminal import indexing_bar  # the daemon has no use for rich

        with indexing_bar() as update:
            while progress:
                update(*progress)
                progress = indexing_progress(workspace)
