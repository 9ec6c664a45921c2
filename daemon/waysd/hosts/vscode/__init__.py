"""All that is particular to VS Code."""
