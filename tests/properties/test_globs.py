"""Globs against git's own reading of gitignore's rules, and against any text."""

import os
import random
import subprocess

from waysd.engine.globs import ClaudeGlobs, CopilotGlobs, Globs, split_globs

ROUNDS = 300 * int(os.environ.get("WAYS_TEST_FUZZ") or 1)
NAMES = ("a", "b", "ab", "A", "a.c", "b.c", ".c", "a b")
PARTS = (*NAMES, "*", "*", "**", "*.c", "a*", "?", "?b", "[ab]", "[!a]", "[a-c].c", "*a**", r"\a")


def some_path(chance, parts=NAMES):
    return "/".join(chance.choices(parts, k=chance.randint(1, 3)))


def some_glob(chance):
    start, end = chance.choice(["", "", "/", "**/"]), chance.choice(["", "", "/", "/**"])
    return chance.choice(["", "", "!"]) + start + some_path(chance, PARTS) + end


def test_a_claude_rule_takes_what_git_would_ignore(tmp_path):
    chance, asked, taken = random.Random(1), [], set()
    for case in range(ROUNDS):
        globs = [some_glob(chance) for _ in range(chance.randint(1, 4))]
        (tmp_path / str(case)).mkdir()
        lines = "".join(glob.removesuffix("/**") + "\n" for glob in globs)
        (tmp_path / str(case) / ".gitignore").write_text(lines)
        compiled = ClaudeGlobs(globs)
        for path in (some_path(chance) for _ in range(20)):
            asked.append(f"{case}/{path}")
            if compiled.specificity(path) is not None:
                taken.add(asked[-1])

    def git(*words, text=""):
        alone = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        options = {"cwd": tmp_path, "env": alone, "text": True, "capture_output": True}
        return subprocess.run(["git", *words], input=text, check=True, **options).stdout

    git("init")
    ignored = git("-c", "core.ignoreCase", "check-ignore", "-z", "--stdin", text="\0".join(asked))
    assert taken == set(ignored.split("\0")[:-1])
    assert 0.1 < len(taken) / len(asked) < 0.9


def test_spellings_of_one_list_agree():
    chance = random.Random(2)
    for _ in range(ROUNDS):
        a, b = (some_path(chance, ("a", "b", "*", "**")) + "/*.c" for _ in "ab")
        spellings = (f"{a}, {b}", f"{a} {b}", f"{{{a},{b}}}", f"@({a}|{b})", f"- {a}\n- '{b}'")
        compiled = [Globs(split_globs(text)) for text in spellings]
        for path in (some_path(chance) for _ in range(10)):
            assert len({globs.specificity(path) is None for globs in compiled}) == 1, (a, b, path)


def test_any_text_is_matched_or_refused_with_a_cause():
    chance = random.Random(3)
    for _ in range(ROUNDS):
        text = "".join(chance.choices("ab/*?[]{}()!@+|,\\-^ .é", k=chance.randint(1, 14)))
        for dialect in (Globs, ClaudeGlobs, CopilotGlobs):
            try:
                outcome = dialect(split_globs(text)).specificity(some_path(chance))
            except ValueError as error:
                outcome = str(error)
            assert not isinstance(outcome, str) or "unclosed" in outcome or "!(" in text, text
