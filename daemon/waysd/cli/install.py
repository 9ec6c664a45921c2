"""`install`, `uninstall` and `models`."""

import os
import shlex
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from hookclient import paths, process
from waysd.base import files
from waysd.base.errors import UserError
from waysd.base.project import resolve
from waysd.base.terminal import print_json, say
from waysd.cli.host_option import HostChoice, HostOption, chosen
from waysd.cli.options import DryRunOption, JsonOption, project_or_current
from waysd.corpus import tool_folders
from waysd.setup import consent, control
from waysd.setup.hook_files import CLAUDE, HookFile
from waysd.setup.installer import changes, ignoring, links, skill, team
from waysd.setup.settings_file import SettingsFile, holds_ours

_Project = Annotated[
    Path | None,
    typer.Option(
        exists=True, file_okay=False, help="Only this project, in a file that stays out of git."
    ),
]
_Settings = Annotated[Path | None, typer.Option(dir_okay=False, help="This settings file.")]
_Team = Annotated[
    bool,
    typer.Option("--team", help="Only what a repository commits: the least version, and a notice."),
]
_Targets = dict[Path, HookFile]


def install(
    host: HostOption = None,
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
    """Add the hooks and skills to Claude Code, or the hooks to the agent that --host names."""
    if for_team:
        if settings or link or {takeover, claude_md, bundled} != {None}:
            raise typer.BadParameter("--team takes only --project and --dry-run")
        _roll_out(host, project, adding=True, dry_run=dry_run)
        return
    targets = _targets(host, project, settings)
    if project:
        _refuse_committed(targets)
    rivals = [change for change in _plan(targets, takeover) if change.upstream_handlers]
    for change in rivals:
        count = change.upstream_handlers
        say(f"agent-ways is installed too, with {count} hooks in {change.file.path}.")
    if rivals and takeover is None and not dry_run and sys.stdin.isatty():
        takeover = typer.confirm("Take them over? `hookclient uninstall` puts them back")
    if rivals and not takeover:
        command = _command("install", rivals[0].file.path, rivals[0].host)
        say(f"With both, ways arrive twice. `{command} --takeover` replaces its hooks.")
    if dry_run:
        choice = _choose(claude_md, bundled, dry_run=True)
        _preview(_plan(targets, takeover), skill.plan_install, choice)
        return
    with files.exclusive_edit():
        for change in _plan(targets, takeover):  # again, as the question took time
            _add(change, is_taking_over=bool(takeover))
    here = project_or_current(project)
    kept = ["claude-md"] if _offer_sections(here, claude_md, bundled) else []
    found = tool_folders.count_files(here, paths.claude_dir())
    if found := {kind: count for kind, count in found.items() if kind != "claude-md"}:
        counts = ", ".join(f"{kind} ({count})" for kind, count in found.items())
        say(f"Other tools' guidance is here too: {counts}. To have it delivered, add")
        listed = ", ".join([*kept, *found])
        say(f"`imports: [{listed}]` to {paths.config_home()}/agent-ways/config.yaml.")
    if not (host or settings):
        _mention_other_agents(project)
    for note in links.link_commands() if link else ():
        say(note)
    if not link:  # `make install` takes these steps itself
        waysd, hookclient = links.as_typed("waysd"), links.as_typed("hookclient")
        say(f"Next, run `{waysd} models`. It downloads the model (90 MB) if that is missing.")
        say(f"Then `{hookclient} start` builds the index, and says whether all is well.")


def uninstall(
    host: HostOption = None,
    project: _Project = None,
    settings: _Settings = None,
    dry_run: DryRunOption = False,
    for_team: _Team = False,
) -> None:
    """Undo `install` with the same options, and stop the daemon. Ways and records stay."""
    if for_team:
        if settings:
            raise typer.BadParameter("--team takes only --project and --dry-run")
        _roll_out(host, project, adding=False, dry_run=dry_run)
        return
    targets = _targets(host, project, settings)
    planned, faults = [], []
    with nullcontext() if dry_run else files.exclusive_edit():
        for path, each in targets.items():
            try:  # one bad file must not keep the hooks in the others
                planned.append(changes.plan_uninstall(path, each))
                if not dry_run:
                    _remove(planned[-1])
            except (UserError, OSError) as error:
                if len(targets) == 1 or holds_ours(path, each):
                    faults.append(str(error))
    if dry_run and planned:
        _preview(planned, skill.plan_uninstall)
    if faults:
        raise UserError("\n".join(faults))
    removed = {path.resolve() for path in targets}
    left = {path: it for path, it in _installed(project).items() if path.resolve() not in removed}
    for path, each in left.items():
        say(f"They are still in {path}: `{_command('uninstall', path, each)}` removes them.")
    if dry_run:
        return
    if not (left or project or settings):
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


def _roll_out(
    host: HostChoice | None, project: Path | None, *, adding: bool, dry_run: bool
) -> None:
    if host not in (None, CLAUDE.name):
        raise typer.BadParameter(
            "--team takes no --host: its least version holds for every agent, and its notice is "
            "Claude Code's alone. Each teammate runs `hookclient install --host` for their own"
        )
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


def _targets(host: HostChoice | None, project: Path | None, settings: Path | None) -> _Targets:
    if project and settings:
        raise typer.BadParameter("give --project or --settings, not both")
    hosts = chosen(host, settings) or [CLAUDE]
    if project:
        return {project.absolute() / each.project_file: each for each in hosts}
    return {(settings or each.user_path).absolute(): each for each in hosts}


def _refuse_committed(targets: _Targets) -> None:
    """Only Claude Code has a project file that is meant to be one person's."""
    for path, host in targets.items():
        if host is CLAUDE or holds_ours(path, host) or not ignoring.is_tracked(path):
            continue
        forced = shlex.join(["--settings", str(path)])
        raise UserError(
            f"nothing was changed: git tracks {path}, and the hooks hold this machine's paths. "
            f"Leave out --project to install for all your projects, or insist with "
            f"`--host {host.name} {forced}`"
        )


def _plan(targets: _Targets, takeover: bool | None) -> list[changes.SettingsChange]:
    """Every file is worked out before any is written."""
    return [changes.plan_install(*each, take_over=bool(takeover)) for each in targets.items()]


def _add(change: changes.SettingsChange, *, is_taking_over: bool) -> None:
    path, host = change.file.path, change.host
    backup = changes.apply(change)
    say(f"The hooks are {'now' if change.alters_file else 'already'} in {path}.")
    if host.project_of(path) and (about_git := ignoring.keep_out_of_git(path)):
        say(about_git)
    if change.upstream_handlers and is_taking_over:
        say("Those of agent-ways are taken over; `hookclient uninstall` puts them back.")
    if backup:
        say(f"The file as it was is kept as {backup}.")
    if host is CLAUDE and (about_skill := skill.apply(skill.plan_install(path))):
        say(about_skill)
    file = SettingsFile.read(path, host)
    for why, remedy in consent.obstacles(host, file):
        say(("warning: ", "yellow"), f"{why}; {remedy}.")
    is_due = change.alters_file or consent.awaits_trust(host, file, host.project_of(path))
    if is_due and (step := host.trust_step(path)):
        say(step)
    runs_both = host is not CLAUDE and not host.merges_files
    if runs_both and host.project_of(path) and holds_ours(host.user_path, host):
        say(f"They are in {host.user_path} too, so each call here starts two. One place is enough.")


def _remove(change: changes.SettingsChange) -> None:
    path = change.file.path
    changes.apply(change)
    say(f"The hooks are {'gone from' if change.alters_file else 'not in'} {path}.")
    if change.host is not CLAUDE:
        ignoring.let_into_git(path, changes.still_installed())
    elif about_skill := skill.apply(skill.plan_uninstall(path)):
        say(about_skill)
    if change.upstream_handlers:
        say(f"The {change.upstream_handlers} hooks of agent-ways are back.")


def _installed(project: Path | None) -> _Targets:
    here = resolve(os.getcwd())
    named = [str(project.absolute())] if project else []
    return changes.still_installed(*named, os.getcwd(), here.top, here.main)


def _mention_other_agents(project: Path | None) -> None:
    for path, host in _targets(HostChoice.ALL, project, None).items():
        is_served = any(holds_ours(at, host) for at in (path, host.user_path))
        if host is not CLAUDE and host.is_here() and not is_served:
            say(f"{host.title} is here too: `{_command('install', path, host)}` adds it.")


def _command(verb: str, path: Path, host: HookFile) -> str:
    return shlex.join(["hookclient", verb, *host.options(path)])


def _preview(
    planned: list[changes.SettingsChange],
    plan_skills: Callable[[Path], list[skill.SkillChange]],
    more: str = "",
) -> None:
    skills = [it for each in planned if each.host is CLAUDE for it in plan_skills(each.file.path)]
    verdict = "\n".join(filter(None, [*(each.diff() for each in planned), more]))
    verdict = verdict or ("" if any(each.file for each in skills) else "Nothing would change.")
    say("\n".join(filter(None, [verdict, *(each.preview for each in skills)])))
