"""`hookclient replay --html`, in headless Chromium."""

import json
import shutil
from itertools import pairwise

import pytest
from playwright.sync_api import sync_playwright

from tests.support.direct import hookclient
from tests.support.home import write_way
from tests.support.long_session import write_transcript

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
HOSTILE = "</script><img src=//example.invalid onerror=alert(1)><!-- \u2028 commit message"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser):
    """Fails the test if a page asks for anything, or has an error."""
    page, trouble = browser.new_page(viewport={"width": 1400, "height": 800}, offline=True), []
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))

    def open_page(path):
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert trouble == []


def test_a_click_shows_the_turn_and_its_text_stays_text(direct, opened, tmp_path):
    write_way(direct.ways, "<b>bold", files="txt")
    direct.indexed().prompt(HOSTILE)
    direct.reach(50_000)
    direct.edit("a.txt")
    hookclient("replay", "--session", direct.stored().id, "--html", tmp_path / "page.html")
    page = opened(tmp_path / "page.html")
    assert "<b>bold" in page.inner_text("#detail")
    page.locator("#ways path.fired").first.click()
    assert page.text_content("#detail pre") == HOSTILE
    assert "fireddelivery/commits" in page.text_content("#detail")
    assert page.locator("img").count() == 0
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#detail h2") == "Turn 2 · edit"
    assert (tmp_path / "page.html").stat().st_mode & 0o077 == 0


def test_a_hundred_hours_and_eighty_ways(direct, opened, tmp_path):
    for number in range(80):
        write_way(direct.ways, f"area-{number % 7}/topic-{number}", commands=rf"^tool-{number}\b")
    calls = [("Bash", {"command": f"tool-{number}"}) for number in range(80)]
    past = tmp_path / "past.jsonl"
    write_transcript(past, direct.project, ["go on"], calls, hours=100, turns=1_500)
    hookclient("replay", "--transcript", past, "--html", tmp_path / "page.html")
    page = opened(tmp_path / "page.html")
    assert "100 hours" in page.inner_text("#summary")
    boxes = page.eval_on_selector_all(
        "text.way", "all => all.map(label => label.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) == 80
    assert all(box["left"] >= 0 and box["height"] >= 12 for box in boxes)
    assert all(above["bottom"] <= below["top"] for above, below in pairwise(boxes))

    def compactions_in_view():
        return page.get_attribute("#ways .compaction", "d").count("M")

    whole = compactions_in_view()
    page.click("#zoom-in")
    assert 0 < compactions_in_view() < whole
    page.fill("#filter", "topic-7")
    assert page.locator("text.way").count() == 11


def test_a_what_if_says_so_and_marks_what_is_gained_and_lost(direct, opened, tmp_path):
    write_way(direct.ways, "notes", files="txt")
    direct.indexed().edit("a.txt")
    write_way(tmp_path / "draft", "notes", files="rst")
    write_way(tmp_path / "draft", "plain", files="txt")
    options = "--session", direct.stored().id, "--against", tmp_path / "draft"
    printed = hookclient("replay", *options, "--html", tmp_path / "page.html")
    page = opened(tmp_path / "page.html")
    assert page.title() == page.inner_text("#title") == f"What if: session {direct.id}"
    assert "The agent was given none of this" in page.inner_text("#remarks")
    assert printed.splitlines()[-1].startswith("1 gained, 1 lost, 0 changed. Fires: 1 → 1.")
    assert printed.splitlines()[-1] in page.inner_text("#remarks")
    assert "lostnotes" in page.text_content("#detail")
    assert "gainedplain" in page.text_content("#detail")


def test_a_decided_transcript_never_passes_for_the_record(direct, opened, tmp_path):
    past = tmp_path / "past.jsonl"
    write_transcript(
        past, direct.project, ["go on"], [("Bash", {"command": "ls"})], hours=1, turns=3
    )
    hookclient("replay", "--transcript", past, "--html", tmp_path / "page.html")
    assert opened(tmp_path / "page.html").inner_text("#title").startswith("What if: ")
    assert hookclient("replay", "--transcript", past).startswith("What if: ")
    assert json.loads(hookclient("replay", "--transcript", past, "--json"))["simulated"]


def test_silence_has_its_cause(direct, opened, tmp_path):
    write_way(direct.ways, "notes", files="txt")
    hookclient("mute", "notes", "--project", direct.project)
    direct.edit("a.txt")
    hookclient("pause", "--project", direct.project)
    direct.prompt("hello")
    hookclient("replay", "--session", direct.stored().id, "--html", tmp_path / "page.html")
    page = opened(tmp_path / "page.html")
    assert "all ways were paused" in page.inner_text("#detail")
    page.keyboard.press("ArrowLeft")
    assert "muted, and so not tried: notes" in page.inner_text("#detail")


def test_a_filtered_page_says_so_and_an_empty_one_is_refused(direct, opened, tmp_path):
    write_way(direct.ways, "notes", files="txt")
    direct.edit("a.txt")
    options = "replay", "--session", direct.stored().id, "--html", tmp_path / "page.html"
    hookclient(*options, "--way", "notes")
    page = opened(tmp_path / "page.html")
    assert "Only the ways with `notes`" in page.inner_text("#remarks")
    assert "Whole session" not in page.text_content("#chart")
    refused = direct.home.run("hookclient", *options, "--way", "nosuch", expect=1)
    assert "no way with `nosuch`" in refused.stderr
