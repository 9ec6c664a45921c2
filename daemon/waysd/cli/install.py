"""`install`, `uninstall` and `models`."""

import os
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from hookclient import paths, process
from waysd.base import files
from waysd.base.project import resolve
from waysd.base.terminal import print_json, say
from waysd.cli.options import DryRunOption, JsonOption, project_or_current
from waysd.corpus import tool_folders
from waysd.setup import control
from waysd.setup.installer import changes, ignoring, links, skill, team

_Project = Annotated[
    Path | None,
    typer.Option(
        exists=True, file_okay=False, help="Only this project, in its .claude/settings.local.json."
    ),
]
_Settings = Annotated[Path | None, typer.Option(dir_okay=False, help="This settings file.")]
_Team = Annotated[
    bool,
    typer.Option("--team", help="Only what a repository commits: the least version, and a notice."),
]
_LOCAL = ".claude/settings.local.json"


def install(
    project: _Project = None,
    settings: _Settings = None,
    dry_run: DryRunOption = False,
    takeover: Annotated[
        bool | None,
        typer.Option(help="Replace the hooks of agent-ways until `uninstall`. Asked if not given."),
    ] = None,
    link: Annotated[
        bool, typer.Option("--link", help="Link the commands into ~/.local/bin.")
    ] = False,
    for_team: _Team = False,
    claude_md: Annotated[
        bool | None,
        typer.Option(help="Bring sections of CLAUDE.md back as they matter. Asked if not given."),
    ] = None,
    bundled: Annotated[
        bool | None, typer.Option(help="Whether to use the bundled ways. Default: as it is.")
    ] = None,
) -> None:
    """Add the hooks to Claude Code's settings, and our skills beside them."""
    if for_team:
        if settings or link or {takeover, claude_md, bundled} != {None}:
            raise typer.BadParameter("--team takes only --project and --dry-run")
        _roll_out(project, adding=True, dry_run=dry_run)
        return
    path = _target(project, settings)
    change = changes.plan_install(path, take_over=bool(takeover))
    if count := change.upstream_handlers:
        say(f"agent-ways is installed too, with {count} hooks in {path}.")
        if takeover is None and not dry_run and sys.stdin.isatty():
            takeover = typer.confirm("Take them over? `hookclient uninstall` puts them back")
        if not takeover:
            say("With both, ways arrive twice. `hookclient install --takeover` replaces its hooks.")
    if dry_run:
        _preview(change, skill.plan_install(path), _choose(claude_md, bundled, dry_run=True))
        return
    with files.exclusive_edit():
        change = changes.plan_install(path, take_over=bool(takeover))  # the question took time
        backup = changes.apply(change)
        about_skill = skill.apply(skill.plan_install(path))
    say(f"The hooks are {'now' if change.alters_file else 'already'} in {path}.")
    if path.match(_LOCAL) and (about_git := ignoring.keep_out_of_git(path)):
        say(about_git)
    if count and takeover:
        say("Those of agent-ways are taken over; `hookclient uninstall` puts them back.")
    if backup:
        say(f"The file as it was is kept as {backup}.")
    if about_skill:
        say(about_skill)
    if change.file.content.get("disableAllHooks"):
        say(("warning: ", "yellow"), "that file sets disableAllHooks, so no hook will run.")
    here = project_or_current(project)
    kept = ["claude-md"] if _offer_sections(here, claude_md, bundled) else []
    found = tool_folders.count_files(here, paths.claude_dir())
    if found := {kind: count for kind, count in found.items() if kind != "claude-md"}:
        counts = ", ".join(f"{kind} ({count})" for kind, count in found.items())
        say(f"Other tools' guidance is here too: {counts}. To have it delivered, add")
        listed = ", ".join([*kept, *found])
        say(f"`imports: [{listed}]` to {paths.config_home()}/agent-ways/config.yaml.")
    for note in links.link_commands() if link else ():
        say(note)
    if not link:  # `make install` takes these steps itself
        waysd, hookclient = links.as_typed("waysd"), links.as_typed("hookclient")
        say(f"Next, run `{waysd} models`. It downloads the model (90 MB) if that is missing.")
        say(f"Then `{hookclient} start` builds the index, and says whether all is well.")


def uninstall(
    project: _Project = None,
    settings: _Settings = None,
    dry_run: DryRunOption = False,
    for_team: _Team = False,
) -> None:
    """Remove the hooks and the skills, and stop the daemon. Ways, settings and records stay."""
    if for_team:
        if settings:
            raise typer.BadParameter("--team takes only --project and --dry-run")
        _roll_out(project, adding=False, dry_run=dry_run)
        return
    path = _target(project, settings)
    if dry_run:
        _preview(changes.plan_uninstall(path), skill.plan_uninstall(path))
        _tell_of_others(path)
        return
    with files.exclusive_edit():
        change = changes.plan_uninstall(path)
        changes.apply(change)
        about_skill = skill.apply(skill.plan_uninstall(path))
    say(f"The hooks are {'gone from' if change.alters_file else 'not in'} {path}.")
    if about_skill:
        say(about_skill)
    if change.upstream_handlers:
        say(f"The {change.upstream_handlers} hooks of agent-ways are back.")
    if not (_tell_of_others(path) or project or settings):
        links.unlink_commands()
    if control.stop():
        say("The daemon has stopped.")


