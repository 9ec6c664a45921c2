"""The bench fails on a regression from the page, and only then."""

import pytest

from tests.benchmarks import report
from tests.benchmarks.report import RATIO, SHARE, Report


@pytest.fixture(autouse=True)
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "CHECKOUT", tmp_path)
    monkeypatch.setattr(report, "PAGE", tmp_path / "page.md")
    report.PAGE.write_text(
        f"| | {SHARE} | {RATIO} |\n|---|---|---|\n| Tolerance | 0.02 | 10% |\n\n"
        "| Case | Reached | Target |\n|---|---|---|\n"
        "| `recall` | **0.70** (0.6 to 0.8) | 0.9 |\n| hook | 2.0 | 1.5 |\n"
    )


@pytest.mark.parametrize(
    ("row", "value", "kind", "status"),
    [
        ("recall", 0.68, SHARE, 0),
        ("recall", 0.99, SHARE, 0),
        ("recall", 0.67, SHARE, 1),
        ("recall", float("nan"), SHARE, 1),
        ("hook", 2.2, RATIO, 0),
        ("hook", 1.0, RATIO, 0),
        ("hook", 2.21, RATIO, 1),
        ("not on the page", 0, RATIO, 1),
    ],
)
def test_only_a_figure_past_its_tolerance_fails(row, value, kind, status):
    figures = Report()
    figures.figure(row, value, kind)
    assert figures.finish() == status


def test_on_other_data_only_a_comparison_within_the_run_can_fail():
    figures = Report(on_published_data=False)
    figures.figure("recall", 0.1, SHARE)
    assert figures.finish() == 0
    figures.figure("hook", 3, RATIO, on_any_data=True)
    assert figures.finish() == 1
