"""Whether a translated alias still means its own way, and no other."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from waysd.base.tables import Column, Row, print_table
from waysd.base.terminal import say
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import Target, WayInfo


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
) -> Iterator[Row]:
    """Only ways with `part` in their id are audited, but all may confuse them."""
    aliases = _aliases(scorer.catalog(target).ways.values(), language)
    audited = [alias for alias in aliases if alias[1] and part in alias[0]]
    texts, others = ([text for _, _, text in group] for group in (audited, aliases))
    cosines = scorer.cosines(target, texts, others, "multi")
    for (way, lang, _), row in zip(audited, cosines, strict=True):
        scored = [(other, code, c) for (other, code, _), c in zip(aliases, row, strict=True)]
        peers = [cosine for other, code, cosine in scored if other == way and code != lang]
        rivals = [(other, cosine) for other, _, cosine in scored if other != way]
        top = max(rivals, key=lambda rival: rival[1], default=None)
        gap = min(peers) - top[1] if top else None
        strays, blurs = min(peers) < fidelity, gap is not None and gap < gap_bar
        yield {
            "way": way,
            "lang": lang,
            "min_peer": min(peers),  # its fidelity: the lowest cosine with the way's other aliases
            "mean_peer": fmean(peers),
            "peer_count": len(peers),
            "top_confuser": top and {"way": top[0], "score": top[1]},
            "discrimination_gap": gap,
            "below_fidelity": strays,
            "below_discrimination": blurs,
            "flagged": strays or blurs,
        }


def show(entries: Sequence[Row], fidelity: float, gap_bar: float) -> None:
    flagged = [entry for entry in entries if entry["flagged"]]
    if flagged:
        figures = Column("min_peer", "fidelity", ".3f"), Column("discrimination_gap", "gap", "+.3f")
        print_table(
            [Column("way"), Column("lang"), *figures, Column("top_confuser"), Column("advice")],
            [
                {
                    **entry,
                    "top_confuser": entry["top_confuser"] and entry["top_confuser"]["way"],
                    "advice": "keep closer to the English"
                    if entry["below_fidelity"]
                    else "drop words that it shares with the confuser",
                }
                for entry in sorted(flagged, key=lambda entry: entry["min_peer"])
            ],
        )
        say()
    bars = f"{fidelity} in fidelity or {gap_bar} in gap"
    say(f"{len(flagged)} of {len(entries)} translated aliases are under {bars}.")
