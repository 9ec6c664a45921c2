"""Whether a translated alias still means its own way, and no other."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from waysd.base.tables import Column, print_table
from waysd.base.terminal import say
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import Target, WayInfo


@dataclass(frozen=True, slots=True)
class Confuser:
    way: str
    score: float


@dataclass(frozen=True, slots=True)
class LocaleEntry:
    way: str
    lang: str
    min_peer: float  # its fidelity: the lowest cosine with the way's other aliases
    mean_peer: float
    peer_count: int
    top_confuser: Confuser | None
    discrimination_gap: float | None
    below_fidelity: bool
    below_discrimination: bool
    flagged: bool


@dataclass(frozen=True, slots=True)
class Audit:
    fidelity_threshold: float
    discrimination_threshold: float
    entries: list[LocaleEntry]


def _aliases(ways: Iterable[WayInfo], language: str) -> list[tuple[str, str, str]]:
    """Way, language and text, with no language for English. `pt` and `pt-BR` go together."""
    base = language.partition("-")[0]
    return [
        (way.id, lang, text)
        for way in ways
        if way.alias
        for lang, text in {"": way.alias, **way.locales}.items()
        if lang.partition("-")[0] in ("", base)
    ]


def audit(
    scorer: Scorer, target: Target, language: str, part: str, fidelity: float, gap_bar: float
) -> Audit:
    """Only ways with `part` in their id are audited, but all may confuse them."""
    aliases = _aliases(scorer.catalog(target).ways.values(), language)
    audited = [alias for alias in aliases if alias[1] and part in alias[0]]
    texts, others = ([text for _, _, text in group] for group in (audited, aliases))
    cosines = scorer.cosines(target, texts, others, "multi")
    entries = []
    for (way, lang, _), row in zip(audited, cosines, strict=True):
        scored = [(other, code, c) for (other, code, _), c in zip(aliases, row, strict=True)]
        peers = [cosine for other, code, cosine in scored if other == way and code != lang]
        rivals = (Confuser(other, cosine) for other, _, cosine in scored if other != way)
        top = max(rivals, key=lambda rival: rival.score, default=None)
        gap = min(peers) - top.score if top else None
        strays, blurs = min(peers) < fidelity, gap is not None and gap < gap_bar
        figures = min(peers), fmean(peers), len(peers)
        entries.append(LocaleEntry(way, lang, *figures, top, gap, strays, blurs, strays or blurs))
    return Audit(fidelity, gap_bar, entries)


def show(found: Audit) -> None:
    flagged = [entry for entry in found.entries if entry.flagged]
    if flagged:
        figures = [Column("fidelity", format=".3f"), Column("gap", format="+.3f")]
        print_table(
            [Column("way"), Column("lang"), *figures, Column("top_confuser"), Column("advice")],
            [
                {
                    "way": entry.way,
                    "lang": entry.lang,
                    "fidelity": entry.min_peer,
                    "gap": entry.discrimination_gap,
                    "top_confuser": entry.top_confuser and entry.top_confuser.way,
                    "advice": "keep closer to the English"
                    if entry.below_fidelity
                    else "drop words that it shares with the confuser",
                }
                for entry in sorted(flagged, key=lambda entry: entry.min_peer)
            ],
        )
        say()
    bars = f"{found.fidelity_threshold} in fidelity or {found.discrimination_threshold} in gap"
    say(f"{len(flagged)} of {len(found.entries)} translated aliases are under {bars}.")
