"""The README and the pages under docs/."""

import re

from tests.support.resources import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [text for kind, text in _FENCED.findall(page.read_text()) if kind == language]


def prose(page):
    return _FENCED.sub("", page.read_text())


def shell_lines(page):
    """Every line of an `sh` block, and those after a `$` in a `console` block."""
    lines = []
    for kind, text in _FENCED.findall(page.read_text()):
        for line in text.replace("\\\n", " ").splitlines():
            if kind == "sh" or (kind == "console" and line.startswith("$ ")):
                lines.append(line.removeprefix("$ "))
    return [line for line in lines if line.strip() and not line.startswith("#")]
