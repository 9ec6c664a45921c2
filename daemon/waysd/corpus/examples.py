"""`<name>.examples.jsonl`: prompts on which a way should, and should not, fire."""

import json
from dataclasses import dataclass

from waysd.problems import Problem

_VERDICTS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, slots=True)
class Example:
    prompt: str
    relevant: bool


def parse_examples(text: str, path: str) -> tuple[tuple[Example, ...], list[Problem]]:
    """A bad row is reported, and costs only itself."""
    found: dict[str, tuple[int, Example]] = {}
    problems = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith(("#", "//")):
            continue
        try:
            example = _example(line)
            first, earlier = found.setdefault(example.prompt, (number, example))
            if earlier != example:
                raise ValueError(f"line {first} says the opposite of the same prompt")
        except ValueError as error:
            problems.append(Problem(path, number, f"{error}; the row is ignored"))
    return tuple(example for _, example in found.values()), problems


def _example(line: str) -> Example:
    try:
        row = json.loads(line.strip().removesuffix(","))
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise ValueError("each line must be one JSON object")
    prompt, verdict = row.get("prompt"), str(row.get("relevant")).strip().lower()
    if not isinstance(prompt, str) or not prompt.strip():
        raise ValueError("`prompt` must be text")
    if verdict not in _VERDICTS:
        raise ValueError("`relevant` must be true or false")
    return Example(prompt.strip().encode("utf-8", "replace").decode(), _VERDICTS[verdict])
