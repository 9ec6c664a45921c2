"""What a program shows of itself, read the same way from a release and from today's code."""

import json
import re
import shlex
from pathlib import Path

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
