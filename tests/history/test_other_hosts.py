"""Replay, `why` and `audit` on the sessions of Codex, Gemini CLI and Copilot CLI."""

import json
import shlex
import time

import pytest

from tests.history.test_audit import Shop, counts
from tests.support.direct import hookclient
from tests.support.home import Home, eventually, write_file, write_way
from tests.support.host_transcripts import WRITERS, Copilot, Gemini
from waysd.history.why.inquiry import inquire

_RESET = "compacted: cooldowns are reset"
each_host = pytest.mark.parametrize("writer", WRITERS)


def shop_in(folder, **variables):
    return Shop(Home(folder, WAYS_MODEL_DIR=folder / "no-model", **variables))


def careless(writer, project):
    return writer(project).prompt().edit("cart.py").bash("git commit -am x").reply()


def test_audit_finds_the_projects_sessions_of_every_host(tmp_path):
    shop = shop_in(tmp_path)
    shop.careless().save(shop.kept)
    for writer in WRITERS:
        made = careless(writer, shop.project).prompt().edit("cart.py").bash("make test", code=2)
        made.bash("git commit -am y").edit("cart.py").bash("make test").bash("git commit -am z")
        made.save(tmp_path / writer.home)
        careless(writer, tmp_path / "shop-2").save(tmp_path / writer.home)
    report = shop.audit()
    assert report["hosts"] == {"claude": 1, "codex": 1, "gemini": 1, "copilot": 1}
    assert counts(report) == {"tested": (7, 10)}
    assert "4 sessions (Claude Code 1, Codex 1, Copilot CLI 1, Gemini CLI 1)" in shop.run("audit")
    assert shop.audit("--session", made.id[:12])["hosts"] == {"copilot": 1}


@each_host
def test_a_moved_home_is_audited_and_the_printed_commands_work(writer, tmp_path):
    shop = shop_in(tmp_path, **{writer.variable: tmp_path / "moved"})
    made = careless(writer, shop.project)
    made.save(tmp_path / "moved" / writer.beneath)
    careless(writer, shop.project).save(tmp_path / writer.home)
    [example] = shop.audit()["rules"][0]["examples"]
    assert (example["session"], example["host"], example["turn"]) == (made.id, made.host, 3)
    said = {key: shop.run(*shlex.split(line)[1:]) for key, line in example["commands"].items()}
    assert "cart.py" in said["why"]
    assert "Logged tested as wrong on turn 3" in said["feedback"]
    assert "edit: cart.py" in said["case"]


@each_host
def test_a_transcript_is_decided_as_its_host_would_have_been_served(writer, direct, tmp_path):
    write_way(direct.ways, "building", commands="^make", refire=0.002)
    made = writer(direct.project).bash("make a").bash("make b")
    made.tokens += 3_000  # more than that share of any of their windows
    made.bash("make c").compact().bash("make d")
    told = json.loads(hookclient("replay", "--transcript", made.save(tmp_path), "--json"))
    assert told["host"] == made.host
    lines = [
        (turn, it) for turn in told["turns"] for it in turn["lines"] if it["way"] == "building"
    ]
    shown = [(turn["label"], turn["position"]) for turn, it in lines if it["verb"] != "held"]
    label = "after" if writer is Gemini else "bash"
    # A thousand tokens are within the cooldown only in a window as large as Gemini's.
    again = [] if writer is Gemini else [12_000]
    assert shown[:-1] == [(label, position) for position in (11_000, *again, 16_000)]
    assert shown[-1][1] <= 3_000
    [compacted] = [turn for turn in told["turns"] if turn["compaction"]]
    assert compacted["text"] == ("make d" if writer.host != "codex" else _RESET)
    assert any("takes no text" in it["why"] for _, it in lines) == (writer is Gemini)


