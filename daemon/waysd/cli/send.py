"""`send`."""

import os

from waysd.base import daemon_client
from waysd.base.terminal import print_json, say
from waysd.cli.options import JsonOption, ProjectOption, project_or_current
from waysd.record.formats import TRIAL_PREFIX
from waysd.workspace import switches

_DEADLINE = 10


def send(prompt: str, project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Send a prompt through the real hook, as a new session, and print what Claude would get."""
    from waysd.hosts.claude.entries import hook_command
    from waysd.setup.doctor.probe import send_prompt

    folder, session = project_or_current(project), TRIAL_PREFIX + os.urandom(4).hex()
    guidance, _ = send_prompt(hook_command(_DEADLINE), prompt, session, folder)
    if as_json:
        print_json({"session": session, "guidance": guidance})
    elif guidance:
        say(("\nFor ", "dim"), (f'"{prompt}"', "bold"), (", Claude is given:\n", "dim"))
        say(guidance)
    elif switches.load().in_force(os.path.realpath(folder)).paused:
        say("Nothing fired: ways are paused. `hookclient resume` ends that.")
    elif (state := daemon_client.health(folder)["status"]) != "ok":
        say(f"Nothing fired, and the daemon is {state}: see `hookclient status`.")
    else:
        say(f"Nothing fired. `hookclient replay --session {session}` shows what came closest.")
