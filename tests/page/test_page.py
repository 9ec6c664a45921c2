"""`hookclient replay --html`, in headless Chromium."""

import json
import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import pytest

from tests.released import snapshot
from tests.support.browser import chromium, needs_chromium, rows, watched_page
from tests.support.direct import hookclient
from tests.support.home import write_file, write_way
from tests.support.long_session import write_transcript
from waysd.history.replay.page.content import quoted
from waysd.history.replay.session import numbered
from waysd.history.whatif import rerun

pytestmark = needs_chromium
HOSTILE = "</script><img src=//example.invalid onerror=alert(1)><!-- \u2028 commit message"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def replayed(browser, tmp_path):
    with watched_page(browser) as page:

        def replay(*options):
            replay.printed = hookclient("replay", *options, "--html", tmp_path / "page.html")
            page.goto("about:blank")
            page.goto((tmp_path / "page.html").as_uri())
            return page

        yield replay


def of(direct):
    return "--session", direct.stored().id


def opened(page, part=""):
    return page.text_content(f"details[open] {part}")


def on_disk(direct):
    return b"".join(file.read_bytes() for file in direct.home.state.glob("store.sqlite3*"))


def test_a_fire_shows_what_was_sent_and_why_though_the_way_has_changed(direct, replayed, tmp_path):
    file = write_way(direct.ways, "<b>bold", "Mind the <i>gap</i>.", files="txt")
    direct.indexed().prompt(HOSTILE)
    sent = direct.edit("a.txt")
    write_way(direct.ways, "<b>bold", "Rewritten.", files="txt")
    page = replayed(*of(direct))
    assert rows(page) == ["fired delivery/commits", "fired <b>bold"]
    page.keyboard.press("n")
    assert opened(page, ".asked") == HOSTILE
    page.keyboard.press("n")
    assert opened(page, ".told") == sent
    assert opened(page, ".why") == 'the file\'s path matched ("txt")'
    assert opened(page, ".file code") == str(file)
    assert page.locator("img, i").count() == 0
    assert (tmp_path / "page.html").stat().st_mode & 0o077 == 0


def test_a_stopped_call_shows_its_whole_refusal(direct, replayed):
    write_way(direct.ways, "careful", commands="^drop", interrupt="true")
    direct.trust()
    refusal = direct.call("Bash", {"command": "drop it"})["permissionDecisionReason"]
    page = replayed(*of(direct))
    page.keyboard.press("n")
    assert (rows(page), opened(page, ".told")) == (["stopped careful"], refusal)


@pytest.mark.parametrize(("place", "lines"), [("append", 1), ("prepend", 1), ("prepend", 2_000)])
def test_a_macros_output_and_secrets_are_not_kept(direct, replayed, place, lines):
    way = write_way(direct.ways, "live", "Use DB_PASSWORD=hunter2zz9.", files="txt", macro=place)
    script = f"#!/bin/sh\nyes OUT-OF-THE-MACRO | head -{lines}\n"
    write_file(way.with_name("macro.sh"), script, executable=True)
    direct.trust()
    assert "OUT-OF-THE-MACRO" in direct.home.hook(direct.edit_payload("a.txt"))
    page = replayed(*of(direct))
    page.keyboard.press("n")
    assert "never stored" in opened(page, ".told")
    assert ("Use DB_PASSWORD=[redacted]" in opened(page, ".told")) == (lines == 1)
    assert not re.search(b"OUT-OF-THE|hunter2zz9", on_disk(direct))


def test_without_stored_text_none_is_kept_and_the_page_says_so(direct, replayed):
    write_way(direct.ways, "notes", "NOT-FOR-THE-STORE", files="txt")
    direct.configure("store_text: false\n")
    assert "NOT-FOR-THE-STORE" in direct.edit("a.txt")
    page = replayed(*of(direct))
    page.keyboard.press("n")
    assert opened(page, ".unkept") == "The text was not kept: store_text: false was set."
    assert b"NOT-FOR-THE-STORE" not in on_disk(direct)