class Live:
    """A host that calls the daemon, and writes its transcript as it goes."""

    def __init__(self, writer, direct, api):
        self.made, self.direct, self.api = writer(direct.project, direct.id), direct, api

    def hook(self, event, **fields):
        """The text of the reply, wherever that has it."""
        made = self.made
        self.path = made.save(self.direct.home.path / made.home)
        common = {"cwd": str(made.project), "timestamp": time.time_ns() // 10**6}
        if made.host == "copilot":
            payload = {"sessionId": made.id, "transcriptPath": str(self.path)}
        else:
            payload = {"session_id": made.id, "transcript_path": str(self.path)}
            payload["hook_event_name"] = event
        headers = {"X-Ways-Host": made.host, "X-Ways-Event": event}
        sent = self.api.post("/v1/hook", json=common | payload | fields, headers=headers)
        reply = json.loads(sent.text or "{}")
        reply = reply.get("hookSpecificOutput", reply)
        keys = "additionalContext", "permissionDecisionReason", "reason"
        time.sleep(0.02)
        return next(filter(None, map(reply.get, keys)), "")

    def prompt(self, text):
        event = {"codex": "UserPromptSubmit", "gemini": "BeforeAgent"}
        return self.hook(event.get(self.made.host, "userPromptSubmitted"), prompt=text)

    def stop(self):
        return self.hook({"codex": "Stop", "gemini": "AfterAgent"}.get(self.made.host, "agentStop"))

    def before(self, command):
        arguments = {"command": command}
        if self.made.host == "copilot":
            return self.hook("preToolUse", toolName="bash", toolArgs=arguments)
        if self.made.host == "gemini":
            return self.hook("BeforeTool", tool_name="run_shell_command", tool_input=arguments)
        call_id = f"call_{self.made.calls}"
        return self.hook("PreToolUse", tool_name="Bash", tool_input=arguments, tool_use_id=call_id)

    def after(self, command):
        arguments = {"command": command}
        if self.made.host == "copilot":
            result = {"textResultForLlm": "<shellId: 0 completed with exit code 0>"}
            return self.hook("postToolUse", toolName="bash", toolArgs=arguments, toolResult=result)
        if self.made.host == "gemini":
            call = {"tool_name": "run_shell_command", "tool_response": {"llmContent": "Output: "}}
            return self.hook("AfterTool", tool_input=arguments, **call)
        call = {"tool_name": "Bash", "tool_use_id": f"call_{self.made.calls}"}
        return self.hook("PostToolUse", tool_input=arguments, **call)

    def stored(self, kind, count=1):
        eventually(lambda: self.direct.count_frames(kind) >= count)
        self.made.save(self.direct.home.path / self.made.home)


@pytest.fixture
def live(direct, api):
    return lambda writer: Live(writer, direct, api)


@pytest.fixture
def why(direct, library):
    def why(way, turn=None):
        found = inquire(library, way, turn, direct.id, None, "")["findings"]
        return {finding.cause: finding.explanation for finding in found}

    return why


@each_host
def test_a_recorded_session_names_its_host_and_why_looks_in_its_transcript(writer, live, why):
    host = live(writer)
    write_way(host.direct.ways, "billing", pattern="invoice", pattern_strict="true")
    text = host.prompt("an invoice")
    host.made.prompt("an invoice").bash("hookclient send", text)
    host.stored("prompt")
    assert "not_arrived" in why("billing")
    host.made.prompt("an invoice", added=text).compact()
    host.stored("prompt")
    assert "dropped it from the context" in why("billing")["arrived"]

    session = "--session", host.made.id
    assert f", with {writer.host}" in hookclient("replay", *session)
    [listed] = json.loads(hookclient("replay", "--list", "--json", "--project", host.made.project))[
        "sessions"
    ]
    assert listed["host"] == writer.host


@each_host
def test_a_rule_that_stops_a_call_and_continues_a_turn(writer, live, why):
    host = live(writer)
    direct, made = host.direct, host.made
    write_way(direct.ways, "use-pnpm", commands="^npm", outside="site", interrupt="true")
    write_way(direct.ways, "linted", paths="'*.py'", run="^ruff", before="stop", interrupt="true")
    direct.trust()
    host.prompt("go on")
    made.prompt().denied("npm i x", "the user said no").bash("pnpm ls")  # which no hook saw
    made.denied("npm i x", lambda: host.before("npm i x"))
    made.bash("echo > a.py")
    host.before("echo > a.py")
    host.after("echo > a.py")
    made.reply().continued(host.stop()).bash("ruff check").reply()
    host.stored("stop")
    assert why("use-pnpm").keys() >= {"stopped", "arrived"}
    assert why("linted").keys() >= {"continued", "arrived"}

    options = "--session", made.id, "--project", direct.project, "--json"
    rules = {it["way"]: it for it in json.loads(hookclient("audit", *options))["rules"]}
    for name in ("use-pnpm", "linted"):
        assert {key for key, count in rules[name]["after_speaking"].items() if count} == {
            *("spoke", "put_right")
        }
    places = {(it["session"] == made.id, it["after"]) for it in rules["use-pnpm"]["examples"]}
    assert places == {(True, "put_right"), (False, None)}


def test_a_hold_that_is_due_to_gemini_is_told_and_decided_again_alike(live, why, tmp_path):
    host = live(Gemini)
    write_way(host.direct.ways, "building", commands="^make")
    assert host.before("make") == ""
    host.stored("command")
    assert "Gemini CLI passes no text" in why("building")["host"]
    host.made.bash("make", added=host.after("make"))
    host.stored("post_tool")
    assert why("building").keys() >= {"fired", "arrived"}

    options = "replay", "--session", host.made.id, "--against", tmp_path
    assert "No difference in 2 turns" in hookclient(*options)
    write_way(tmp_path, "more", commands="^make")
    assert "1 gained, 0 lost" in hookclient(*options)


def test_copilot_keeps_no_record_of_text_before_a_tool(live, why):
    host = live(Copilot)
    write_way(host.direct.ways, "building", commands="^make")
    assert "building" in host.before("make")
    host.stored("command")
    assert "does not write down" in why("building")["arrival_unknown"]


def test_why_knows_what_a_host_loads_by_itself_and_how_much_it_takes(live, why):
    host = live(Copilot)
    write_file(host.made.project / ".claude/rules/sql.md", "---\npaths: '*.sql'\n---\nNo stars.\n")
    host.direct.configure("imports: [claude-rules]\n")
    for name in "abc":
        write_way(host.direct.ways, name, "x" * 4_000, commands="^make")
    host.direct.trust()
    host.before("make > a.sql")
    host.stored("command")
    assert "Copilot CLI loads such files itself" in why("sql")["host"]
    assert "9,500" in why("c")["budget"]
