"""`install`, `uninstall` and `models`."""

import os
import shlex
import sys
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
) -> None:
    """Add the hooks to Claude Code's settings, and our skills beside them."""
    if for_team:
        if settings or link or takeover is not None:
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
        _preview(change, skill.plan_install(path))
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
    if found := tool_folders.count_files(project_or_current(project), paths.claude_dir()):
        counts = ", ".join(f"{kind} ({count})" for kind, count in found.items())
        say(f"Other tools' guidance is here too: {counts}. To have it delivered, add")
        say(f"`imports: [{', '.join(found)}]` to {paths.config_home()}/agent-ways/config.yaml.")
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


def _preview(hooks: changes.SettingsChange, skills: list[skill.SkillChange]) -> None:
    verdict = hooks.diff() or ("" if any(each.file for each in skills) else "Nothing would change.")
    say("\n".join(filter(None, [verdict, *(each.preview for each in skills)])))


def _target(project: Path | None, settings: Path | None) -> Path:
    if project and settings:
        raise typer.BadParameter("give --project or --settings, not both")
    if project:  # the command holds this machine's paths, so it stays out of the shared file
        return project.absolute() / _LOCAL
    return (settings or Path(paths.claude_dir(), "settings.json")).absolute()