def test_a_session_of_the_last_release_says_that_no_text_was_kept(replayed, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    snapshot.restore("0.2.0", tmp_path)
    page = replayed("--session", "recent")
    page.keyboard.press("n")
    assert "the release that recorded this turn kept none" in opened(page, ".unkept")
    assert re.fullmatch(r"it scored \d\.\d\d by meaning, and needed 0\.\d\d", opened(page, ".why"))


def test_its_commands_correct_and_mute_the_way(home, replayed, monkeypatch):
    monkeypatch.setenv("HOME", str(home.path))
    session, way = home.session(), "-it's $(odd)"
    write_way(session.ways, way, pattern="zebra", pattern_strict="true", refire=0)
    home.start()
    session.prompt("a zebra crossing")
    session.prompt("thanks")
    home.hookclient("stop")
    page = replayed("--session", session.id)
    page.keyboard.press("n")
    wrong, mute = (shlex.split(c)[1:] for c in page.locator(".command code").all_text_contents())
    assert f'{way} no longer fires on "a zebra crossing"' in home.hookclient(*wrong)
    assert f"{way} is muted" in home.hookclient(*mute)


@pytest.mark.parametrize("shell", list(filter(shutil.which, ("sh", "zsh", "fish"))))
def test_a_quoted_word_stays_one_word(shell, tmp_path):
    words = ["a b", "it's", "a\\'; echo more; '", "$(echo x)`y`", "\\\\", "~*{a,b}", "é"]
    line = "printf '%s\\n' " + " ".join(map(quoted, words))
    assert subprocess.check_output([shell, "-c", line], text=True).splitlines() == words


def test_a_what_if_says_so_and_marks_what_is_gained_and_lost(direct, replayed, tmp_path):
    write_way(direct.ways, "notes", files="txt")
    write_way(direct.ways, "reading", paths="'*.csv'")
    direct.indexed().edit("a.txt")
    direct.call("Read", {"file_path": str(direct.project / "a.csv")})
    write_way(tmp_path / "draft", "notes", files="rst")
    write_way(tmp_path / "draft", "reading", files="rst")
    write_way(tmp_path / "draft", "plain", files="txt")
    page = replayed(*of(direct), "--against", tmp_path / "draft")
    assert page.title() == page.inner_text("h1") == f"What if: session {direct.id}"
    assert "The agent was given none of this" in page.inner_text("#remarks")
    totals = replayed.printed.splitlines()[-1]
    assert totals.startswith("1 gained, 2 lost, 0 changed. Fires: 2 → 1.")
    assert totals in page.inner_text("#remarks")
    assert rows(page) == ["gained fired plain", "lost silent notes", "lost silent reading"]
    page.keyboard.press("n")
    assert "What would be sent" in opened(page)
    assert "BODY OF plain" in opened(page, ".told")
    assert "hookclient" not in opened(page)


def test_every_view_counts_alike_and_tells_a_subagents_fires(direct, replayed, tmp_path):
    way = write_way(direct.ways, "notes", files="txt")
    write_file(way.with_name("notes.check.md"), "---\nfiles: txt\n---\n## check\nSure?\n")
    write_way(direct.ways, "late", files="rst")
    direct.edit("a.txt")
    direct.edit("a.rst", late=True)
    direct.edit("b.txt", agent_id="a1b2")
    (tmp_path / "draft").mkdir()
    page = replayed(*of(direct))
    assert [row for row in rows(page) if row.startswith("fired")] == [
        "fired notes",
        "fired subagent a1b2 notes",
    ]
    again = hookclient("replay", *of(direct), "--against", tmp_path / "draft", "--json")
    summary = json.loads(again)["summary"]
    checks, tokens = summary["checks_after"], summary["tokens_after"]
    assert (summary["fires_before"], summary["fires_after"], checks) == (2, 2, 2)
    assert page.locator("#totals b").all_inner_texts() == ["2", "1", "2", str(tokens)]
    said = f"2 fires of 1 way (1 for subagents), 2 checks, about {tokens} tokens"
    assert said in hookclient("replay", *of(direct))


def test_silence_has_its_cause(direct, replayed):
    write_way(direct.ways, "notes", files="txt")
    hookclient("mute", "notes", "--project", direct.project)
    direct.edit("a.txt")
    hookclient("pause", "--project", direct.project)
    direct.prompt("hello")
    with (direct.home.state / "hook.log").open("a") as log:
        print(f"2099-01-01T00:00:00Z {direct.id} UserPromptSubmit no daemon", file=log)
    page = replayed(*of(direct))
    page.click("[name=all]")
    assert rows(page) == [
        "silent no way in force matched; muted, and so not tried: notes",
        "silent all ways were paused or switched off",
        "unanswered the daemon did not answer, so nothing was matched",
    ]
    assert "muted, and so not tried: notes" in hookclient("replay", *of(direct), "--matched")


def test_cooldowns_are_told_as_they_are(direct, replayed):
    write_way(direct.ways, "opening", trigger="session-start")
    write_way(direct.ways, "notes", files="txt")
    direct.begin()
    for position in (10_000, 40_000):
        direct.reach(position)
        direct.edit("a.txt")
    turns = json.loads(hookclient("replay", *of(direct), "--json"))["turns"]
    opening, _, held = (line for turn in turns for line in turn["lines"])
    assert opening["why"] == "it comes once, at the start of each context"
    assert opening["cooldown"] is None
    assert held["why"] == "cooling down, for 30k tokens from its last fire at 10k"


def test_a_filtered_page_says_so_and_an_empty_one_is_refused(direct, replayed, tmp_path):
    write_way(direct.ways, "notes", files="txt")
    direct.edit("a.txt")
    direct.edit("a.py")
    page = replayed(*of(direct), "--way", "notes")
    assert "Only the ways with notes in their id" in page.inner_text("#remarks")
    assert page.inner_text("#totals b") == "1"
    options = "replay", *of(direct), "--html", tmp_path / "page.html", "--way", "nosuch"
    assert "no way with `nosuch`" in direct.home.run("hookclient", *options, expect=1).stderr


@pytest.mark.parametrize("size", [(400, 700), (853, 433)], ids=["a phone", "zoomed to 150%"])
def test_a_long_paste_in_a_small_window(direct, replayed, size):
    write_way(direct.ways, "long/" + "x" * 80, pattern="zebra", pattern_strict="true")
    direct.prompt("Traceback line\n" * 400 + "ok Zebra this\n" + "y" * 900)
    assert "ok Zebra this" in hookclient("replay", *of(direct))
    page = replayed(*of(direct))
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))

    def is_in_view(part):
        box = page.locator(part).first.bounding_box()
        return 0 <= box["y"] <= size[1] - box["height"]

    assert is_in_view("summary")
    assert "ok Zebra this" in page.inner_text("summary")
    page.keyboard.press("n")
    assert is_in_view(".why")
    assert opened(page, "mark") == "Zebra"
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]


