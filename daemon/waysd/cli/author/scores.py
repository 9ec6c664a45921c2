"""The commands that score a prompt or an alias."""

import os
import sys
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from waysd.base.errors import MisuseError
from waysd.base.terminal import print_json, say
from waysd.base.text import decode
from waysd.cli.author.options import (
    MatcherOption,
    WaysOption,
    scoring,
    target_for,
)
from waysd.cli.options import JsonOption, ProjectOption, way_ids
from waysd.engine.frame import Frame, Lane

app = typer.Typer()

_Everyone = Annotated[bool, typer.Option("--all", help="Ignore `scope` and `when`.")]


@app.command()
def match(
    prompt: str,
    lane: Annotated[
        Literal["prompt", "bash", "file"],
        typer.Option("--as", help="Take the text as a Bash command, or as a file that is edited."),
    ] = "prompt",
    reply: Annotated[
        str, typer.Option(help='Claude\'s last reply, for a go-ahead such as "yes".')
    ] = "",
    top: Annotated[int, typer.Option(min=1, help="How many ways to list.")] = 20,
    everyone: _Everyone = False,
    matcher: MatcherOption = None,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank the ways for one prompt, as at the start of a session, and show which fire and why."""
    from waysd.authoring.match import explain, show, unlike_the_hook, untried_rules
    from waysd.workspace import switches
    from waysd.workspace.frames import project_of
    from waysd.workspace.switches import Silence

    target = target_for(project, ways, everyone=everyone, matcher=matcher)
    call = partial(Frame, cwd=os.path.abspath(project or "."), event="PreToolUse")
    frame = {
        "prompt": Frame(Lane.PROMPT, _not_blank(prompt), context=reply),
        "bash": call(Lane.COMMAND, command=prompt, tool="Bash"),
        "file": call(Lane.FILE, path=prompt, tool="Edit"),
    }[lane]
    if not ways:  # the file that is changed may be a package's, or another repository's
        found = project_of(frame.cwd or target.project, frame=frame).folders
        target = replace(target, project=found[0].path)
    with scoring(target) as (scorer, catalog):
        [scored] = scorer.rank(target, [frame], explain=True)
    explained = explain(scored, catalog, top)
    from_reply = [way for way in scored.fired if way in scored.from_reply]
    if as_json:
        accepted = {"offer": scored.offer or None, "from_reply": from_reply}
        print_json(asdict(explained) | (accepted if reply else {}))
    else:
        show(explained)
        if scored.offer:
            say("As a go-ahead, it was also scored by the reply's end: ", (scored.offer, "dim"))
            say("Fired by that: ", (", ".join(from_reply) or "nothing", "bold"))
        elif reply:
            say("The reply was not scored: this is no go-ahead, or the reply ends with no prose.")
    silence = Silence() if ways else switches.load().in_force(target.project, frame.cwd)
    of_rules = () if lane == "prompt" else untried_rules(catalog)
    for remark in (*unlike_the_hook(scored, silence), *of_rules):
        say(("note: ", "yellow"), remark, stderr=True)


@app.command()
def siblings(
    way: Annotated[
        str,
        typer.Argument(help="A way's id or file, or `all` for every pair.", autocompletion=way_ids),
    ],
    threshold: Annotated[float, typer.Option(min=-1, max=1, help="The lowest cosine.")] = 0.3,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the ways whose aliases are near this one's. Over 0.7, two ways overlap."""
    from waysd.authoring import neighbours

    target = target_for(project, ways)
    with scoring(target) as (scorer, catalog):
        chosen = None if way == "all" else neighbours.semantic_way(way, catalog)
        pairs = neighbours.siblings(chosen, scorer.sibling_cosines(target), catalog, threshold)
    if as_json:
        print_json({"way": chosen, "threshold": threshold, "pairs": pairs})
    elif pairs:
        neighbours.show_pairs(pairs)
    else:
        say(f"No pair reaches a cosine of {threshold}.")


@app.command()
def crowding(
    prompt: str,
    within: Annotated[float, typer.Option(min=0, max=1, help="How near, in cosine.")] = 0.05,
    everyone: _Everyone = False,
    matcher: MatcherOption = None,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Group the ways that are about equally near a prompt, and show what they share."""
    from waysd.authoring import neighbours

    target = target_for(project, ways, everyone=everyone, matcher=matcher)
    with scoring(target) as (scorer, catalog):
        [scored] = scorer.rank(target, [Frame(Lane.PROMPT, _not_blank(prompt))])
        [to_prompt], among = scorer.alias_cosines(target, [prompt]), scorer.sibling_cosines(target)
    found = neighbours.crowding(scored, to_prompt, among, catalog, within)
    (print_json if as_json else neighbours.show_crowding)(found)


class _ManyValues(TyperCommand):
    """Reads `--intent a b` as `--intent a --intent b`, as the script of agent-ways does."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        option = ""
        for argument in args:
            if argument.startswith("--"):
                option = argument if argument in ("--intent", "--noise") else ""
            elif option and spelled_out[-1] != option:
                spelled_out.append(option)
            spelled_out.append(argument)
        return super().parse_args(ctx, spelled_out)


@app.command(cls=_ManyValues)
def measure(
    way: Annotated[str, typer.Argument(help="A way's id or file.", autocompletion=way_ids)],
    intent: Annotated[list[str] | None, typer.Option(help="Prompts that should fire it.")] = None,
    noise: Annotated[list[str] | None, typer.Option(help="Prompts that should not.")] = None,
    matcher: MatcherOption = None,
    project: ProjectOption = None,
    ways: WaysOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score one way against intents and noise, given as options or as JSON on standard input."""
    from waysd.authoring import measure
    from waysd.authoring.neighbours import semantic_way
    from waysd.corpus.golden import GoldenRow
    from waysd.workspace.grading.grader import explained

    groups = {"intent": intent or [], "noise": noise or []}
    is_piped = not (intent or noise or sys.stdin.isatty())
    if is_piped and (text := decode(sys.stdin.buffer.read()).strip()):
        groups = measure.read_groups(text)
    prompts = [(name, _not_blank(prompt)) for name, group in groups.items() for prompt in group]
    if not prompts:
        raise MisuseError('give --intent and --noise, or {"intent": [], "noise": []} on stdin')
    target = target_for(project, ways, everyone=True, matcher=matcher)
    with scoring(target) as (scorer, catalog):
        chosen = semantic_way(way, catalog)
        rows = [
            GoldenRow(chosen if group == "intent" else "", group, text) for group, text in prompts
        ]
        graded = explained(scorer, target, catalog, rows)
    (print_json if as_json else measure.show)(measure.measure(chosen, graded, catalog))


def _not_blank(prompt: str) -> str:
    if not prompt.strip():
        raise MisuseError("a prompt is empty")
    return prompt
