"""Four questions about ways: what they cost, and which never fire, just miss or are vetoed."""

from typing import Any

from waysd.base.wording import one_line
from waysd.corpus.roots import Corpus
from waysd.engine import rendering
from waysd.history.reports.histories import Histories, WayHistory, ranked
from waysd.history.reports.selection import Selection
from waysd.lint.places import corpus_of
from waysd.record import stored
from waysd.workspace import switches
from waysd.workspace.eligibility import switched_off
from waysd.workspace.fitting import fit
from waysd.workspace.settings.layers import installed_roots, read_settings

Row = dict[str, Any]

_SHOWN = ("fired", "redisclosed")
_PROMPT_WIDTH = 80
_SPANS = 3


def installed(project: str) -> tuple[Corpus, frozenset[str]]:
    """The ways on disk today, and those of them that are off. It needs no daemon and no model."""
    settings = read_settings(project)
    places = installed_roots(project, imports=True)
    corpus = corpus_of(places, settings)
    settings = fit(settings, (), corpus.ways.values()).settings
    off = {
        way.id
        for way in corpus.ways.values()
        if switched_off(way, settings.users_own) or switched_off(way, settings.of(way))
    }
    return corpus, switches.load().in_force(project).muted | off


def tokens(selection: Selection, corpus: Corpus) -> list[Row]:
    rows: list[Row] = [
        {
            "way": way,
            "tokens": (spent := history.tokens + _estimate(way, history, corpus)),
            "fires": history.count("fired"),
            "redisclosures": history.count("redisclosed"),
            "checks": history.count("check"),
            "tokens_each": round(spent / showings),
            "unpriced": history.unpriced_ways + history.unpriced_checks,
        }
        for way, history in Histories(selection.events()).items()
        if (showings := history.count(*_SHOWN, "check"))
    ]
    total = sum(row["tokens"] for row in rows) or 1
    return _by("tokens", [row | {"share": row["tokens"] / total} for row in rows])


def _estimate(way_id: str, history: WayHistory, corpus: Corpus) -> int:
    """Showings logged with no cost are priced from today's file, if there is one."""
    way, check = corpus.ways.get(way_id), corpus.checks.get(way_id)
    way_cost = rendering.estimated_tokens(rendering.render(way) if way else "")
    text = rendering.render_check(check, anchored=False) if check else ""
    check_cost = rendering.estimated_tokens(text)
    return history.unpriced_ways * way_cost + history.unpriced_checks * check_cost


def unused(selection: Selection, corpus: Corpus, off: frozenset[str]) -> list[Row]:
    histories, rows = Histories(selection.events()), []
    silent = "never came close" if histories or selection.has_sessions() else "no data"
    for way in corpus.ways.values():
        history = histories.get(way.id, WayHistory())
        if not history.count(*_SHOWN, "pulled"):
            seen = (f"{k.replace('_', ' ')} ({n:,})" for k, n in ranked(history.outcomes).items())
            unbroken = "a rule that saw no breach" if way.rule and silent != "no data" else silent
            why = "switched off" if way.id in off else ", ".join(seen) or unbroken
            rows.append({"way": way.id, "root": way.root.name, "why": why, "path": way.path})
    return rows


def near_misses(selection: Selection, at_least: int) -> list[Row]:
    rows = [
        {
            "way": way,
            "near_misses": history.count("near_miss"),
            "fires": history.count(*_SHOWN),
            "mean_margin": history.margin_sum / history.margins if history.margins else None,
            "least_margin": history.closest[0] if history.closest else None,
            "closest_prompt": _prompt(history.closest[1]) if history.closest else None,
        }
        for way, history in Histories(selection.events()).items()
        if history.count("near_miss") >= at_least
    ]
    return _by("near_misses", rows)


def _prompt(frame: str) -> str | None:
    return one_line(stored.text_of(frame), _PROMPT_WIDTH) or None


def vetoed(selection: Selection, at_least: int) -> list[Row]:
    rows = [
        {
            "way": way,
            "vetoes": vetoes,
            "keyword_fires": history.keyword_showings,
            "veto_rate": vetoes / (vetoes + history.keyword_showings),
            "spans": ranked(history.vetoed_spans, _SPANS),
        }
        for way, history in Histories(selection.events()).items()
        if (vetoes := history.count("keyword_gated")) >= at_least
    ]
    return _by("vetoes", rows)


def _by(key: str, rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-row[key], row["way"]))
