"""The ways of reaching a judge. Each turns a question into a reply, or a named failure."""
