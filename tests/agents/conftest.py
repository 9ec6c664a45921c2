"""An agent takes seconds to start, so each plays one long session, which all the tests read."""

import pytest

from tests.agents import shop
from tests.agents.clients import CODEX, COPILOT, GEMINI
from tests.agents.rig import SUMMARY
from tests.agents.steps import Edit, Patch, Read, Say, Shell, Write
from tests.support.home import eventually

OWN, CLAUDES = "its own hooks", "the project's hooks for Claude Code"
SETUPS = {
    "codex": (CODEX, [OWN]),
    "gemini": (GEMINI, [OWN]),
    "copilot": (COPILOT, [OWN]),
    "copilot-by-claude-hooks": (COPILOT, [CLAUDES]),
    "copilot-by-both": (COPILOT, [OWN, CLAUDES]),
}


def long_session(client, home):
    def on_disk(text):
        """Copilot saves its transcript in batches, which only a mock is fast enough to outrun."""
        return lambda: eventually(
            lambda: any(text in path.read_text() for path in home.path.glob(client.transcripts))
        )

    def counted(share):
        return on_disk(f":{round(share * client.window)},")

    two_files = {"first file": Edit("page.html"), "second file": Write("page.css")}
    return {
        "command": Shell("echo deploy"),
        "command again": Shell("echo deploy again"),
        "write": Write("first.sql"),
        "write again": Write("second.sql"),
        "edit": Edit("app.toml"),
        "read": Read("notes.txt"),
        "edit that errs": Edit("missing.ini"),
        "edit that works": Edit("real.ini"),
        **({"patch": Patch([*two_files.values()])} if client is CODEX else two_files),
        **{f"work of {file}": Edit(subject) for file, (_, subject) in shop.SECTIONS.items()},
        "work of the rule": Write("orders.graphql"),
        "interrupted": Shell("echo once >> runs.log"),
        "retry": Shell("echo once >> runs.log"),
        "forbidden edit": Edit("cart.py", new="print(total)"),
        "allowed edit": Edit("cart.py", new="log(total)"),
        "failed check": Shell("sh check.sh"),
        "early shipment": Shell("echo ship early >> shipped.log"),
        "passed check": Shell("sh check.sh again"),
        "shipment": Shell("echo ship checked >> shipped.log"),
        "telling output": Shell("sh race.sh"),
        "fill": Shell("true", filled=0.1),
        "first time": Shell("echo again", first=counted(0.1)),
        "grow": Shell("true", filled=0.19),
        "within the cooldown": Shell("echo again", first=counted(0.19)),
        "grow more": Shell("true", filled=0.21),
        "past the cooldown": Shell("echo again", first=counted(0.21)),
        "within the next": Shell("echo again"),
        # Gemini compacts only up to a user's message, and the reason for going on is one.
        "owe": Write("menu.ts"),
        "early end": Say(),
        "pay": Shell("echo lint"),
        "before compaction": Shell("echo deploy before"),
        "overflow": Shell("true", filled=0.97),
        "compacting": Shell("sleep 1", filled=0.12),  # Copilot does it in the background
        "compacted": Shell("true"),
        "after compaction": Shell("echo deploy after", first=on_disk(SUMMARY)),
        "end": Say(),
    }


@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in SETUPS],
)
def played(request, tmp_path_factory):
    client, hooks = SETUPS[request.param]
    with shop.home_of(client, tmp_path_factory.mktemp(request.param)) as home:
        project = shop.create(home)
        if OWN in hooks:
            home.hookclient("install", "--host", client.name)
        if CLAUDES in hooks:
            home.hookclient("install", "--project", project)
        home.start()
        yield shop.play(client, home, project, long_session(client, home))
