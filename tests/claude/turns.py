"""Scripted turns of the model."""


def call(name, tokens=3_000, **arguments):
    return {"tools": [{"name": name, "input": arguments}], **said(tokens, "On it.")}


def said(tokens=3_000, text="Done."):
    # A reply reaches the transcript about 100 ms after it ends. A real model is slower than that.
    return {"text": text, "usage": {"cache_read_input_tokens": tokens}, "delay": 0.3}
