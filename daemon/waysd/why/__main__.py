"""Internal: what `hookclient why` runs."""

from contextlib import closing
from functools import partial

from hookclient import delegation
from waysd.library.library import Library
from waysd.why.inquiry import inquire

with closing(Library()) as library:
    delegation.answer(partial(inquire, library))
