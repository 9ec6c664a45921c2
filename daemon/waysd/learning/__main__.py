"""Internal: what the daemon launches to refit in the background."""

import logging
import os

from waysd.base.errors import UserError
from waysd.learning import learner

os.nice(10)
logging.basicConfig(level=logging.INFO, format="%(asctime)s [%(process)d] %(message)s")
try:
    with learner.opened() as opened:
        if fit := opened.refit():
            logging.info("fit %d is %s", fit.id, fit.state)
except (UserError, OSError) as error:
    logging.warning("no fit could be made: %s", error)
