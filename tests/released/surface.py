"""What a program shows of itself, read the same way from a release and from today's code."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from tests.support import eval_suites
from tests.support.plugins import write_matrix, write_plugin, write_skill
from tests.support.stand_in import StandIn

PROMPT = "refund the customer's invoice"
SESSION = "recent"
_REPORTS = ("stats", "precision", "tokens", "unused", "near-misses", "vetoed")
_OPEN_ENDED = ("parts", "signals", "scores")  # what they hold follows the matcher
# None changes what is stored, or calls a hosted model.
WITH_JSON = (
    *(f"hookclient {words}" for words in ("status", "doctor", "replay --list", "purge --dry-run")),
    f"hookclient replay --session {SESSION}",
    f"hookclient why billing --session {SESSION} --turn 2",
    *(f"ways {words}" for words in ("corpus", "events-log-path", "test", "learn", "learn labels")),
    *(f"ways {words}" for words in ("judge status", "judge cost", "session list")),
    "ways learn export --dry-run",
    *(f"ways session {it} --session {SESSION}" for it in ("dump", "ways", "fires", "reset")),
    *(f"ways tune {report}" for report in _REPORTS),
    *(f"ways author {words}" for words in ("lint", "tree", "budget", "golden", "probe")),
    *(f"ways author {words} billing" for words in ("siblings", "suggest")),
    f'ways author match "{PROMPT}"',
    f'ways author measure billing --intent "{PROMPT}" --noise hello',
)


def printed_by(home, lines):
    arguments = json.dumps([shlex.split(line) for line in lines])
    script = Path(__file__).with_name("batch.py")
    done = home.run("python", "-P", script, stdin=arguments, cwd=home.path / "shop", COLUMNS="200")
    return dict(zip(lines, json.loads(done.stdout), strict=True))


def flags_in(text):
    return sorted(set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", text)))


def fields_of(value, above=""):
    """Such as `turns[].way`. Keys that are paths or dates are data, not fields."""
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, f"{above}[]")}
    found = set()
    for key, item in value.items() if isinstance(value, dict) else ():
        path = f"{above}.{key if re.fullmatch(r'[A-Za-z][^/]*', key) else '*'}".lstrip(".")
        found |= {path} if key in _OPEN_ENDED else {path, *fields_of(item, path)}
    return found


def json_fields(home):
    printed = printed_by(home, [f"{line} --json" for line in WITH_JSON])
    replies = {line: json.loads(text or "null") for line, text in printed.items()}
    with home.client() as api:
        asked = {"prompt": PROMPT, "project": str(home.path / "shop")}
        replies["POST /v1/match"] = api.post("/v1/match", json=asked).json()
        replies["GET /health"] = api.get("/health").json()
    return {name: sorted(fields_of(reply)) for name, reply in replies.items()}


def live_fields(home):
    """Of the commands that call Claude Code, for which a scripted program stands in."""
    claude = StandIn(
        home.path / "bin",
        {"when": "You compare two answers", "text": '{"A": [], "B": []}'},
        {"when": "ship it", "skills": ["kit:deploy"]},
        {"when": "walk", "text": eval_suites.answer()},
    )
    plugin = write_plugin(home.path / "kit", "deploy")
    write_matrix(plugin / "prompts.tsv", ("P1", "deploy", "ship it"), ("N1", "NONE", "hello"))
    commit = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm x"
    subprocess.run(f"git init -qb main && {commit}", shell=True, cwd=plugin, check=True)
    write_skill(plugin, "deploy", "Use to ship a build")
    subprocess.run(f"git checkout -qb topic && {commit}", shell=True, cwd=plugin, check=True)
    suite = eval_suites.write_skill(home.path / "skills", eval_suites.task("a", contains=["noon"]))
    live = f"--plugin-dir {plugin} --out-dir {home.path}/out"
    asked = {
        "ways route": f"ways route {live}",
        "ways pair": f"ways pair 'ship it' --judge {live}",
        "ways premerge": f"ways premerge {live}",
        "ways eval": f"ways eval {suite}",
    }
    lines = [f"{line} --claude {claude.path} --json" for line in asked.values()]
    printed = printed_by(home, lines).values()
    return {
        name: sorted(fields_of(json.loads(text))) for name, text in zip(asked, printed, strict=True)
    }