def test_five_thousand_turns(direct, replayed, tmp_path, monkeypatch):
    def ten_times_over(*arguments, decide=rerun.rerun):
        """The page is under test, and deciding every turn would take a minute."""
        before, session = decide(*arguments)
        turns = [replace(turn) for turn in session.turns * 10]
        return before, replace(session, turns=numbered(turns))

    monkeypatch.setattr(rerun, "rerun", ten_times_over)
    for number in range(80):
        write_way(direct.ways, f"area-{number % 7}/topic-{number}", commands=rf"^tool-{number}\b")
    calls = [("Bash", {"command": f"tool-{number}"}) for number in range(80)]
    past = tmp_path / "past.jsonl"
    write_transcript(past, direct.project, ["go on"], calls, hours=10, turns=499)
    page = replayed("--transcript", past)
    assert page.inner_text("h1").startswith("What if: ")
    assert "5,000 turns" in page.inner_text("#summary")
    assert page.inner_text("#totals b") == f"{len(rows(page)):,}"

    page.click("#ways [name='area-0/topic-7']")
    assert {row.split()[1] for row in rows(page)} == {"area-0/topic-7"}
    assert page.locator("details[open]").count() == 0
    page.keyboard.press("Escape")
    page.keyboard.press("/")
    page.keyboard.type("topic-79")
    page.keyboard.press("Enter")
    numbers = page.locator("summary .number").all_text_contents()
    for key, at in (("n", 1), ("ArrowRight", 2), ("p", 1), ("ArrowLeft", 0), ("n", 1)):
        page.keyboard.press(key)
        assert page.text_content(":focus .number") == opened(page, ".number") == numbers[at]
    page.reload()
    assert (opened(page, ".number"), len(rows(page))) == (numbers[1], len(numbers))

    page.keyboard.press("Escape")
    page.click("[name=held]")
    assert page.locator(".mark.held").count() == len(rows(page)) > 1_000
    chart = page.locator("#chart").bounding_box()
    page.mouse.move(chart["x"] + 100, chart["y"] + 30)
    page.mouse.down()
    page.mouse.move(chart["x"] + 107, chart["y"] + 30)
    page.mouse.up()
    numbers = page.locator("summary .number").all_text_contents()
    assert 1_000 < int(numbers[0]) < int(numbers[-1]) < 2_000
    page.keyboard.press("ArrowRight")
    assert opened(page, ".number") == numbers[0]
    page.keyboard.press("+")
    page.click("[name=all]")
    marks = page.locator(".mark.held").all()[:8]
    assert len(marks) == 8
    for mark in marks:
        mark.click()
        assert mark.text_content().startswith(f"Turn {opened(page, '.number')}: held area-")
        assert opened(page, ".tag") == "held"
