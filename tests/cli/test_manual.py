"""The docs name only what exists. `make test-docs` runs their commands."""

import re

import pytest
import typer

from tests.support.manual import PAGES, prose, shell_lines
from tests.support.resources import CHECKOUT
from waysd.cli.app import app

PROGRAMS = dict.fromkeys(("hookclient", "ways", "waysd"), typer.main.get_command(app))
pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f"{target}#{anchor}")
    assert broken == []
    assert page.name == "README.md" or f"(docs/{page.name}" in prose(PAGES[0])


def is_known(words):
    command, *rest = PROGRAMS[words[0]], *words[1:]
    while rest and (below := getattr(command, "commands", None)):
        if rest[0] in below:
            command = below[rest.pop(0)]
        elif command.name == "eval":  # whose default is `run`
            command = below["run"]
        elif re.fullmatch(r"[a-z][a-z-]*", rest[0]):
            return False
        else:
            break
    known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(rest))) <= {*known, "--help"}


def test_commands_flags_and_make_targets_exist(page):
    targets = re.findall(r"^([a-z-]+):", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    mentioned = [*re.findall(r"`([^`]+)`", prose(page)), *shell_lines(page)]
    unknown = []
    for mention in mentioned:
        for words in map(str.split, re.split(r"&&| \| ", mention.partition(" #")[0])):
            if words[:1] == ["make"] and words[1:]:
                unknown += [mention] * (words[1] not in targets)
            elif words and words[0] in PROGRAMS:
                unknown += [mention] * (not is_known(words))
    assert unknown == []
