"""`ways tune stats`, for people."""

from collections.abc import Mapping

from waysd.base.tables import Column, print_table
from waysd.base.terminal import say
from waysd.base.wording import some
from waysd.history.reports.histories import ranked
from waysd.history.reports.stats import SIZES, Json

_TOP, _TOP_PER_MODEL = 10, 3
_BAR_WIDTH = 20


def show(stats: Json) -> None:
    nouns = {"sessions": "session", "way_fires": "fire", "redisclosures": "re-disclosure"}
    totals = [some(stats[key], noun) for key, noun in nouns.items()]
    say(", ".join(totals), f"; about {some(stats['tokens'], 'token')}" if stats["tokens"] else "")
    _bars("way", "fires", stats["by_way"], _TOP)
    _bars("trigger", "fires", stats["by_trigger"])
    _models(stats)
    if calls := stats["ways_per_invocation"]:
        say()
        figures = [Column(key, format=",") for key in ("invocations", *SIZES, "max")]
        rows = ({"channel": channel} | row for channel, row in calls.items())
        print_table([Column("channel", "ways in one call"), *figures], rows)
    _bars("check", "fires", stats["by_check"], _TOP)
    _bars("way", "near misses", stats["decisions"]["near_miss_leaders"], whole=False)
    _bars("switched off by", "discarded", stats["discarded"])
    judge = stats["decisions"]["judge"]
    if judge["judged"] or judge["fallbacks"]:
        passed = f"The judge passed {judge['passed']:,} of {judge['judged']:,}"
        say(f"\n{passed}, and gave no answer {some(judge['fallbacks'], 'time')}.")
    if late := stats["taken_back"]:
        say(f"\nNot counted: {some(late, 'fire')} that came too late to reach the agent.")


def _bars(
    subject: str, unit: str, counts: Mapping[str, int], limit: int | None = None, whole: bool = True
) -> None:
    """Shares make sense only of counts that are `whole`."""
    if not counts:
        return
    total, most = sum(counts.values()), max(counts.values())
    rows = (
        {"name": name, "n": n, "share": n / total, "bar": "█" * max(_BAR_WIDTH * n // most, 1)}
        for name, n in ranked(counts, limit).items()
    )
    share = [Column("share", format=".0%")] if whole else []
    say()
    print_table([Column("name", subject), Column("n", unit, ","), *share, Column("bar", " ")], rows)


def _models(stats: Json) -> None:
    rows = []
    for model, counts in stats["by_model"].items():
        fires = {way: models.get(model, 0) for way, models in stats["by_way_model"].items()}
        top = ", ".join(f"{way} ({n:,})" for way, n in ranked(fires, _TOP_PER_MODEL).items())
        rows.append({"model": model, **counts, "top_ways": top})
    if rows:
        say()
        figures = Column("fires", format=","), Column("redisclosures", "re-disclosures", ",")
        print_table([Column("model"), *figures, Column("top_ways")], rows)
