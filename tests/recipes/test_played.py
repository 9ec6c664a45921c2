"""Model-written cases of each recipe, played in a git repository against the real daemon."""

import json
import re
import shutil
import subprocess
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.home import Home, Session, write_file
from waysd.base.data import RECIPES

CASES = list(
    map(json.loads, Path(__file__).with_name("cases.steps.jsonl").read_text().splitlines())
)
AFTER_CALL = ("PostToolUse", "PostToolUseFailure", "PostToolBatch")
# These commands are really run. The others leave nothing that a rule could look at.
WITH_EFFECTS = re.compile(r"git (checkout|switch) |sed -i |cat > ")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A daemon, the one folder that it reads ways from, and a repository to copy."""
    top = tmp_path_factory.mktemp("recipes")
    (root := top / "root").mkdir()
    with Home(top / "home", WAYS_ROOTS=root) as home:
        (seed := top / "seed").mkdir()
        shell(home, seed, "git init -qb main --template= && git config user.name Dev")
        shell(home, seed, "git config user.email dev@example.com")
        shell(home, seed, "git commit -qm Start --allow-empty && git switch -qc feature")
        home.start()
        with home.client() as api:
            yield home, api, root, seed


def shell(home, folder, command):
    subprocess.run(command, shell=True, cwd=folder, env=home.env, capture_output=True)


def files_at_the_start(steps):
    """A file exists unless the first step that touches it creates it."""
    files, written = {"src/generated/client.ts": "retries: 2\n", "site/package.json": "{}"}, set()
    for step in steps:
        if "write" in step:
            written.add(step["write"])
        elif (path := step.get("read") or step.get("edit")) and path not in written:
            text, old = files.get(path, ""), step.get("old", "")
            files[path] = text if old in text else f"{text}{old}\n"
    return files


def tool_call(step, project):
    """The tool's name, its input and its response."""
    if "bash" in step:
        return "Bash", {"command": step["bash"]}, {"stdout": step["output"], "stderr": ""}
    path = project / (step.get("read") or step.get("edit") or step["write"])
    named = {"file_path": str(path)}
    if "read" in step:
        return "Read", named, {"type": "text"}
    if "edit" in step:
        return "Edit", named | {"old_string": step["old"], "new_string": step["new"]}, {}
    kind = "update" if path.exists() else "create"
    return "Write", named | {"content": step["content"]}, {"type": kind}


def carry_out(step, home, project):
    if WITH_EFFECTS.match(step.get("bash", "")):
        shell(home, project, step["bash"])
    elif "edit" in step:
        path = project / step["edit"]
        path.write_text(path.read_text().replace(step["old"], step["new"]))
    elif "write" in step and not step["write"].startswith("/"):
        write_file(project / step["write"], step["content"])


class Client(Session):
    """One session, which notes the first step at which anything is said to it."""

    def __init__(self, home, api, project, keeps_transcript, dropped):
        super().__init__(home, project)
        self.api, self.keeps_transcript, self.dropped = api, keeps_transcript, dropped
        self.step, self.spoke_at, self.last_line = -1, None, None
        self.post("SessionStart", source="startup")

    def post(self, event, **fields):
        if event != self.dropped and self.spoke_at is None:
            reply = self.api.post("/v1/hook", json=self.payload(event, **fields))
            if json.loads(reply.raise_for_status().text or "{}"):
                self.spoke_at = self.step

    def note(self, role, content, **more):
        line = {"type": role, "uuid": str(uuid.uuid4()), "parentUuid": self.last_line}
        line |= {"sessionId": self.id, "cwd": str(self.project), **more}
        line |= {"timestamp": datetime.now(UTC).isoformat()}
        self.last_line = line["uuid"]
        if self.keeps_transcript:
            with self.transcript.open("a") as file:
                print(json.dumps(line | {"message": {"role": role, "content": content}}), file=file)

    def before(self, step, call):
        self.step += 1
        if "prompt" in step:
            self.post("UserPromptSubmit", prompt=step["prompt"])
            self.note("user", step["prompt"])
        elif "stop" in step:
            self.post("Stop", stop_hook_active=False, last_assistant_message="Done.")
        else:
            use = {"type": "tool_use", "id": f"toolu_{self.step}", "name": call[0]}
            self.note("assistant", [use | {"input": call[1]}])
            self.post("PreToolUse", **self.naming(call))

    def after(self, step, call):
        code, seen, named = step.get("exit", 0), step.get("output", "Done."), self.naming(call)
        if code:
            seen = f"Exit code {code}\n{seen}"
            self.post("PostToolUseFailure", **named, error=seen, is_interrupt=False)
        else:
            self.post("PostToolUse", **named, tool_response=call[2])
        self.post("PostToolBatch", tool_calls=[named | {"tool_response": seen}])
        result = {"type": "tool_result", "tool_use_id": named["tool_use_id"], "content": seen}
        response = f"Error: {seen}" if code else call[2]
        self.note("user", [result | {"is_error": bool(code)}], toolUseResult=response)

    def naming(self, call):
        return {"tool_name": call[0], "tool_input": call[1], "tool_use_id": f"toolu_{self.step}"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_recipe_speaks_first_at_the_breach_and_a_lost_hook_raises_no_alarm(
    case, served, tmp_path
):
    home, api, root, seed = served
    if not (root / case["rule"]).exists():
        for other in root.iterdir():
            shutil.rmtree(other)
        shutil.copytree(RECIPES / case["rule"], root / case["rule"])
    project = shutil.copytree(seed, tmp_path / "project")
    for path, text in files_at_the_start(case["steps"]).items():
        write_file(project / path, text)
    (project / "store").mkdir(exist_ok=True)
    shell(home, project, "git add -A && git commit -qm Files && git branch -f main")

    # The sessions go in step, so that one repository serves them all.
    clients = {
        (kept, dropped): Client(home, api, project, kept, dropped)
        for kept in (True, False)
        for dropped in (None, *AFTER_CALL)
    }
    for step in case["steps"]:
        call = None if step.keys() & {"prompt", "stop"} else tool_call(step, project)
        for client in clients.values():
            client.before(step, call)
        if call:
            carry_out(step, home, project)
            for client in clients.values():
                client.after(step, call)

    due = case["breach_at"]
    assert {
        (kept, dropped): client.spoke_at
        for (kept, dropped), client in clients.items()
        if client.spoke_at != due and not (dropped and client.spoke_at is None)
    } == {}
