"""The hook, and the commands that install it, control the daemon and replay sessions.

The `hookclient` command is the public interface. Every Python name in this package is internal.
"""

__version__ = "0.2.0"
