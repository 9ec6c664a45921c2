"""What Claude Code runs. A script is compiled on every start, so the work is in `hook`."""

import sys

if __name__ == "__main__" and sys.platform != "win32":
    # -I -S leaves site-packages off the path. Last place keeps the standard library first.
    sys.path.append(__file__.rsplit("/", 2)[0])
    from hookclient.hook import run_and_exit

    run_and_exit(sys.argv[1:])
