"""What the released manual shows is still there."""

import json
import re

import pytest

from tests.released import snapshot, surface
from tests.support.home import Home
from tests.support.resources import CHECKOUT

SHOWN = json.loads((snapshot.HERE / "0.2.0/shown.json").read_text())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("upgraded")) as home:
        snapshot.restore("0.2.0", home.path)
        home.run("ways", "learn", "refit")  # as the daemon does, if the matcher has changed since
        home.start(cwd=home.path / "shop")
        yield home


def missing(shown, found):
    gone = {name: sorted(set(items) - set(found[name])) for name, items in shown.items()}
    return {name: items for name, items in gone.items() if items}


def test_commands_and_their_flags(upgraded):
    """The parser is asked, not the help's text: it refuses an unknown flag before it helps."""

    def line(command, flags):
        # The filler serves as the values of a flag that takes up to three.
        return " ".join([command, "--help", *(f"{flag} --help --help --help" for flag in flags)])

    def helped(extra):
        lines = {line(name, [*flags, *extra]): name for name, flags in SHOWN["commands"].items()}
        printed = surface.printed_by(upgraded, list(lines))
        return {lines[asked] for asked, text in printed.items() if "Usage" in text}

    assert helped([]) == set(SHOWN["commands"])
    assert helped(["--no-such-flag"]) == set()


def test_json_fields(upgraded):
    assert missing(SHOWN["fields"], surface.json_fields(upgraded)) == {}


def test_json_fields_of_the_commands_that_call_claude(upgraded):
    shown = json.loads((snapshot.HERE / "0.2.0/shown-live.json").read_text())
    assert missing(shown, surface.live_fields(upgraded)) == {}


def test_routes_and_metrics(upgraded):
    with upgraded.client() as api:
        for route in SHOWN["routes"]:
            body = {"prompt": "hello", "project": str(upgraded.path)}
            assert api.request(*route.split(), json=body).is_success, route
        page = api.get("/metrics").text
    assert set(SHOWN["metrics"]) <= set(re.findall(r"^# TYPE (\S+)", page, re.MULTILINE))


def test_frontmatter_keys(upgraded):
    (schema,) = surface.printed_by(upgraded, ["ways author lint --schema --json"]).values()
    assert [key for key in SHOWN["frontmatter"] if f'"{key}"' not in schema] == []


def test_settings():
    """`make check` keeps these tables equal to what the program reads."""
    page = (CHECKOUT / "docs/settings.md").read_text()
    tables = dict(re.findall(r"generated: (\w+) -->(.*?)<!-- end", page, re.DOTALL))
    found = {name: re.findall(r"^\| `(\w+)`", text, re.MULTILINE) for name, text in tables.items()}
    assert missing({name: SHOWN[name] for name in ("settings", "gate", "profile")}, found) == {}


def test_make_targets():
    targets = re.findall(r"^([a-z-]+):", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    assert set(SHOWN["make"]) <= set(targets)
