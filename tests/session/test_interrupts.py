"""Guidance before the act."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.home import write_way
from waysd.base import data
from waysd.corpus.roots import merge, scan_root
from waysd.engine.way import Root
from waysd.record.store import Store

PUSH = {"command": "cd x && git push --force"}


def write_guard(root, **keys):
    write_way(
        root, "guard", commands="git push.*--force", pattern="force", **{"interrupt": "Yes"} | keys
    )


def is_stopped(session, arguments=PUSH, **fields):
    return session.call("Bash", arguments, **fields).get("permissionDecision") == "deny"


def test_a_call_is_stopped_once_and_its_retry_is_left_to_claude_code(session):
    write_guard(session.ways)
    write_way(session.ways, "also", commands="git push")
    session.trust()
    assert "BODY OF guard" in session.prompt("force it")  # does not spend the interrupt
    output = session.call("Bash", PUSH)
    assert output["permissionDecision"] == "deny"
    assert "BODY OF guard" in output["permissionDecisionReason"]
    assert "you may repeat the call" in output["permissionDecisionReason"]
    assert output["additionalContext"].count("BODY OF") == 1
    assert [session.call("Bash", PUSH) for _ in range(2)] == [{}, {}]
    assert session.events(way="guard")[1]["interrupt"] == "true"

    assert is_stopped(session, agent_id="a1")
    session.reach(31_000)
    assert is_stopped(session)


def test_the_retry_passes_even_with_no_cooldown(session):
    write_guard(session.ways, refire=0)
    session.trust()
    stopped = []
    for tokens in (1_000, 4_000, 7_000, 10_000):
        session.reach(tokens)
        stopped.append(is_stopped(session))
    assert stopped == [True, False, True, False]


def test_only_the_command_or_the_file_itself_interrupts(session):
    write_guard(session.ways, pattern_strict="true", files="prod")
    session.trust()
    assert not is_stopped(session, {"command": 'echo "git push --force"', "description": "force"})
    assert session.call("Write", {"file_path": "prod.yaml"})["permissionDecision"] == "deny"


def test_an_untrusted_project_only_informs(session):
    write_guard(session.ways)
    assert list(session.call("Bash", PUSH)) == ["hookEventName", "additionalContext"]


def test_the_users_settings_can_name_a_way_and_a_projects_cannot(home):
    session = home.session()
    session.configure("interrupt: [delivery/commits]\n")
    assert not is_stopped(session, {"command": "git commit"})
    home.configure("bundled: false\ninterrupt: delivery/commits\n")
    assert is_stopped(session, {"command": "git commit"})


def test_an_interrupt_that_came_too_late_is_not_spent(api, session):
    write_guard(session.ways)
    session.trust()
    payload = session.payload("PreToolUse", tool_name="Bash", tool_input=PUSH)
    api.post("/v1/hook", json=payload, headers={"X-Deadline": str(time.time() - 1)})
    assert is_stopped(session)


@pytest.fixture(scope="module")
def guarded_project(warm):
    session = warm.session()
    write_way(session.ways, "guard", commands="^git push.*--force", interrupt="true")
    write_way(session.ways, "inner", commands="reset --hard|admin.*--wipe", interrupt="true")
    write_way(session.ways, "prod", files="prod.yaml", interrupt="true")
    write_way(session.ways, "plain", commands="^zebra")
    session.trust()
    return session.project


@pytest.fixture
def guarded(direct, guarded_project):
    direct.project = guarded_project
    return direct


def push(branch, **more):
    return {"command": f"git push --force origin {branch}", **more}


def record(session, kind, reply, *blocks):
    with session.transcript.open("a") as file:
        for block in blocks:
            print(
                json.dumps({"type": kind, "message": {"id": reply, "content": [block]}}), file=file
            )


def test_each_different_call_is_stopped_and_only_its_repeat_passes(guarded):
    calls = [push(branch) for branch in ("topic", "main", "next")]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda call: is_stopped(guarded, call), calls)) == [True] * 3
    guarded.reach(150_000)
    assert not is_stopped(guarded, push("topic", description="Again", timeout=5))
    elsewhere = guarded.payload("PreToolUse", tool_name="Bash", tool_input=push("topic"), cwd="/")
    assert "deny" in guarded.home.hook(elsewhere, CLAUDE_PROJECT_DIR=str(guarded.project))
    assert is_stopped(guarded, push("release"))
    guarded.begin("compact")
    assert is_stopped(guarded, push("main"))  # the reason has left the context


def test_another_change_to_a_guarded_file_is_another_call(guarded):
    def stopped(new, **more):
        edit = {"file_path": "prod.yaml", "old_string": "a", "new_string": new, **more}
        return "permissionDecision" in guarded.call("Edit", edit)

    assert [stopped("b"), stopped("c"), stopped("b", replace_all=False)] == [True, True, False]


@pytest.mark.parametrize(("is_written", "order"), [(True, "ab"), (True, "ba"), (False, "ab")])
def test_the_same_call_twice_in_one_reply_is_stopped_twice(guarded, is_written, order):
    uses = [{"type": "tool_use", "id": name} for name in order]
    results = [{"type": "tool_result", "tool_use_id": name} for name in "ab"]
    record(guarded, "user", None, {"type": "text", "text": "go"})
    assert is_stopped(guarded, tool_use_id="a")
    if is_written:
        record(guarded, "assistant", "first", *uses)
        record(guarded, "user", None, results[0])
    assert is_stopped(guarded, tool_use_id="b")
    if not is_written:
        record(guarded, "assistant", "first", *uses)
    record(guarded, "user", None, *results)
    assert not is_stopped(guarded, tool_use_id="c")


def test_a_stop_is_stored_without_the_call(guarded):
    assert is_stopped(guarded, push("unusual"), tool_use_id="a")
    state = Store(guarded.stored().home.state / "store.sqlite3").load_state(guarded.id, "main")
    assert [stop.call_id for stop in state.stops.values()] == ["a"]
    assert "unusual" not in repr(state)
    assert not is_stopped(guarded, push("unusual"), tool_use_id="b")


def test_a_reason_that_did_not_fit_stops_the_repeat(session):
    for name in "ab":
        write_way(session.ways, name, "x" * 6_000, commands="git push", interrupt="true")
    session.trust()
    assert [is_stopped(session) for _ in range(3)] == [True, True, False]


FORCE, LINES = "git push --force", "x = 1\n" * 1_400
DISGUISES = {
    "long quotes": f"python3 -c \"{LINES}\"\npython3 -c '{LINES}'\n{FORCE}",
    "in the middle": f"echo '{LINES * 2}'; {FORCE}; echo '{LINES * 2}'",
    "huge quotes": f"echo '{LINES * 130}'; {FORCE}",
    "huge heredoc": f"cat > f <<'EOF'\n{LINES * 130}EOF\n{FORCE}",
    "many commands": "ls; " * 300 + "sudo git -C x push --force",
    "many words": "git push " + "a " * 1_500 + "--force",
    "many pipes": "echo '" + "| a |\n" * 900 + f"'; {FORCE}",
    "many heredocs": "cat <<E\nx\nE\n" * 1_100 + FORCE,
    "many wrappers": f"sudo env nice nohup time {FORCE}",
    "hard to parse": "echo " + "a=(" * 3_000 + f"\n{FORCE}",
    "nested": f"eval eval eval eval eval {FORCE}",
    "a shift": f"echo $((1 << BITS))\n{FORCE}",
    "a shift in quotes": f'python3 -c "\nx = 1 << BITS\n"\n{FORCE}',
    "heredoc to a shell": f"bash <<'EOF'\n{FORCE}\nEOF",
    "run by a heredoc": f"cat <<EOF\nit's $({FORCE})\nEOF",
    "piped to a shell": f"echo '{FORCE}' | sh",
    "here-string": f"bash <<< '{FORCE}'",
    "ssh": f"ssh host '{FORCE}'",
    "split word": "git push --for\\\nce",
    "quoted words": "git 'reset' \"--hard\"",
    "like a secret": f"TOKEN='x' sh -c 'PASSWORD=\"a\";{FORCE}'",
    "within a secret": f'PASSWORD="$({FORCE})"',
    "after a key": f"echo '-----BEGIN PRIVATE KEY-----'; {FORCE}",
    "a late file": "ls; " * 300 + "echo x > prod.yaml",
}


@pytest.mark.parametrize("name", DISGUISES)
def test_no_length_or_quoting_hides_a_guarded_call(guarded, name):
    assert is_stopped(guarded, {"command": DISGUISES[name]})


@pytest.mark.parametrize(
    "command",
    [
        f"echo '{LINES * 2}\n{FORCE}\n'",
        f"cat > a.sh <<'EOF'\n{FORCE}\nEOF\nbash other.sh",
        "git commit -m 'reset --hard'",
        "ls; " * 300 + "echo zebra",
    ],
    ids=range(4),
)
def test_a_mention_brings_nothing(guarded, command):
    assert guarded.call("Bash", {"command": command}).keys() <= {
        "hookEventName",
        "additionalContext",
    }
    assert not {"guard", "inner", "plain"} & {event.get("way") for event in guarded.events()}


def test_what_a_trigger_saw_of_a_secret_is_not_kept(guarded):
    for command in ("admin --password=Hunter2x --wipe", 'admin --password="Hunter2x --wipe"'):
        assert is_stopped(guarded, {"command": command})
    files = (path for path in guarded.stored().home.state.rglob("*") if path.is_file())
    assert not any(b"Hunter2x" in path.read_bytes() for path in files)


def test_no_bundled_way_interrupts():
    ways = merge([scan_root(Root("bundled", str(data.BUNDLED_WAYS)))]).ways.values()
    assert [way.id for way in ways if way.interrupt] == []
