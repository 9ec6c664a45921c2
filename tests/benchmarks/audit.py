"""`ways audit` with every recipe, over 100 MB of transcripts."""

import json
import os
import tempfile
import time
from pathlib import Path

from tests.benchmarks.report import TIME
from tests.support.home import Home
from tests.support.resources import CHECKOUT
from tests.support.transcripts import Transcript

MEGABYTES, TURNS = 100, 30
SOURCE = "".join(f"def step_{n}(cart):\n    return cart.total() + {n}\n\n" for n in range(120))


def session(project, number):
    """No two commands are alike, so that no cache helps."""
    made = Transcript(project)
    for turn in range(TURNS):
        name = f"app/part_{number}_{turn}.py"
        made.prompt(f"mend {name}").reply("I will look at it first. " * 10)
        for _ in range(3):
            made.call("Read", {"file_path": f"{project}/{name}"}, SOURCE)
        made.bash(f"grep -rn step_{number}_{turn} app | head -40", SOURCE[:2000])
        made.edit(name, SOURCE[:400], SOURCE[:600]).edit(name, SOURCE[400:700], SOURCE[700:900])
        if turn % 2:
            made.bash(f"make test SEED={number}{turn} 2>&1 | tail -40", "." * 2000 + "\n48 passed")
        made.bash(f"git add -A && git commit -m \"$(cat <<'EOF'\nfix: mend {name}\nEOF\n)\"")
        made.reply("That is done. " * 30)
    return made


def run(options, report):
    report.heading(f"An audit of {MEGABYTES} MB of transcripts")
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch, "home"), WAYS_ROOTS=CHECKOUT / "docs/recipes")
        project, size, count = home.path / "project", 0, 0
        (project / ".git").mkdir(parents=True)
        while size < MEGABYTES * 1_000_000:
            size += session(project, count).save(home.path / ".claude/projects/p").stat().st_size
            count += 1
        started, spent = time.perf_counter(), os.times().children_user
        found = json.loads(home.run("ways", "audit", "--json", cwd=project).stdout)
        seconds, spent = time.perf_counter() - started, os.times().children_user - spent
    breaches = {rule["way"]: rule["breaches"] for rule in found["rules"]}
    assert breaches["tests-before-commit"] == count * TURNS // 2, breaches
    report.line(f"{count} sessions, {found['calls']:,} commands and edits")
    report.line(f"{seconds:.1f} s, with {spent:.1f} s of user CPU time")
    report.figure("ways audit, 100 MB", seconds, TIME)
