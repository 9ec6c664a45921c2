"""The `hookclient` command: the hook, before anything slow is imported, or else `ways`."""

import sys


def main() -> None:
    is_hook = sys.argv[1:2] == ["hook"] and "--help" not in sys.argv
    if sys.platform == "win32":
        if not is_hook:
            sys.exit("hookclient needs Unix sockets and signals. On Windows, run it inside WSL.")
    elif is_hook:
        from hookclient.hook import run_and_exit

        if sys.argv[-2] == "--remember":
            from hookclient.plugin_memo import remember

            remember(sys.argv[-1])
        run_and_exit(sys.argv[2:])
    elif sys.argv[1:] == ["statusline"] or sys.argv[1:-1] == ["statusline", "--after"]:
        from hookclient.statusline import run

        run(*sys.argv[3:])
    else:
        from waysd.cli import app

        app.main()


if __name__ == "__main__":
    main()
