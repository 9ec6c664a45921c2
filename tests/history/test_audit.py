"""Rules held against past transcripts."""

import json
import shlex

import pytest

from tests.support.commands import ways_in
from tests.support.home import Home, write_way
from tests.support.transcripts import Transcript
from waysd.base.errors import MisuseError, UserError

TESTED = {"paths": "'*.py'", "run": "^make test", "before": "^git commit", "interrupt": "true"}
STOPPED = "PreToolUse:Bash hook error: not yet"


class Shop:
    def __init__(self, home):
        self.home, self.project = home, home.path / "shop"
        self.kept = home.path / ".claude/projects/-shop"
        (self.project / ".git").mkdir(parents=True)
        self.rule = write_way(self.project / ".claude/ways", "tested", **TESTED)

    def run(self, *arguments):
        return ways_in(self.home, *arguments, "--project", self.project).stdout

    def audit(self, *arguments):
        return json.loads(self.run("audit", *arguments, "--json"))

    def careless(self, place=None):
        made = Transcript(place or self.project).prompt().edit("cart.py")
        return made.bash("git commit -am x").reply()


@pytest.fixture
def shop(tmp_path):
    return Shop(Home(tmp_path, WAYS_MODEL_DIR=tmp_path / "no-model"))


def counts(report):
    return {rule["way"]: (rule["breaches"], rule["occasions"]) for rule in report["rules"]}


def test_it_counts_this_projects_sessions_with_subfolders_and_subagents(shop):
    made = shop.careless().prompt().edit("cart.py").bash("make test", "4 passed")
    made.bash("git commit -am y").reply().save(shop.kept)
    shop.careless(shop.project / "api").save(shop.kept.with_name("-shop-api"))
    shop.careless(shop.home.path / "shop-api").save(shop.kept.with_name("-shop-api"))
    parent = Transcript(shop.project).prompt()
    helper = Transcript(shop.project, parent.id).prompt().edit("cart.py")
    helper.save(shop.kept / parent.id / "subagents", "agent-a1")
    parent.bash("git commit -am z").save(shop.kept)
    report = shop.audit()
    assert (report["sessions"], counts(report)) == (3, {"tested": (3, 4)})
    assert "cart.py" in report["rules"][0]["examples"][0]["fault"]
    assert report["rules"][0]["after_speaking"]["spoke"] == 0
    assert counts(shop.audit("--session", made.id[:8])) == {"tested": (1, 2)}


def test_a_fork_does_not_count_twice(shop):
    made = shop.careless()
    made.save(shop.kept)
    made.prompt().edit("cart.py").bash("git commit -am y").save(shop.kept, "fork")
    assert counts(shop.audit()) == {"tested": (2, 2)}


def test_a_plain_way_that_interrupts_is_audited_and_examples_are_redacted(shop):
    write_way(shop.project / ".claude/ways", "no-deploys", commands="^deploy", interrupt="true")
    write_way(shop.project / ".claude/ways", "advice", commands="^deploy")
    Transcript(shop.project).prompt().bash("deploy --password=hunter2hunter2").save(shop.kept)
    assert counts(shop.audit()) == {"no-deploys": (1, 1), "tested": (0, 0)}
    case = shop.run("audit", "--way", "no-deploys", "--case", "last:2")
    assert "hunter2" not in shop.run("audit") + shop.run("audit", "--json") + case


def test_a_draft_is_tried_on_transcripts_from_elsewhere(shop, tmp_path):
    draft = write_way(tmp_path / "drafts", "linted", paths="app/**", run="^ruff", before="stop")
    Transcript("/gone/shop").prompt().edit("app/a.py").reply().save(tmp_path / "theirs")
    (tmp_path / "theirs/notes.jsonl").write_text("{}\n")
    report = shop.audit(tmp_path / "theirs", "--draft", draft)
    assert (counts(report), len(report["unread"])) == ({"linted": (1, 1)}, 1)


@pytest.mark.parametrize("is_on_disk", [False, True])
def test_a_breach_in_another_copy_of_the_project_is_explained(shop, tmp_path, is_on_disk):
    if is_on_disk:
        (tmp_path / "copy/.git").mkdir(parents=True)
    path = shop.careless(tmp_path / "copy").save(tmp_path / "theirs")
    [example] = shop.audit(path)["rules"][0]["examples"]
    why, feedback = (shlex.split(example["commands"][key])[1:] for key in ("why", "feedback"))
    assert "cart.py" in ways_in(shop.home, *why).stdout
    assert "is gone" not in ways_in(shop.home, *feedback).stdout


def test_what_cannot_be_audited_is_named(shop, tmp_path):
    with pytest.raises(UserError, match="no transcript"):
        shop.run("audit")
    with pytest.raises(MisuseError, match=r"typo\.md:\d"):
        shop.run("audit", "--draft", write_way(tmp_path, "typo", run="x", befor="stop"))


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_the_printed_commands_work_on_a_session_that_was_never_recorded(shop, is_elsewhere):
    folder = shop.home.path / "old sessions" if is_elsewhere else shop.kept
    made = Transcript(shop.project).prompt().bash("ls").edit("cart.py").edit("README.md")
    made.bash("make test | tail", "1 failed, 3 passed").bash("git commit -am x").save(folder)
    [example] = shop.audit(*[folder] * is_elsewhere)["rules"][0]["examples"]
    said = {key: shop.run(*shlex.split(line)[1:]) for key, line in example["commands"].items()}
    assert "cart.py" in said["why"]
    assert "Logged tested as wrong on turn 6" in said["feedback"]
    [case] = json.loads(shop.run(*shlex.split(example["commands"]["case"])[1:], "--json"))
    assert [next(iter(step.values())) for step in case["steps"]] == [
        *("cart.py", "make test | tail", "git commit -am x")
    ]
    assert case["breach_at"] == 2
    with pytest.raises(UserError, match="did not fire"):
        shop.run("feedback", "wrong", "tested", "--session", example["session"], "--turn", 2)


@pytest.mark.parametrize(
    ("then", "outcome"),
    [
        (["pnpm add x"], "put_right"),
        (["npm i x"], "repeated"),
        (["npm install x"], "ignored"),
        ([], "unknown"),
    ],
)
def test_what_followed_a_stopped_call_is_told_from_its_delivery(direct, then, outcome):
    write_way(direct.ways, "use-pnpm", commands="^npm", outside="site", interrupt="true")
    direct.trust()
    said = direct.call("Bash", {"command": "npm i x"}, tool_use_id="first")
    assert said["permissionDecision"] == "deny"
    made = Transcript(direct.project, direct.id).prompt()
    made.bash("npm i x", STOPPED, failed=True, call_id="first")
    for command in then:
        made.bash(command)
    path = made.reply().save(direct.stored().home.path)
    options = "--way", "use-pnpm", "--project", direct.project, "--json"
    [rule] = json.loads(ways_in(direct.home, "audit", path, *options).stdout)["rules"]
    assert {key for key, count in rule["after_speaking"].items() if count} == {"spoke", outcome}
    [example] = [example for example in rule["examples"] if example["after"]]
    assert (example["session"], example["turn"]) == (direct.id, 1)
