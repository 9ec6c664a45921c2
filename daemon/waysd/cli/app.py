"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

from hookclient import terminal
from hookclient.errors import UserError
from hookclient.terminal import JsonOption

app = terminal.new_app("Run the guidance daemon and look after its model.")


@app.command()
def serve() -> None:
    """Run the daemon in the foreground, until it is interrupted."""
    from waysd.server import lifecycle

    if not lifecycle.serve(stay=True):
        raise UserError("a daemon is running already; `hookclient stop` ends it")


@app.command()
def models(as_json: JsonOption = False) -> None:
    """Download the embedding model if it is missing or damaged, and check it."""
    from waysd import settings
    from waysd.embedding import model_files

    model = model_files.english_model()
    user = settings.combine(settings.read_layer(settings.user_file(), trusted=True))
    folder = model_files.fetch(model, model_files.named_folder(user.model_dir))
    if as_json:
        found = {"name": model.name, "revision": model.revision, "folder": str(folder)}
        terminal.print_json({"models": [found]})
    else:
        terminal.say(f"The model {model.name} is ready, and its checksums match.")


def main() -> None:
    terminal.run(app)
