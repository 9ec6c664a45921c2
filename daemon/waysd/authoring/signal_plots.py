"""The two plots of `ways author signal`."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from waysd.authoring.signal import Cosine, SignalGap
from waysd.base.terminal import plain

_EXPECTED, _OTHERS = "tab:blue", "tab:orange"
_MAX_BARS = 60  # for each model; past that, those with the worst gaps
_LABEL_CHARACTERS = 50


def distributions(scores: Sequence[Cosine], path: Path) -> None:
    models = list(dict.fromkeys(score.model for score in scores))
    figure = Figure(figsize=(9, 4 * len(models)), layout="constrained")
    for axes, model in zip(figure.subplots(len(models), squeeze=False).flat, models, strict=True):
        own = [score for score in scores if score.model == model]
        for is_expected, name, colour in (
            (False, "others", _OTHERS),
            (True, "expected", _EXPECTED),
        ):
            values = [s.score for s in own if (s.way_id == s.expected_way) == is_expected]
            if values:
                axes.hist(
                    [max(value, -0.3) for value in values],
                    bins=[step / 40 for step in range(-12, 42)],
                    density=True,
                    alpha=0.6,
                    color=colour,
                    label=f"{name} ({len(values)})",
                )
        axes.set(title=f"The expected way and all others: {model}", xlabel="cosine")
        axes.set_ylabel("density")
        axes.legend()
    _save(figure, path)


def gaps(found: Sequence[SignalGap], path: Path) -> None:
    models = list(dict.fromkeys(gap.model for gap in found))
    bars = min(len(found) // len(models), _MAX_BARS)
    figure = Figure(figsize=(11, (1.5 + 0.32 * bars) * len(models)), layout="constrained")
    for axes, model in zip(figure.subplots(len(models), squeeze=False).flat, models, strict=True):
        own = [gap for gap in found if gap.model == model]
        shown = sorted(own, key=lambda gap: (gap.gap is None, gap.gap or 0))[:_MAX_BARS]
        places = range(len(shown))
        for shift, name, colour, values in (
            (-0.2, "expected way", _EXPECTED, [gap.expected_score or 0 for gap in shown]),
            (0.2, "best rival", _OTHERS, [gap.rival_score or 0 for gap in shown]),
        ):
            axes.barh([at + shift for at in places], values, 0.4, color=colour, label=name)
        axes.set_yticks(places, [_label(gap.prompt) for gap in shown], parse_math=False)
        part = f", the worst {len(shown)} of {len(own)}" if len(own) > len(shown) else ""
        axes.set(title=f"The expected way and its best rival: {model}{part}", xlabel="cosine")
        axes.set_ylim(len(shown) - 0.4, -0.6)
        axes.legend(loc="lower right")
    _save(figure, path)


def _label(prompt: str) -> str:
    text = plain(" ".join(prompt.split()))
    return text if len(text) <= _LABEL_CHARACTERS else text[: _LABEL_CHARACTERS - 1] + "…"


def _save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        # For a script that the font lacks.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        figure.savefig(path, dpi=110)
