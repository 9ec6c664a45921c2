"""The hook, and starting a daemon when none answers.

The `hookclient` command is the public interface. Every Python name in this package is internal.
"""

SERIES = "0.3"

try:  # written by a build, or by `make setup`; cheaper for the hook than one more module
    with open(__file__.removesuffix("__init__.py") + "VERSION", "rb", buffering=0) as _file:
        __version__ = _file.read().decode() or SERIES
except FileNotFoundError:
    __version__ = SERIES
