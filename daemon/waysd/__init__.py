"""The daemon: it holds the model and the ways, decides what to inject and records why.

The `ways` command and the HTTP routes are the public interface. Every Python name is internal.
"""
