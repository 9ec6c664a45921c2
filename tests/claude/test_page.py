"""The replay page of a session of the real Claude Code, against what the model was really sent."""

import json

from tests.claude.turns import call, said
from tests.support.browser import chromium, needs_chromium, rows, watched_page
from tests.support.home import write_way


@needs_chromium
def test_the_page_shows_what_the_model_received(installed, converse, tmp_path):
    ways = tmp_path / ".claude/ways"
    write_way(ways, "notes", 'Keep "notes" short,\nand dated.', files="txt")
    script = [call("Write", file_path="{{PROJECT}}/a.txt", content="x\n"), said()]
    requests = converse(["write the commit message for this"], script, "--allowedTools", "Write")
    write_way(ways, "notes", "Rewritten since.", files="txt")
    installed.hookclient("replay", "--session", converse.session, "--html", tmp_path / "page.html")
    with chromium() as browser, watched_page(browser) as page:
        page.goto((tmp_path / "page.html").as_uri())
        assert rows(page) == ["fired delivery/commits", "fired notes"]
        for words in ("COMMIT-GUIDANCE", "and dated."):
            page.keyboard.press("n")
            told = page.text_content("details[open] .told")
            assert words in told
            assert json.dumps(told)[1:-1] in requests[-1]
