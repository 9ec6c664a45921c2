"""One prompt, answered with and without the guidance, and a judge's verdict on the difference."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from waysd.base import files
from waysd.hosts.claude.reply import Reply
from waysd.testing.live import usefulness
from waysd.testing.live.run import Setup, answer_of
from waysd.testing.live.subject import Delivery
from waysd.testing.live.usefulness import Preference
from waysd.testing.runner import Runner

_FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Pair:
    prompt: str
    guided: Reply
    baseline: Reply
    guidance: tuple[str, ...]
    paths: tuple[Path, Path]
    verdict: Preference | None = None
    error: str = ""

    def as_json(self) -> dict[str, object]:
        sides = {
            name: {"file": str(path), "text": reply.text, "error": reply.error or None}
            | {"cost_usd": reply.cost, "model": reply.model, "plugins": reply.plugins}
            for name, reply, path in zip(
                ("with", "without"), (self.guided, self.baseline), self.paths, strict=True
            )
        }
        return {
            "prompt": self.prompt,
            "guidance": self.guidance,
            **sides,
            "verdict": self.verdict and asdict(self.verdict),
            "error": self.error or None,
        }


def pair(runner: Runner, setup: Setup, prompt: str, only: str | None, *, judged: bool) -> Pair:
    subject = setup.subject
    call = replace(setup.limits, prompt=prompt, on_stdin=False, text_will_do=True)
    runner.announce(f"Pairing {only or subject.title}", 4 if judged else 2, call.budget)
    with subject.serving(runner, only):
        calls = {"with": subject.with_guidance(call), "without": subject.without_guidance(call)}
        guided, baseline = runner.map(lambda side: runner.call(calls[side], side), calls, 2)
        answer = answer_of(subject, guided)
    paths = setup.out_dir / "with-plugin.md", setup.out_dir / "without-plugin.md"
    for reply, path in zip((guided, baseline), paths, strict=True):
        files.write_atomically(path.with_suffix(".jsonl"), reply.stream)
        if reply.failure:
            path.unlink(missing_ok=True)  # or an earlier run's answer would pass for this one
        else:
            files.write_atomically(path, reply.text.encode("utf-8", "replace") + b"\n")
    error = _unfair(setup, answer, guided, baseline, only)
    if judged and not (error or answer.names or guided.offered_skills is None):
        error = "no skill was invoked, so no body can be judged; mend the routing first"
    result = Pair(prompt, guided, baseline, answer.names, paths, error=error)
    if judged and not error:
        result = _judge(runner, setup, result)
    files.write_versioned(setup.out_dir / "pair.json", _FORMAT_VERSION, result.as_json())
    return result


def _unfair(
    setup: Setup, answer: Delivery, guided: Reply, baseline: Reply, only: str | None
) -> str:
    """Why the two answers do not show what the guidance adds, if they do not."""
    if answer.error:
        return f"the call with guidance failed: {answer.error}"
    if baseline.failure:
        return f"the baseline failed: {baseline.error}"
    noun = setup.subject.noun
    if noun == "skill" and guided.plugins and set(guided.plugins) == set(baseline.plugins):
        return f"{setup.subject.title} is installed, so the baseline has it too; disable it first"
    if only and only not in answer.names:
        return (
            f"the {noun} `{only}` never reached Claude, so it is untested; mend the routing first"
        )
    # A plugin changes the request even if none of its skills is invoked. That gets a warning.
    if noun == "way" and not answer.names:
        return "no way reached Claude, so both got the same request; mend the routing first"
    return ""


def _judge(runner: Runner, setup: Setup, result: Pair) -> Pair:
    guided, baseline = result.guided.text, result.baseline.text
    orders = {"A": (guided, baseline), "B": (baseline, guided)}
    judge = replace(setup.limits, system_prompt=usefulness.INSTRUCTIONS, text_will_do=True)

    def ask(side: str) -> Reply:
        question = usefulness.question(result.prompt, *orders[side])
        return runner.call(replace(judge, prompt=question), f"judge, guided answer as {side}")

    found = []
    for side, reply in zip(orders, runner.map(ask, orders, 2), strict=True):
        if reply.failure:
            return replace(result, error=f"the judge failed: {reply.error}")
        try:
            found.append(usefulness.read_items(reply.text, side, guided, baseline))
        except ValueError as error:
            return replace(result, error=str(error))
    return replace(result, verdict=usefulness.combine(found))
