"""What the daemon launches to refit, and `hookclient feedback` when there is no daemon."""

import json
import logging
import os
import sys
from contextlib import closing
from pathlib import Path

from hookclient import paths, process
from hookclient.errors import UserError
from waysd.learning import feedback, learner
from waysd.learning.labels import Labels
from waysd.library.library import Library
from waysd.record.event_log import EventLog
from waysd.record.store import Store


def _refit() -> None:
    os.nice(10)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s [%(process)d] %(message)s")
    with learner.opened() as opened:
        if fit := opened.refit():
            logging.info("fit %d is %s", fit.id, fit.state)


def _feedback() -> None:
    logging.getLogger("waysd").addHandler(logging.NullHandler())
    given = feedback.Feedback.model_validate_json(sys.stdin.read())
    process.make_private_dir(paths.run_dir())
    with closing(Library()) as library, closing(Store(Path(paths.store()), patience=10)) as store:
        log = EventLog(Path(paths.event_log()))
        print(json.dumps(feedback.take(given, library, Labels(store), log)))


if __name__ == "__main__":
    try:
        {"refit": _refit, "feedback": _feedback}[sys.argv[1]]()
    except (UserError, OSError) as error:
        sys.exit(str(error))
