"""When a section that matches is due, how it is worded, and what it silences."""

from dataclasses import replace

import pytest

from waysd.engine.decide import decide
from waysd.engine.evidence import Evidence
from waysd.engine.frame import Frame, Lane
from waysd.engine.news import News, with_news
from waysd.engine.rendering import render
from waysd.engine.scores import RegexHit, Score, Scores
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState
from waysd.engine.way import Copy, Kind, Loading, Part, Root, Section, Way
from waysd.workspace.gathering import touched_by

PROMPT = Frame(Lane.PROMPT)


def section(file="CLAUDE.md", heading="Releases", body="Tag it.", **fields):
    where = Section(file, 3, 40, (heading,), **fields)
    root, path = Root(Kind.SECTION, "/p", "/p"), f"/p/{file}"
    return Way("own/it", root, path, "d", body, kind=Kind.SECTION, loaded_as=path, section=where)


def bundled(way_id, root="bundled"):
    return Way(way_id, Root(root, "/ways"), f"/ways/{way_id}.md", "d", "General advice.")


TOP = section()
NESTED = section("api/CLAUDE.md", folder="api", loading=Loading.ON_TOUCH)


def scan(ways, state, frame=PROMPT, idle=(), window=200_000):
    hits = {way.id: RegexHit("file", "x", 1) for way in ways}
    scores = Scores({way.id: Score(0.9, 0.9, {}) for way in ways})
    evidence = Evidence(frame.lane, [*ways, *idle], hits, scores, touched=touched_by(frame))
    return decide(evidence, state, window, Settings())


def play(way, *steps, window=200_000):
    """Each step is a reading, other news or a frame. The way matches at every one."""
    state, outcomes = AgentState(), []
    for step in steps:
        if not isinstance(step, Frame):
            state = with_news(state, step if isinstance(step, News) else News(reading=step))
        decided = scan([way], state, step if isinstance(step, Frame) else PROMPT, window=window)
        state = decided.state
        outcomes += [decision.outcome.removeprefix("held_") for decision in decided.decisions]
    return " ".join(outcomes)


@pytest.mark.parametrize("window", [200_000, 1_000_000])
def test_the_hosts_copy_fades_from_the_first_reply_in_any_window(window):
    told = play(TOP, None, 40_000, 70_000, 70_001, 90_000, window=window)
    assert told == "fresh fresh fresh fired refire"


def test_a_session_first_seen_late_has_lost_its_opening():
    assert (play(TOP, 60_000), play(TOP, 120_000)) == ("fresh", "fired")
    assert play(TOP, News(reading=120_000, loaded=TOP.path)) == "fired"


def test_a_compaction_loads_it_again():
    compacted = News(reading=150_000, new_context=True, compacted=True)
    told = play(TOP, 150_000, compacted, 150_000, 80_000, 110_000, 110_001)
    assert told == "fired fresh fresh fresh fresh fired"


def test_what_the_host_did_not_load_is_due_at_once():
    agents = section("AGENTS.md", loading=Loading.NEVER)
    assert play(agents, None) == "fired"
    assert play(TOP, News(lacks_instructions=True)) == "fired"
    assert play(agents, News(reading=20_000, loaded=agents.path), 50_001) == "fresh fired"


def test_a_copy_in_a_file_that_was_loaded_counts():
    copies = (Copy("/p/CLAUDE.md", Loading.AT_START),)
    assert play(section("AGENTS.md", loading=Loading.NEVER, copies=copies), 20_000) == "fresh"


@pytest.mark.parametrize(
    ("frame", "outcome"),
    [
        (Frame(Lane.READ, path="/p/api/a.py"), "fresh"),
        (Frame(Lane.FILE, path="/p/api/new/a.py"), "fresh"),
        (Frame(Lane.READ, path="/p/api2/a.py"), "fired"),
        (Frame(Lane.COMMAND, command="sed -n 1,9p api/a.py", cwd="/p"), "fresh"),
        (Frame(Lane.COMMAND, command="cat api/a.py | wc", cwd="/p"), "fired"),
        (Frame(Lane.COMMAND, command="grep -rn x api/v1", cwd="/p"), "fired"),
        (Frame(Lane.COMMAND, command="pytest api/a.py", cwd="/p"), "fired"),
    ],
)
def test_a_nested_file_is_loaded_by_some_calls_only(frame, outcome):
    assert play(NESTED, frame) == outcome


def test_a_nested_file_fades_from_its_first_touch_even_if_nothing_matched_then():
    read = Frame(Lane.READ, path="/p/api/a.py")
    state = scan([], with_news(AgentState(), News(reading=100_000)), read, idle=[NESTED]).state
    assert not scan([NESTED], replace(state, position=130_000), read).shown
    assert scan([NESTED], replace(state, position=130_001), read).shown


def test_an_overview_never_comes_back():
    assert play(section(is_overview=True), 150_000) == ""


def test_a_reminder_names_its_file_and_lines():
    label = 'Guidance "own/it", from this project\'s own CLAUDE.md, lines 3-40:\n'
    assert render(TOP) == label + "Tag it."


def test_a_long_section_arrives_as_the_part_that_applies():
    names = ["alpha", "beta", "gamma", "delta", "omega"]
    parts = tuple(
        Part(5 + n, 5 + n, f"| {name} | {'so ' * 160}|", "| Name | Use |")
        for n, name in enumerate(names)
    )
    long = section(body="\n".join(part.text for part in parts), parts=parts)
    label, text = render(long, subject="rename delta").split("\n", 1)
    assert label.endswith("lines 8-9 of 3-40:")
    assert text == f"## Releases\n\n| Name | Use |\n{parts[3].text}\n{parts[4].text}"


def test_a_section_silences_bundled_ways_on_its_frame_and_on_its_subject():
    def silenced(ways, idle=()):
        decisions = scan(ways, AgentState(), idle=idle).decisions
        return {d.way.id: d.covered_by for d in decisions if d.outcome == "held_covered"}

    release, ssh, mine = bundled("dev/release"), bundled("dev/ssh"), bundled("my/release", "user")
    assert silenced([TOP, ssh, mine]) == {"dev/ssh": "own/it"}
    assert silenced([release, ssh, mine], idle=[TOP]) == {"dev/release": "own/it"}
