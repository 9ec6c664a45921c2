"""What the hook and `hookclient start` launch. Internal: people run `ways serve`."""

import sys

from waysd.base.errors import UserError
from waysd.server.lifecycle import serve

if __name__ == "__main__":
    try:
        serve(stay="--stay" in sys.argv, take_over=False)
    except (UserError, OSError) as error:
        sys.exit(f"the daemon cannot start: {error}")
