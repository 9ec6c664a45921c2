"""`ways test` on a suite of real prompts, as a whole command, with a warm daemon."""

import json
import tempfile
import time

from tests.benchmarks.report import TIME
from tests.support.home import Home, write_file
from waysd.learning.weights.labelled import read_labelled

CASES = 200


def run(options, report):
    report.heading("Suites")
    rows = [row for row in read_labelled(options.prompts) if row.prompt.strip()][:CASES]
    with tempfile.TemporaryDirectory() as scratch, Home(scratch, WAYS_ROOTS=options.ways) as home:
        cases = [
            {
                "id": f"case-{number}",
                "description": "a real prompt",
                "context": row.prompt,
                "expected_skills": [way for way in row.must if (options.ways / way).is_dir()],
            }
            for number, row in enumerate(rows)
        ]
        project = home.path / "project"
        write_file(project / ".claude/tests/cases.yaml", json.dumps(cases, ensure_ascii=False))
        home.start(cwd=project)
        for name, flags in {"ways test": [], "ways test --calibrate": ["--calibrate"]}.items():
            started = time.perf_counter()
            done = home.run("ways", "test", "--json", *flags, cwd=project, expect=None)
            seconds = time.perf_counter() - started
            assert done.returncode in (0, 1), done.stdout + done.stderr
            total = json.loads(done.stdout)["suite_summary"]["total"]
            report.line(f"{name}, {total} cases: {seconds:.1f} s")
            report.figure(f"{name}, {CASES} cases", seconds, TIME)
