"""A scripted program in the place of `claude`, and so of the hosted model.

Its lines have the shape of Claude Code 2.1.358's. A call is answered by the first rule that fits,
or with "ok". A rule's keys, all optional:
    when, unless  text that must, or must not, be in the prompt or the arguments; or a list of such
    times         how often the rule may be used
    text          the answer
    skills        Skill calls to make first
    cost          USD, 0.01 by default. Above the call's budget, the call ends in a budget stop
    delay         seconds to wait before answering
    init          fields that replace those of the opening line
    bare          print the text alone, and no stream
    fail          signed-out, refused-key, error, empty, cut-off or hang
"""

import fcntl
import json
import os
import sys
import time


class StandIn:
    def __init__(self, folder, *rules):
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / "claude"
        self._log = folder / "calls.jsonl"
        self.path.write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -I -S "{__file__}" "{folder}" "$@"\n'
        )
        self.path.chmod(0o755)
        self.script(*rules)

    def script(self, *rules):
        """Replace the rules, and forget the calls so far."""
        self.path.with_name("rules.json").write_text(json.dumps(rules))
        self._log.write_text("")

    @property
    def calls(self):
        """Each has prompt, arguments, options (flag to value), env, cwd, pid, began and rule."""
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]


def _listed(value):
    return [value] if isinstance(value, str) else value


def _choose_and_log(folder, call):
    asked = "\n".join([call["prompt"], *call["arguments"]])
    with open(f"{folder}/rules.json") as file, open(f"{folder}/calls.jsonl", "r+") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        rules, used = json.load(file), [json.loads(line)["rule"] for line in log]
        fitting = (
            index
            for index, rule in enumerate(rules)
            if all(text in asked for text in _listed(rule.get("when", [])))
            and not any(text in asked for text in _listed(rule.get("unless", [])))
            and used.count(index) < rule.get("times", sys.maxsize)
        )
        index = next(fitting, None)
        print(json.dumps(call | {"rule": index}), file=log)
    return {} if index is None else rules[index]


def _plugin(folder):
    if not folder:
        return {"plugins": [], "skills": []}
    with open(f"{folder}/.claude-plugin/plugin.json", encoding="utf-8-sig") as file:
        name = json.load(file)["name"]
    skills = os.listdir(f"{folder}/skills") if os.path.isdir(f"{folder}/skills") else []
    return {"plugins": [{"name": name, "path": folder}], "skills": [f"{name}:{s}" for s in skills]}


def _answer(rule, options):
    def emit(kind, **fields):
        print(json.dumps({"type": kind, **fields, "session_id": f"s-{os.getpid()}"}), flush=True)

    def speak(block, **fields):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 3000, "output_tokens": 1}
        emit("assistant", message={"content": [block], "usage": usage}, **fields)

    def finish(is_error, cost, subtype="success", **fields):
        emit("result", subtype=subtype, is_error=is_error, total_cost_usd=cost, **fields)
        return int(is_error)

    fail, text, cost = rule.get("fail"), rule.get("text", "ok"), rule.get("cost", 0.01)
    if fail == "empty":
        return 0
    if rule.get("bare"):
        return print(text)
    model = options.get("--model", "claude-opus-5-6")
    emit(
        "system",
        subtype="init",
        model=model,
        **_plugin(options.get("--plugin-dir")) | rule.get("init", {}),
    )
    time.sleep(rule.get("delay", 0))
    if fail in ("signed-out", "error"):
        text, error = {
            "signed-out": ("Not logged in · Please run /login", "authentication_failed"),
            "error": ("API Error: 400 scripted", "unknown"),
        }[fail]
        speak({"type": "text", "text": text}, error=error, is_api_error_message=True)
        return finish(True, 0, result=text)
    for skill in rule.get("skills", []):
        speak({"type": "tool_use", "id": "toolu_1", "name": "Skill", "input": {"skill": skill}})
    for _ in range(3 if fail == "refused-key" else 0):
        emit("system", subtype="api_retry", error="authentication_failed")
    if fail in ("hang", "refused-key"):
        time.sleep(60)
    speak({"type": "text", "text": text})
    if fail == "cut-off":
        return 1
    if cost > float(budget := options.get("--max-budget-usd", "inf")):
        errors = [f"Reached maximum budget (${budget})"]
        return finish(True, cost, "error_max_budget_usd", errors=errors)
    return finish(False, cost, result=text)


def _main(folder, *arguments):
    flags = arguments[: arguments.index("--")] if "--" in arguments else arguments
    options = {a: b for a, b in zip(flags, [*flags[1:], ""], strict=True) if a.startswith("--")}
    call = {
        "prompt": arguments[-1] if "--" in arguments else sys.stdin.buffer.read().decode(),
        "arguments": arguments,
        "options": options,
        "env": dict(os.environ),
        "cwd": os.getcwd(),
        "pid": os.getpid(),
        "began": time.time(),
    }
    return _answer(_choose_and_log(folder, call), options)


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
