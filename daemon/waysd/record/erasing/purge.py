from waysd.record.purge import *  # noqa: F403
