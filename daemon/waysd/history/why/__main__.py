"""Internal: what `hookclient why` runs."""

from contextlib import closing
from functools import partial

from waysd.base import delegation
from waysd.history.why.inquiry import inquire
from waysd.workspace.library import Library

with closing(Library()) as library:
    delegation.answer(partial(inquire, library))
