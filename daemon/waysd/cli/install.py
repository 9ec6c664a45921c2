"""`install` and `uninstall`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hookclient import paths
from waysd.base import daemon_client, files
from waysd.base.terminal import say
from waysd.cli.options import project_or_current
from waysd.corpus import tool_folders
from waysd.setup.installer import changes, links, skill

_Project = Annotated[
    Path | None,
    typer.Option(
        exists=True, file_okay=False, help="Only this project, in its .claude/settings.local.json."
    ),
]
_Settings = Annotated[Path | None, typer.Option(dir_okay=False, help="This settings file.")]
_DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the change and write nothing.")]


def install(
    project: _Project = None,
    settings: _Settings = None,
    dry_run: _DryRun = False,
    takeover: Annotated[
        bool | None,
        typer.Option(help="Replace the hooks of agent-ways until `uninstall`. Asked if not given."),
    ] = None,
    link: Annotated[
        bool, typer.Option("--link", help="Link the commands into ~/.local/bin.")
    ] = False,
) -> None:
    """Add the hooks to Claude Code's settings, and the /ways-tests skill beside them."""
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
    project: _Project = None, settings: _Settings = None, dry_run: _DryRun = False
) -> None:
    """Remove the hooks and the skill, and stop the daemon. Ways, settings and records stay."""
    path = _target(project, settings)
    if dry_run:
        _preview(changes.plan_uninstall(path), skill.plan_uninstall(path))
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
    if not (project or settings or changes.any_installed()):
        links.unlink_commands()
    if daemon_client.stop():
        say("The daemon has stopped.")


def _preview(hooks: changes.SettingsChange, of_skill: skill.SkillChange) -> None:
    verdict = hooks.diff() or ("" if of_skill.file else "Nothing would change.")
    say("\n".join(filter(None, [verdict, of_skill.preview])))


def _target(project: Path | None, settings: Path | None) -> Path:
    if project and settings:
        raise typer.BadParameter("give --project or --settings, not both")
    if project:  # the command holds this machine's paths, so it stays out of the shared file
        return project.absolute() / ".claude/settings.local.json"
    return (settings or Path(paths.claude_dir(), "settings.json")).absolute()
