"""The `hookclient` command's table of contents."""

from waysd.base import terminal
from waysd.cli import daemon, doctor, feedback, install, purge, replay, send, silence, why

app = terminal.new_app("Bring the right guidance into Claude Code, and see what it brought.")

for panel, commands in {
    "Install": (install.install, install.uninstall),
    "Daemon": (daemon.start, daemon.stop, daemon.status, doctor.doctor),
    "Silence": (silence.mute, silence.unmute, silence.pause, silence.resume),
    "Privacy": (purge.purge,),
    "Look": (replay.replay, why.why, feedback.feedback, send.send),
}.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


@app.command()
def hook() -> None:
    """The hook itself: a payload on stdin, the reply on stdout. Takes --deadline SECONDS."""
    # Listed here for --help. `__main__` runs it before anything slow is imported.
