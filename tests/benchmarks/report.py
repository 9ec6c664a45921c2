"""Figures beside the published ones, which stand only in the tables of docs/benchmarks.md."""

import re

from tests.support.resources import CHECKOUT

PAGE = CHECKOUT / "docs/benchmarks.md"
# Columns of the page's table of tolerances.
SHARE, HITS, FAULTS = "shares", "hits", "faults"
SIZE, TWIN, RATIO, TIME = "sizes", "like-for-like", "ratios", "times, tails"


def read_tables(text):
    """(row, column) to the first number in that cell, as it is written."""
    cells = {}
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        lines = re.sub(r"[*`]", "", table).splitlines()
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
        for name, *row in rows:
            for column, cell in zip(header[1:], row, strict=True):
                if number := re.match(r"\d+(\.\d+)?%?", cell):
                    assert (name, column.lower()) not in cells, f"two rows are named {name}"
                    cells[name, column.lower()] = number[0]
    return cells


class Report:
    def __init__(self, *, on_published_data=True):
        self._published, self._compares = read_tables(PAGE.read_text()), on_published_data
        self._checked = []

    def heading(self, text):
        print(f"\n{text}\n{'-' * len(text)}", flush=True)

    def line(self, text):
        print(text, flush=True)

    def faults(self, title, wrong, missed):
        self.heading(f"{title:<52}{'wrong':>7}{'missed':>7}")
        for way, _ in (wrong + missed).most_common():
            self.line(f"{way:<52}{wrong[way]:7}{missed[way]:7}")

    def figure(self, row, value, kind, column="reached", *, on_any_data=False):
        """Hold a figure to its cell of the page. One that the page lacks is a failure."""
        text = f"{row}, {column}: {value:.3g}"
        if (written := self._published.get((row, column))) is None:
            self._checked.append(("UNLISTED", text))
        elif self._compares or on_any_data:
            worst = self._worst_allowed(float(written.rstrip("%")), kind)
            holds = value >= worst if kind in (SHARE, HITS) else value <= worst
            text += f" (published {written}, worst allowed {worst:.3g})"
            self._checked.append(("ok" if holds else "WORSE", text))
        else:
            self._checked.append(("measured", text))

    def _worst_allowed(self, published, kind):
        written = self._published["Tolerance", kind]
        slack = published * float(written[:-1]) / 100 if written.endswith("%") else float(written)
        return round(published - slack if kind in (SHARE, HITS) else published + slack, 6)

    def finish(self):
        self.heading(f"Against {PAGE.relative_to(CHECKOUT)}")
        for outcome, text in self._checked:
            self.line(f"{outcome:<10}{text}")
        return int(any(outcome in ("WORSE", "UNLISTED") for outcome, _ in self._checked))
