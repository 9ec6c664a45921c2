"""The FastAPI app, and the life of the process that serves it."""