def models(
    multilingual: Annotated[
        bool, typer.Option("--multilingual", help="That model too, whatever `language` says.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Download the models that the settings ask for, if missing or damaged, and check them."""
    from waysd.matching.embedding import download, model_files
    from waysd.workspace.settings.layers import read_settings

    settings = read_settings(project_or_current(None))
    wanted = [model_files.chosen("en", settings)]
    if multilingual or settings.other_language:
        wanted.append(model_files.chosen("multi", settings))
    for model, folder in wanted:
        download.fetch(model, folder)
        if not as_json:
            say(f"The model {model.name} is checked and ready.")
    if as_json:
        found = [{"name": m.name, "revision": m.revision, "folder": str(at)} for m, at in wanted]
        print_json({"models": found})


def _offer_sections(project: str, wanted: bool | None, bundled: bool | None) -> bool:
    """Whether they are on afterwards."""
    from waysd.workspace.settings.layers import read_settings

    top = resolve(project).top
    names = ", ".join(os.path.relpath(at, top) for at in tool_folders.instruction_files(top))
    if wanted is None and names and "claude-md" not in (now := read_settings(project)).imports:
        if not sys.stdin.isatty():
            say(f"Found {names}: install with `--claude-md` to have its sections come back.")
        else:
            say(f"Found {names}. Its sections can come back late in a session, as they matter.")
            wanted = typer.confirm("Switch that on, for all your projects?", default=True)
            if wanted and bundled is None and now.bundled:
                bundled = typer.confirm("Keep the bundled general ways too?", default=True)
    if about := _choose(wanted, bundled, dry_run=False):
        say(about)
    is_on = "claude-md" in read_settings(project).imports
    if wanted and is_on:
        say("Sections of CLAUDE.md come back. `ways sections` lists them; `ways audit` tries them.")
    elif wanted:
        say(("warning: ", "yellow"), "another `imports` setting holds here; add claude-md to it.")
    elif wanted is False and is_on:
        say("Sections of CLAUDE.md still come back: take claude-md out of `imports` to stop that.")
    return is_on


def _choose(sections: bool | None, bundled: bool | None, *, dry_run: bool) -> str:
    """Edits the user's settings. Says what has changed or would, if anything."""
    from waysd.setup.installer import first_settings

    if not sections and bundled is None:
        return ""
    with nullcontext() if dry_run else files.exclusive_edit():
        path, old, new = first_settings.plan(sections=bool(sections), bundled=bundled)
        if new is None or new == old:
            return ""
        if dry_run:
            return changes.diff(path, old, new)
        files.write_atomically(path, new)
    return f"Your choice is saved in {path}."


def _roll_out(project: Path | None, *, adding: bool, dry_run: bool) -> None:
    top = Path(resolve(os.path.abspath(project or ".")).top)
    if dry_run:
        diffs = (changes.diff(it.path, it.old, it.new) for it in team.plan(top, adding=adding))
        say("\n".join(diffs) or "Nothing would change.")
        return
    with files.exclusive_edit():
        process.make_private_dir(paths.state_dir())
        edits = team.plan(top, adding=adding)
        for edit in edits:
            team.apply(edit, adding=adding)
            say(f"{edit.path} is {'removed' if edit.new is None else 'written'}.")
            if adding and ignoring.is_ignored(edit.path):
                say(("warning: ", "yellow"), "git ignores that file; add it with `git add -f`.")
    if not edits:
        say(f"Nothing has changed: {top} is {'already' if adding else 'not'} set up for a team.")
    elif adding:
        say("Commit that. A teammate who lacks Ways, or is behind, is then told so.")


def _tell_of_others(removed: Path) -> bool:
    """Whether our hooks are in any other file."""
    here = resolve(os.getcwd())
    near = (Path(folder, _LOCAL) for folder in (os.getcwd(), here.top, here.main))
    others = [at for at in changes.still_installed(*near) if at.resolve() != removed.resolve()]
    for path in others:
        target = ("--project", path.parents[1]) if path.match(_LOCAL) else ("--settings", path)
        command = shlex.join(["hookclient", "uninstall", *map(str, target)])
        say(f"They are still in {path}: `{command}` removes them.")
    return bool(others)


def _preview(
    hooks: changes.SettingsChange, skills: list[skill.SkillChange], more: str = ""
) -> None:
    verdict = "\n".join(filter(None, [hooks.diff(), more]))
    verdict = verdict or ("" if any(each.file for each in skills) else "Nothing would change.")
    say("\n".join(filter(None, [verdict, *(each.preview for each in skills)])))


def _target(project: Path | None, settings: Path | None) -> Path:
    if project and settings:
        raise typer.BadParameter("give --project or --settings, not both")
    if project:  # the command holds this machine's paths, so it stays out of the shared file
        return project.absolute() / _LOCAL
    return (settings or Path(paths.claude_dir(), "settings.json")).absolute()
